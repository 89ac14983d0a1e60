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
            let field = if body["msgKey"] == "sampleText" {
                "content"
            } else {
                "text"
            };
            let text = embedded_json(&body["msgParam"]).text(field).into();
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
        let is_robot = head.contains(&format!("x-acs-dingtalk-access-token: {pass}"))
            && body["robotCode"] == APP;
        let may_send =
            is_robot && (body["msgKey"] == "sampleText" || body["msgKey"] == "sampleMarkdown");
        let may_react = is_robot
            && body["openMsgId"]
                .as_str()
                .is_some_and(|id| id.starts_with("msg"))
            && body["openConversationId"]
                .as_str()
                .is_some_and(|id| id.starts_with("cid"))
            && body["textEmotion"]["emotionName"] == body["emotionName"];
        match path.trim_end_matches('?') {
            "/v1.0/gateway/connections/open"
                if body["clientId"] == APP && body["clientSecret"] == TOKEN =>
            {
                (200, json!({"endpoint": mock.socket, "ticket": "a ticket"}))
            }
            "/v1.0/oauth2/accessToken" if body["appKey"] == APP && body["appSecret"] == TOKEN => {
                (200, json!({"accessToken": pass, "expireIn": 7_200}))
            }
            "/v1.0/robot/emotion/reply" if may_react => mock.note("sign", json!({"success": true})),
            "/v1.0/robot/emotion/recall" if may_react => {
                mock.note("unsign", json!({"success": true}))
            }
            "/robot/sendBySession" if body["msgtype"] == "text" => {
                let post = Post {
                    chat: "session".into(),
                    thread: None,
                    text: body["text"].text("content").into(),
                    body: body.clone(),
                };
                mock.accept(post, 5_000, json!({"errcode": 0}))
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
        let mut text = json!({"content": format!(" {}", event.text)});
        if let EventKind::Reply(_, earlier) = &event.kind {
            text["isReplyMsg"] = true.into();
            text["repliedMsg"] =
                json!({"msgId": "other", "msgType": "text", "content": {"text": earlier}});
        }
        let data = event.with_extra_fields(json!({
            "msgId": format!("msg{}", event.serial),
            "msgtype": "text",
            "text": text,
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
