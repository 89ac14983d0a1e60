use super::*;
use crate::support::{Text, json};

pub struct DingTalk;

impl Dialect for DingTalk {
    fn name(&self) -> &'static str {
        "dingtalk"
    }

    fn chats(&self) -> [&'static str; 2] {
        [OWNER, "cidAb/C+d=="]
    }

    fn answer(&self, mock: &Mock, Request { path, head, body }: &Request) -> (u16, Value) {
        let pass = format!("pass-{}", mock.state().pass);
        let send = |chat: &Value| {
            let text = embedded_json(&body["msgParam"]).text("content").into();
            let post = Post {
                chat: scalar_text(chat).unwrap(),
                thread: None,
                text,
                body: body.clone(),
            };
            mock.accept(
                post,
                5_000,
                json!({"processQueryKey": "k", "invalidStaffIdList": []}),
            )
        };
        let may_send = head.contains(&format!("x-acs-dingtalk-access-token: {pass}"))
            && body["robotCode"] == APP
            && body["msgKey"] == "sampleText";
        match path.trim_end_matches('?') {
            "/v1.0/gateway/connections/open"
                if body["clientId"] == APP && body["clientSecret"] == TOKEN =>
            {
                (200, json!({"endpoint": mock.socket, "ticket": "a ticket"}))
            }
            "/v1.0/oauth2/accessToken" if body["appKey"] == APP && body["appSecret"] == TOKEN => {
                (200, json!({"accessToken": pass, "expireIn": 7_200}))
            }
            "/v1.0/robot/oToMessages/batchSend" if may_send => send(&body["userIds"][0]),
            "/v1.0/robot/groupMessages/send" if may_send => send(&body["openConversationId"]),
            _ => (
                401,
                json!({"code": "InvalidAuthentication", "message": "not valid"}),
            ),
        }
    }

    fn failure(&self, failure: Failure) -> (u16, Value) {
        match failure {
            Failure::Broken => (500, Value::Null),
            Failure::Busy => (200, json!({"flowControlledStaffIdList": [OWNER]})),
            Failure::Hopeless => (
                400,
                json!({"code": "invalidParameter", "message": "NO WAY"}),
            ),
        }
    }

    fn frames(&self, event: &Event) -> Vec<Frame> {
        let is_direct = !event.chat.starts_with("cid");
        let data = event.with_extra_fields(json!({
            "msgId": format!("msg{}", event.serial),
            "msgtype": "text",
            "text": {"content": format!(" {}", event.text)},
            "conversationId": if is_direct { "cidDirect" } else { &event.chat },
            "conversationType": if is_direct { "1" } else { "2" },
            "senderStaffId": event.sender,
            "senderId": "$:opaque",
            "robotCode": APP,
            "createAt": event.millis,
        }));
        let headers = json!({
            "topic": "/v1.0/im/bot/messages/get",
            "messageId": event.serial.to_string(),
            "contentType": "application/json",
            "time": "1",
        });
        let frame = json!({
            "specVersion": "1.0",
            "type": "CALLBACK",
            "headers": headers,
            "data": data.to_string(),
        });
        vec![frame.to_string().into()]
    }

    fn acknowledged(&self, frame: Frame) -> Option<usize> {
        let ack = serde_json::from_slice::<Value>(&frame.into_data())
            .ok()
            .filter(|ack| ack["code"] == 200 && ack["data"].is_string())?;
        ack["headers"]["messageId"].as_str()?.parse().ok()
    }

    fn farewell(&self) -> Frame {
        let frame = json!({
            "specVersion": "1.0",
            "type": "SYSTEM",
            "headers": {"topic": "disconnect"},
            "data": "{}",
        });
        frame.to_string().into()
    }
}
