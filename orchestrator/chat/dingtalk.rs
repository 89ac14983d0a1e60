//! DingTalk, in Stream mode. Replies use the robot API, since a session's webhook expires long
//! before an approval does.

use serde_json::{Value, json};

use super::address::Address;
use super::service::{Fault, FaultKind, Hear, Message, Pass, Reply, Service, time, unpacked, word};
use super::socket::Socket;
use super::station::Station;
use crate::id::Id;

const TOPIC: &str = "/v1.0/im/bot/messages/get";
/// How a group's id starts. A direct chat goes by its person's staff id.
const GROUP: &str = "cid";

pub struct DingTalk<'a> {
    station: &'a Station<'a>,
    pass: Pass,
}

impl<'a> Service for DingTalk<'a> {
    const LONGEST: usize = 3_500;

    type Line = Socket<'a>;

    /// A mention needs a field that is never sent.
    fn escape(text: &str) -> String {
        text.into()
    }

    async fn connect(&self) -> Result<Self::Line, Fault> {
        let subscriptions = json!([{"type": "CALLBACK", "topic": TOPIC}]);
        let body = json!({"clientId": self.station.channel.app_id, "clientSecret": self.secret()?, "subscriptions": subscriptions});
        let granted = self.sign_in("v1.0/gateway/connections/open", &body).await?;
        let [endpoint, ticket] =
            ["endpoint", "ticket"].map(|field| granted[field].as_str().unwrap_or_default());
        let url = reqwest::Url::parse_with_params(endpoint, [("ticket", ticket)]);
        Socket::open(
            self.station,
            url.map_err(|_| FaultKind::Passing.because("it named no socket"))?
                .as_str(),
        )
        .await
    }

    async fn listen(&self, socket: &mut Self::Line, hear: Hear<'_>) -> Result<(), Fault> {
        loop {
            let frame: Value = serde_json::from_slice(&socket.next().await?).unwrap_or_default();
            let data = match frame["headers"]["topic"].as_str() {
                Some("disconnect") => return Ok(()),
                Some("ping") => frame["data"].clone(),
                Some(TOPIC) => message(&unpacked(&frame["data"]))
                    .map_or(Ok(()), hear)
                    .map(|()| json!(r#"{"response":null}"#))?,
                _ => continue,
            };
            let headers = json!({"messageId": frame["headers"]["messageId"], "contentType": "application/json"});
            socket
                .send(
                    json!({"code": 200, "message": "OK", "headers": headers, "data": data})
                        .to_string(),
                )
                .await?;
        }
    }

    async fn send(&self, to: &Address, text: &str, _: Id) -> Result<(), Fault> {
        let (path, field, whom) = if to.chat.starts_with(GROUP) {
            (
                "v1.0/robot/groupMessages/send",
                "openConversationId",
                json!(to.chat),
            )
        } else {
            (
                "v1.0/robot/oToMessages/batchSend",
                "userIds",
                json!([to.chat]),
            )
        };
        let content = json!({"content": text}).to_string();
        let body = json!({"robotCode": self.station.channel.app_id, "msgKey": "sampleText", "msgParam": content, field: whom});
        let pass = self.pass.get(self.new_pass()).await?;
        let reply = Reply::to(
            self.station
                .post(path)
                .header("x-acs-dingtalk-access-token", pass),
            &body,
        )
        .await?;
        let lists = |field: &str| !reply.body[field][0].is_null();
        let code = reply.body["code"].as_str().unwrap_or_default();
        let kind = if lists("flowControlledStaffIdList")
            || code.contains("QpsLimit")
            || code.contains("too.fast")
        {
            FaultKind::Busy(None)
        } else if lists("invalidStaffIdList") || lists("filteredStaffIdList") {
            return Err(FaultKind::Hopeless.because(format!("it can't reach the user {}", to.chat)));
        } else if reply.status.is_success() && reply.body.is_object() {
            return Ok(());
        } else if reply.status == 401 || code == "InvalidAuthentication" {
            self.pass.forget();
            FaultKind::Busy(None)
        } else if code.starts_with("Forbidden") {
            FaultKind::SetUp
        } else {
            reply.kind()
        };
        Err(reply.fault(kind, "message"))
    }
}

impl<'a> DingTalk<'a> {
    pub fn new(station: &'a Station<'a>) -> Self {
        Self {
            station,
            pass: Pass::default(),
        }
    }

    fn secret(&self) -> Result<String, Fault> {
        self.station.token(&self.station.channel.token_env)
    }

    async fn new_pass(&self) -> Result<(String, u64), Fault> {
        let body = json!({"appKey": self.station.channel.app_id, "appSecret": self.secret()?});
        let granted = self.sign_in("v1.0/oauth2/accessToken", &body).await?;
        Ok((
            word(&granted["accessToken"]).unwrap_or_default(),
            granted["expireIn"].as_u64().unwrap_or_default(),
        ))
    }

    async fn sign_in(&self, path: &str, body: &Value) -> Result<Value, Fault> {
        let reply = Reply::to(
            self.station.post(path).header("accept", "application/json"),
            body,
        )
        .await?;
        match reply.kind() {
            _ if reply.status.is_success() => Ok(reply.body),
            FaultKind::Hopeless | FaultKind::SetUp => Err(self.station.refusal(&reply, "message")),
            kind => Err(reply.fault(kind, "message")),
        }
    }
}

/// In a group the robot is sent only what mentions it.
fn message(data: &Value) -> Option<Message> {
    let sender = word(&data["senderStaffId"]).or_else(|| word(&data["senderId"]))?;
    let chat = if data["conversationType"] == "1" {
        sender.clone()
    } else {
        word(&data["conversationId"])?
    };
    let parts = data["content"]["richText"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|part| &part["text"]);
    let parts: Vec<_> = parts
        .chain(data["text"].get("content"))
        .map(Value::as_str)
        .collect();
    Some(Message {
        key: word(&data["msgId"])?,
        sender,
        sent_at: time(&data["createAt"], 1)?,
        address: Address { chat, thread: None },
        is_for_bot: true,
        has_attachment: parts.is_empty() || parts.contains(&None),
        text: parts.into_iter().flatten().collect(),
    })
}
