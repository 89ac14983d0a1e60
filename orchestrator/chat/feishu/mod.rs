//! Feishu and Lark, on a long connection.

mod connection;
mod content;
mod message;

use std::time::Duration;

use reqwest::multipart::Form;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use connection::Connection;

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::message::{Content, Message, RemoteFile};
use super::service::{OnMessage, Post, Service, SetupNotes, TIME_FOR_A_FILE, Upload};
use super::wire::{AccessToken, ApiResponse, id_or_text, with_json};
use crate::id::Id;

const MESSAGES: &str = "open-apis/im/v1/messages";
const REFUSED_BY_AUDIT: i64 = 230_028;
const MONTHS_CALLS_USED_UP: i64 = 99_991_403;
/// The message that a reply is for has been recalled or deleted.
const TARGET_GONE: [i64; 5] = [230_002, 230_005, 230_011, 230_017, 231_003];
/// An event must be acknowledged within three seconds.
const TIME_TO_FETCH_A_QUOTE: Duration = Duration::from_secs(2);

pub struct Feishu<'a> {
    context: &'a ChannelContext<'a>,
    access_token: AccessToken,
}

impl<'a> Service for Feishu<'a> {
    const SETUP: SetupNotes = SetupNotes {
        advice: "Make an app with a bot on a long connection, as docs/chat.md says.",
        direct_chat_has_users_id: false,
    };
    const LONGEST_MESSAGE: usize = 3_500;
    const MOST_MEGABYTES: usize = 30;
    const MOST_EDITS: usize = 20;

    type Connection = Connection<'a>;

    fn escape(text: &str) -> String {
        content::escape(text)
    }

    async fn connect(&self) -> Result<Self::Connection, ChatError> {
        let body =
            json!({"AppID": self.context.channel.app_id, "AppSecret": self.context.secret()?});
        let granted = self.sign_in("callback/ws/endpoint", &body).await?;
        Connection::open(self.context, &granted["data"], self.own_id().await?).await
    }

    async fn listen(
        &self,
        connection: &mut Self::Connection,
        on_message: OnMessage<'_>,
    ) -> Result<(), ChatError> {
        loop {
            let (event, frame) = connection.next().await?;
            let mut pressed = None;
            if let Some(mut message) = message::parse(&event, &connection.bot) {
                if self.context.channel.allows(&message.sender) {
                    self.fetch_quote(&mut message).await;
                    pressed = message.words().is_none().then(|| message.id.clone());
                }
                on_message(message)?;
            }
            connection.acknowledge(frame).await?;
            if let Some(card) = pressed {
                self.finish_press(&card).await;
            }
        }
    }

    async fn send(&self, to: &Address, post: &Post) -> Result<Option<String>, ChatError> {
        let mut response = self.post(to, content::of(post), post.key).await?;
        if response.body["code"] == REFUSED_BY_AUDIT {
            let content = content::without_email_addresses(&post.text.text);
            response = self.post(to, content, post.key).await?;
        }
        let id = id_or_text(&self.result(response)?["data"]["message_id"]);
        if !post.buttons.is_empty() {
            let key = post.key.child(post.key.time(), "buttons");
            self.result(self.post(to, content::buttons(&post.buttons), key).await?)?;
        }
        Ok(id)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Response, ChatError> {
        let parts: Vec<_> = file.reference.split(' ').map(in_a_path).collect();
        let [message, key, file_type] = parts.as_slice() else {
            return Err(ErrorKind::Permanent.because("it has no key"));
        };
        let request = self.about(
            Method::GET,
            message,
            &format!("/resources/{key}?type={file_type}"),
        );
        let token = self.token().await?;
        let response = request
            .bearer_auth(token)
            .timeout(TIME_FOR_A_FILE)
            .send()
            .await?;
        if response.status().is_success() {
            return Ok(response);
        }
        self.result(ApiResponse::read(response).await?)?;
        Err(ErrorKind::Permanent.because("the service gave no file"))
    }

    async fn upload(&self, to: &Address, file: Upload) -> Result<(), ChatError> {
        let key = file.key;
        let (kind, form) = if file.is_picture() {
            ("image", Form::new().text("image_type", "message"))
        } else {
            (
                "file",
                Form::new()
                    .text("file_type", "stream")
                    .text("file_name", file.name.clone()),
            )
        };
        let post = self.context.post(&format!("open-apis/im/v1/{kind}s"));
        let request = post
            .multipart(form.part(kind, file.into_part()))
            .timeout(TIME_FOR_A_FILE);
        let field = format!("{kind}_key");
        let stored = &self.call(request).await?["data"][&field];
        self.result(self.post(to, (kind, json!({field: stored})), key).await?)
            .map(drop)
    }

    async fn edit(&self, _: &Address, message: &str, text: &str) -> Result<(), ChatError> {
        let (kind, content) = content::plain(text);
        let body = json!({"msg_type": kind, "content": content.to_string()});
        self.call(with_json(self.about(Method::PUT, message, ""), &body))
            .await
            .map(drop)
    }

    /// A bot has no typing sign, but there is a reaction that looks like one.
    async fn show_sign(&self, _: &Address, message: &str) -> Result<String, ChatError> {
        let body = json!({"reaction_type": {"emoji_type": "Typing"}});
        let request = self.about(Method::POST, message, "/reactions");
        let added = self.call(with_json(request, &body)).await?;
        Ok(id_or_text(&added["data"]["reaction_id"]).unwrap_or_default())
    }

    async fn remove_sign(&self, _: &Address, message: &str, sign: &str) -> Result<(), ChatError> {
        let part = format!("/reactions/{}", in_a_path(sign));
        self.call(self.about(Method::DELETE, message, &part))
            .await
            .map(drop)
    }
}

impl<'a> Feishu<'a> {
    pub fn new(context: &'a ChannelContext<'a>) -> Self {
        Self {
            context,
            access_token: AccessToken::default(),
        }
    }

    /// The id is remembered, so that the bot still listens when it may make no more calls.
    async fn own_id(&self) -> Result<String, ChatError> {
        let state = &self.context.state;
        let response = self
            .try_call(self.context.request(Method::GET, "open-apis/bot/v3/info"))
            .await?;
        if response.body["code"] == MONTHS_CALLS_USED_UP {
            return Ok(state.read()?.bot.unwrap_or_default());
        }
        let id = id_or_text(&self.result(response)?["bot"]["open_id"]);
        state.change(|state| state.bot.clone_from(&id))?;
        Ok(id.unwrap_or_default())
    }

    /// A reply gives only the id of its earlier message. Without the text it is passed on all the
    /// same.
    async fn fetch_quote(&self, message: &mut Message) {
        let Content::Words(words) = &mut message.content else {
            return;
        };
        // Each message in a thread replies to the first, which its conversation has had already.
        if message.address.thread.is_none()
            && let Some(earlier) = &mut words.replies_to
            && let Some(id) = &earlier.id
            && let Ok(None) = self.context.letter_sent_as(&message.address.chat, id)
        {
            let request = self.about(Method::GET, id, "");
            if let Ok(fetched) = self.call(request.timeout(TIME_TO_FETCH_A_QUOTE)).await {
                let app = &self.context.channel.app_id;
                message::fill_in(earlier, &fetched["data"]["items"][0], app);
            }
        }
    }

    /// Takes the buttons away. If that fails, another press only says that it has been decided.
    async fn finish_press(&self, card: &str) {
        let (_, content) = content::pressed_buttons();
        let body = json!({"content": content.to_string()});
        let _ = self
            .call(with_json(self.about(Method::PATCH, card, ""), &body))
            .await;
    }

    /// Posts in a thread or, if there is none or its first message has gone, in the chat itself.
    async fn post(
        &self,
        to: &Address,
        (kind, content): content::Content,
        key: Id,
    ) -> Result<ApiResponse, ChatError> {
        let mut body = json!({"msg_type": kind, "content": content.to_string(), "uuid": key});
        if let Some(root) = &to.thread {
            let mut reply = body.clone();
            reply["reply_in_thread"] = true.into();
            let response = self
                .try_call(with_json(self.about(Method::POST, root, "/reply"), &reply))
                .await?;
            if !TARGET_GONE
                .iter()
                .any(|code| response.body["code"] == *code)
            {
                return Ok(response);
            }
        }
        body["receive_id"] = json!(to.chat);
        let id_kind = if to.chat.starts_with("ou_") {
            "open_id"
        } else {
            "chat_id"
        };
        let request = self
            .context
            .post(&format!("{MESSAGES}?receive_id_type={id_kind}"));
        self.try_call(with_json(request, &body)).await
    }

    /// A request about one message, or a `part` of it.
    fn about(&self, method: Method, message: &str, part: &str) -> RequestBuilder {
        self.context
            .request(method, &format!("{MESSAGES}/{}{part}", in_a_path(message)))
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value, ChatError> {
        self.result(self.try_call(request).await?)
    }

    /// Like [`Self::call`], for a caller that looks at a refusal itself.
    async fn try_call(&self, request: RequestBuilder) -> Result<ApiResponse, ChatError> {
        let token = self.token().await?;
        ApiResponse::of(request.bearer_auth(token)).await
    }

    /// The body of a response that reports success, or else the error that it stands for.
    fn result(&self, response: ApiResponse) -> Result<Value, ChatError> {
        let kind = match response.body["code"].as_i64() {
            Some(0) => return Ok(response.body),
            // The app or the chat has hit a rate limit.
            Some(99_991_400 | 99_991_402 | 230_020) => {
                ErrorKind::Busy(response.seconds_in_header("x-ogw-ratelimit-reset"))
            }
            // The access token is no longer valid.
            Some(99_991_663..=99_991_666 | 99_991_668) => {
                self.access_token.forget();
                ErrorKind::Busy(None)
            }
            Some(MONTHS_CALLS_USED_UP) => {
                let cause =
                    "the organisation has used up this month's calls; answers wait for the next";
                return Err(ErrorKind::Misconfigured.because(cause));
            }
            // The bot is switched off, or lacks a permission.
            Some(230_006 | 99_991_672) => ErrorKind::Misconfigured,
            // The rest of the messaging API's codes are about this message or its chat.
            Some(230_000..240_000) => ErrorKind::Permanent,
            _ => response.error_kind(),
        };
        Err(response.error(kind, "msg"))
    }

    async fn token(&self) -> Result<String, ChatError> {
        self.access_token.get(self.fetch_access_token()).await
    }

    async fn fetch_access_token(&self) -> Result<(String, Duration), ChatError> {
        let body =
            json!({"app_id": self.context.channel.app_id, "app_secret": self.context.secret()?});
        let granted = self
            .sign_in("open-apis/auth/v3/tenant_access_token/internal", &body)
            .await?;
        Ok((
            id_or_text(&granted["tenant_access_token"]).unwrap_or_default(),
            Duration::from_secs(granted["expire"].as_u64().unwrap_or_default()),
        ))
    }

    async fn sign_in(&self, path: &str, body: &Value) -> Result<Value, ChatError> {
        let response =
            ApiResponse::of_json(self.context.post(path).header("locale", "zh"), body).await?;
        match response.body["code"].as_i64() {
            Some(0) => Ok(response.body),
            // These codes say that the service is busy or broken, and nothing about the app.
            None | Some(1 | 1_000_040_343 | 99_991_400) => {
                Err(response.error(ErrorKind::Transient, "msg"))
            }
            Some(_) => Err(self.context.credentials_error(&response, "msg")),
        }
    }
}

/// An id that came from outside, with nothing that could lead to another route.
fn in_a_path(id: &str) -> String {
    id.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"_-=".contains(c),
        "",
    )
}
