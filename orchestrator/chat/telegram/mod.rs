//! Telegram, by long polling.

mod entities;
mod update;

use std::cell::Cell;
use std::time::Duration;

use reqwest::multipart::Form;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::RemoteFile;
use super::rich::Rich;
use super::service::{OnMessage, Post, Service, SetupNotes, TIME_FOR_A_FILE, Upload};
use super::wire::{ApiResponse, id_or_text, items};
use crate::mailbox::link::Way;

const PRIVACY_MODE: &str = "the bot is in privacy mode, so in a group it hears only commands and \
                            replies to it. To change that, send /setprivacy to @BotFather, and \
                            then add the bot to the group again";

pub struct Telegram<'a> {
    context: &'a ChannelContext<'a>,
    /// The id of the next update. Asking for it acknowledges all that came before.
    offset: Cell<Option<i64>>,
}

impl Service for Telegram<'_> {
    const SETUP: SetupNotes = SetupNotes {
        advice: "Send /newbot to @BotFather, who gives you a token.",
        direct_chat_has_users_id: true,
    };
    const LONGEST_MESSAGE: usize = 4_096;
    const MOST_MEGABYTES: usize = 50;
    const MOST_EDITS: usize = usize::MAX;
    const SIGN_FADES_AFTER: Option<Duration> = Some(Duration::from_secs(4));

    /// Polling has no connection to keep, only the bot's own name.
    type Connection = String;

    async fn connect(&self) -> Result<String, ChatError> {
        let me = self.call("getMe", &json!({})).await?;
        let mut chats = self.context.channel.known_chats();
        if me["can_read_all_group_messages"] == false && chats.any(|chat| chat.starts_with('-')) {
            self.context.warn_once("privacy mode", PRIVACY_MODE);
        }
        Ok(id_or_text(&me["username"]).unwrap_or_default())
    }

    async fn listen(&self, bot: &mut String, on_message: OnMessage<'_>) -> Result<(), ChatError> {
        // The first poll doesn't wait, and so shows at once whether polling works.
        let mut timeout = 0;
        loop {
            let updates = self.poll(timeout).await?;
            if timeout == 0 {
                self.context.record_success(Way::In);
                timeout = (self.context.channel.silence.as_secs() / 2).clamp(1, 50);
            }
            // After a quiet week the ids start anew, perhaps lower, and an old offset would hide
            // them.
            self.offset.take();
            for update in items(&updates) {
                if let Some(message) = update::parse(update, bot) {
                    on_message(message)?;
                }
                self.offset
                    .set(update["update_id"].as_i64().map(|id| id.saturating_add(1)));
                if let Some(press) = update.get("callback_query") {
                    self.finish_press(press).await;
                }
            }
        }
    }

    async fn send(&self, to: &Address, post: &Post) -> Result<Option<String>, ChatError> {
        let mut body = with_text(addressed(to), &post.text);
        body["disable_notification"] = post.is_quiet.into();
        if !post.buttons.is_empty() {
            let buttons = post.buttons.iter();
            let rows = buttons
                .map(|it| json!([{"text": it.label, "callback_data": it.action.to_string()}]));
            body["reply_markup"] = json!({"inline_keyboard": rows.collect::<Value>()});
        }
        let mut response = self.try_call("sendMessage", &body).await?;
        // A group that grows gets a new id.
        if let Some(moved) = id_or_text(&response.body["parameters"]["migrate_to_chat_id"]) {
            self.context.log(&format!(
                "finds that the chat {} is now {moved}; change that in the settings",
                to.chat
            ));
            body["chat_id"] = json!(moved);
            response = self.try_call("sendMessage", &body).await?;
        }
        Ok(id_or_text(&self.result(response)?["message_id"]))
    }

    async fn download(&self, file: &RemoteFile) -> Result<Response, ChatError> {
        let found = match self
            .call("getFile", &json!({"file_id": file.reference}))
            .await
        {
            Err(error) if error.cause.contains("too big") => {
                return Err(error
                    .kind
                    .because("Telegram hands a bot no file of over 20 MB; use `send --attach`"));
            }
            found => found?,
        };
        let path = found["file_path"].as_str().unwrap_or_default();
        let route = format!("file/bot{}/{path}", self.context.secret()?);
        Ok(self
            .context
            .request(Method::GET, &route)
            .timeout(TIME_FOR_A_FILE)
            .send()
            .await?)
    }

    /// A picture of an extreme shape is taken only as a document.
    async fn upload(&self, to: &Address, file: Upload) -> Result<(), ChatError> {
        if file.is_picture() {
            match self.send_file("sendPhoto", "photo", to, file.clone()).await {
                Err(error) if error.kind == ErrorKind::Permanent => {}
                sent => return sent,
            }
        }
        self.send_file("sendDocument", "document", to, file).await
    }

    async fn edit(&self, at: &Address, message: &str, text: &str) -> Result<(), ChatError> {
        let which = json!({"chat_id": at.chat, "message_id": message.parse::<i64>().ok()});
        self.call("editMessageText", &with_text(which, &Rich::plain(text)))
            .await
            .map(drop)
    }

    async fn show_sign(&self, at: &Address, _: &str) -> Result<String, ChatError> {
        let mut body = addressed(at);
        body["action"] = "typing".into();
        self.call("sendChatAction", &body).await?;
        Ok(String::new())
    }
}

impl<'a> Telegram<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            offset: Cell::default(),
        }
    }

    async fn send_file(
        &self,
        method: &str,
        field: &'static str,
        to: &Address,
        file: Upload,
    ) -> Result<(), ChatError> {
        let mut form = Form::new().text("chat_id", to.chat.clone());
        if let Some(topic) = &to.thread {
            form = form.text("message_thread_id", topic.clone());
        }
        let post = self
            .context
            .post(&format!("bot{}/{method}", self.context.secret()?));
        let request = post
            .multipart(form.part(field, file.into_part()))
            .timeout(TIME_FOR_A_FILE);
        self.result(ApiResponse::of(request).await?).map(drop)
    }

    async fn poll(&self, timeout: u64) -> Result<Value, ChatError> {
        let poll = json!({
            "offset": self.offset.get().unwrap_or_default(),
            "timeout": timeout,
            "allowed_updates": ["message", "edited_message", "callback_query"],
        });
        self.call("getUpdates", &poll).await
    }

    /// Stops the button's spinner and, after the owner's press, takes the buttons away. If that
    /// fails, another press only says that it has been decided.
    async fn finish_press(&self, press: &Value) {
        let answer = json!({"callback_query_id": press["id"]});
        let _ = self.call("answerCallbackQuery", &answer).await;
        if id_or_text(&press["from"]["id"]).is_some_and(|who| self.context.channel.allows(&who)) {
            let message = &press["message"];
            let which =
                json!({"chat_id": message["chat"]["id"], "message_id": message["message_id"]});
            let _ = self.call("editMessageReplyMarkup", &which).await;
        }
    }

    async fn call(&self, method: &str, body: &Value) -> Result<Value, ChatError> {
        self.result(self.try_call(method, body).await?)
    }

    /// Like [`Self::call`], for a caller that looks at a refusal itself.
    async fn try_call(&self, method: &str, body: &Value) -> Result<ApiResponse, ChatError> {
        let token = self.context.secret()?;
        ApiResponse::of_json(self.context.post(&format!("bot{token}/{method}")), body).await
    }

    /// The result in a response that reports success, or else the error that it stands for.
    fn result(&self, mut response: ApiResponse) -> Result<Value, ChatError> {
        if response.body["ok"] == true {
            return Ok(response.body["result"].take());
        }
        let kind = match response.status.as_u16() {
            401 | 404 => {
                return Err(ErrorKind::Misconfigured.because(format!(
                    "it refuses the token; check {}",
                    self.context.channel.token_env
                )));
            }
            409 => {
                return Err(ErrorKind::Misconfigured.because(
                    "another program polls this bot, or it has a webhook; keep only one",
                ));
            }
            429 => ErrorKind::Busy(
                response.body["parameters"]["retry_after"]
                    .as_u64()
                    .map(Duration::from_secs),
            ),
            _ => response.error_kind(),
        };
        Err(response.error(kind, "description"))
    }
}

fn addressed(to: &Address) -> Value {
    let mut body = json!({"chat_id": to.chat});
    if let Some(Ok(topic)) = to.thread.as_deref().map(str::parse::<i64>) {
        body["message_thread_id"] = topic.into();
    }
    body
}

/// A preview would have Telegram fetch whatever address a model wrote.
fn with_text(mut body: Value, text: &Rich) -> Value {
    body["text"] = text.text.as_str().into();
    body["entities"] = entities::of(text).into();
    body["link_preview_options"] = json!({"is_disabled": true});
    body
}
