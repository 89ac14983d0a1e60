use super::*;
use crate::support::{Text, json};

pub struct Feishu;

impl Dialect for Feishu {
    fn name(&self) -> &'static str {
        "feishu"
    }

    fn chats(&self) -> [&'static str; 2] {
        ["oc_direct", "oc_group"]
    }

    fn answer(&self, mock: &Mock, Request { path, head, body }: &Request) -> (u16, Value) {
        let pass = format!("pass-{}", mock.state().pass);
        let send = |chat: &str, thread: Option<&str>| {
            let content = embedded_json(&body["content"]);
            let success = json!({"code": 0, "data": {"message_id": format!("om_sent{}", mock.next_number())}});
            if body["msg_type"] == "interactive" {
                for button in items(&content["elements"][0]["actions"]) {
                    let label = button["text"].text("content").into();
                    mock.state()
                        .buttons
                        .push((label, button["value"].text("action").into()));
                }
                return (200, success);
            }
            let parts = items(&content["zh_cn"]["content"]).iter().flat_map(items);
            let rich: String = parts.map(|part| part.text("text")).collect();
            let text = content["text"].as_str().map_or(rich, String::from);
            let post = Post {
                chat: chat.into(),
                thread: thread.map(String::from),
                text,
                body: body.clone(),
            };
            mock.accept(post, 5_000, success)
        };
        match path.as_str() {
            "/callback/ws/endpoint" if body["AppID"] == APP && body["AppSecret"] == TOKEN => {
                let config = json!({
                    "PingInterval": 120,
                    "ReconnectInterval": 120,
                    "ReconnectNonce": 30,
                    "ReconnectCount": -1,
                });
                let url = format!("{}?device_id=1&service_id=7", mock.socket);
                (
                    200,
                    json!({"code": 0, "data": {"URL": url, "ClientConfig": config}}),
                )
            }
            "/open-apis/auth/v3/tenant_access_token/internal"
                if body["app_id"] == APP && body["app_secret"] == TOKEN =>
            {
                (
                    200,
                    json!({"code": 0, "tenant_access_token": pass, "expire": 7_200}),
                )
            }
            _ if !path.starts_with("/open-apis/im/") && !path.starts_with("/open-apis/bot/") => {
                (200, json!({"code": 10_014, "msg": "app secret invalid"}))
            }
            _ if !head.contains(&format!("authorization: bearer {pass}")) => {
                (400, json!({"code": 99_991_663, "msg": "stale"}))
            }
            "/open-apis/bot/v3/info" => (200, json!({"code": 0, "bot": {"open_id": "ou_bot"}})),
            "/open-apis/im/v1/messages?receive_id_type=chat_id" => {
                send(body.text("receive_id"), None)
            }
            _ if path.ends_with("/reactions")
                && body["reaction_type"]["emoji_type"].is_string() =>
            {
                mock.note("sign", json!({"code": 0, "data": {"reaction_id": "r-1"}}))
            }
            _ if head.starts_with("delete") && path.ends_with("/reactions/r-1") => {
                mock.note("unsign", json!({"code": 0}))
            }
            _ if head.starts_with("patch") && body["content"].is_string() => {
                mock.note("unbutton", json!({"code": 0}))
            }
            _ if head.starts_with("put") && body["msg_type"] == "text" => mock.note_edit(
                embedded_json(&body["content"]).text("text"),
                json!({"code": 0}),
            ),
            _ if head.starts_with("get") => {
                let content = json!({"text": "FETCHED"}).to_string();
                let item = json!({"sender": {"id": "ou_other"}, "body": {"content": content}});
                (200, json!({"code": 0, "data": {"items": [item]}}))
            }
            _ => send(
                "oc_group",
                path.strip_suffix("/reply").unwrap().rsplit('/').next(),
            ),
        }
    }

    fn failure(&self, failure: Failure) -> (u16, Value) {
        match failure {
            Failure::Broken => (500, Value::Null),
            Failure::Busy => (400, json!({"code": 230_020, "msg": "slow down"})),
            Failure::Hopeless => (400, json!({"code": 230_002, "msg": "NO WAY"})),
        }
    }

    /// Every event comes in two frames. They are encoded by hand, so as to share no mistake with
    /// the product's encoder.
    fn frames(&self, event: &Event) -> Vec<Frame> {
        let is_direct = event.chat == "oc_direct";
        let text = if is_direct {
            event.text.clone()
        } else {
            format!("@_user_1 {}", event.text)
        };
        let mentions = json!([{"key": "@_user_1", "name": "Bot", "id": {"open_id": "ou_bot"}}]);
        let message = event.with_extra_fields(json!({
            "message_id": format!("om_{}", event.serial),
            "chat_id": event.chat,
            "create_time": event.millis.to_string(),
            "chat_type": if is_direct { "p2p" } else { "group" },
            "message_type": "text",
            "content": json!({"text": text}).to_string(),
            "parent_id": match event.kind {
                EventKind::Reply(post, _) => Some(format!("om_sent{post}")),
                _ => None,
            },
            "root_id": event.thread,
            "thread_id": event.thread.as_ref().map(|_| "omt_1"),
            "mentions": if is_direct { Value::Null } else { mentions },
        }));
        let (kind, content) = match event.kind {
            EventKind::Press => (
                "card.action.trigger",
                json!({
                    "operator": {"open_id": event.sender},
                    "action": {"tag": "button", "value": {"action": event.text}},
                    "context": {"open_message_id": "om_card", "open_chat_id": event.chat},
                }),
            ),
            _ => (
                "im.message.receive_v1",
                json!({
                    "sender": {"sender_id": {"open_id": event.sender}, "sender_type": "user"},
                    "message": message,
                }),
            ),
        };
        let header = json!({
            "event_type": kind,
            "event_id": format!("event{}", event.serial),
            "create_time": (event.millis * 1_000).to_string(),
        });
        let payload = json!({"schema": "2.0", "header": header, "event": content}).to_string();
        let frame = |(place, part): (usize, &[u8])| {
            let id = format!("serial {};", event.serial);
            let place = place.to_string();
            let headers = [
                ("type", "event"),
                ("message_id", &id),
                ("trace_id", "t"),
                ("sum", "2"),
                ("seq", &place),
            ];
            let headers = headers.map(|(key, value)| {
                field(
                    5,
                    &[field(1, key.as_bytes()), field(2, value.as_bytes())].concat(),
                )
            });
            Frame::binary([DATA.into(), headers.concat(), field(8, part)].concat())
        };
        payload
            .as_bytes()
            .chunks(payload.len().div_ceil(2))
            .enumerate()
            .map(frame)
            .collect()
    }

    fn acknowledged(&self, frame: Frame) -> Option<usize> {
        let bytes = frame.into_data();
        let text = String::from_utf8_lossy(&bytes).replace("\": ", "\":");
        if !bytes.starts_with(&DATA) || !text.contains("{\"code\":200") {
            return None;
        }
        let (_, rest) = text.split_once("serial ")?;
        rest.split(';').next()?.parse().ok()
    }
}

/// The protobuf fields that start a data frame: two ids of zero, service 7, and method 1.
const DATA: [u8; 8] = [8, 0, 16, 0, 24, 7, 32, 1];

/// Encodes a length-delimited protobuf field.
fn field(tag: u8, bytes: &[u8]) -> Vec<u8> {
    let mut field = vec![tag << 3 | 2];
    prost::encode_length_delimiter(bytes.len(), &mut field).unwrap();
    [field, bytes.into()].concat()
}
