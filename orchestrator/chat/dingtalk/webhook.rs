//! Answering before the robot is published. Until then a message names its sender by an id that the
//! robot API can't send to, and only the webhook that comes with it reaches them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use reqwest::Url;
use serde_json::{Value, json};

use crate::chat::context::ChannelContext;
use crate::chat::error::{ChatError, ErrorKind};
use crate::chat::message::Message;
use crate::chat::wire::{ApiResponse, id_or_text, time_in_millis};
use crate::clock::{self, Time};

pub const PUBLISH: &str = "publish the robot in DingTalk's developer console, and then put your \
                           staff id in `allow_from` and `owner`";

/// The latest webhook of each direct chat that needs one, with the time at which it expires.
#[derive(Default)]
pub struct Webhooks(RefCell<BTreeMap<String, (Url, Time)>>);

impl Webhooks {
    /// Keeps the webhook that came with a message, if nothing else reaches its sender.
    pub fn note(&self, context: &ChannelContext<'_>, message: &Message, data: &Value) {
        let is_direct = message.address.chat == message.sender;
        let has_staff_id = id_or_text(&data["senderStaffId"]).is_some();
        if has_staff_id || !is_direct || !context.channel.allows(&message.sender) {
            return;
        }
        let advice = format!(
            "the robot can answer only for a while after you have written. To mend that, {PUBLISH}"
        );
        context.warn_once("unpublished robot", &advice);
        if let Some(Ok(url)) = data["sessionWebhook"].as_str().map(Url::parse)
            && context.is_services_own(&url, "dingtalk.com")
            && let Some(expires) = time_in_millis(&data["sessionWebhookExpiredTime"])
        {
            self.0
                .borrow_mut()
                .insert(message.sender.clone(), (url, expires));
        }
    }

    pub fn of(&self, chat: &str) -> Option<Url> {
        let (url, expires) = self.0.borrow().get(chat)?.clone();
        (clock::now() < expires).then_some(url)
    }
}

pub async fn send(context: &ChannelContext<'_>, url: &Url, text: &str) -> Result<(), ChatError> {
    let request = context
        .client
        .post(url.clone())
        .timeout(context.channel.silence);
    let body = json!({"msgtype": "text", "text": {"content": text}});
    let response = ApiResponse::of_json(request, &body).await?;
    match response.body["errcode"].as_i64() {
        Some(0) => Ok(()),
        Some(_) => Err(response.error(ErrorKind::Permanent, "errmsg")),
        None => Err(response.error(response.error_kind(), "errmsg")),
    }
}
