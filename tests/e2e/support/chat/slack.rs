use super::*;
use crate::support::{Text, json};

pub struct Slack;

impl Dialect for Slack {
    fn name(&self) -> &'static str {
        "slack"
    }

    fn chats(&self) -> [&'static str; 2] {
        ["D1001", "C2002"]
    }

    fn answer(&self, mock: &Mock, Request { path, head, body }: &Request) -> (u16, Value) {
        let bears = |token| head.contains(&format!("authorization: bearer {token}"));
        match path.as_str() {
            "/apps.connections.open" if bears(APP_TOKEN) => (
                200,
                json!({"ok": true, "url": format!("{}?ticket=t", mock.socket)}),
            ),
            "/chat.postMessage" if bears(TOKEN) => {
                let chat = body.text("channel").into();
                let text = body.text("text").into();
                mock.accept(
                    Post {
                        chat,
                        thread: scalar_text(&body["thread_ts"]),
                        text,
                        body: body.clone(),
                    },
                    4_000,
                    json!({"ok": true}),
                )
            }
            _ => (200, json!({"ok": false, "error": "invalid_auth"})),
        }
    }

    fn failure(&self, failure: Failure) -> (u16, Value) {
        match failure {
            Failure::Broken => (500, Value::Null),
            Failure::Busy => (429, json!({"ok": false})),
            Failure::Hopeless => (200, json!({"ok": false, "error": "NO WAY"})),
        }
    }

    /// A mention comes as two events.
    fn frames(&self, event: &Event) -> Vec<Frame> {
        let is_direct = event.chat.starts_with('D');
        let text = if is_direct {
            event.text.clone()
        } else {
            format!("<@U0BOT> {}", event.text)
        };
        let frame = |kind: &str| {
            let mut message = json!({
                "type": kind, "user": event.sender, "channel": event.chat,
                "channel_type": if is_direct { "im" } else { "channel" },
                "text": text,
                "ts": format!("{}.{:06}", event.millis / 1_000, event.serial),
            });
            if let Some(thread) = &event.thread {
                message["thread_ts"] = json!(thread);
            }
            let payload = json!({
                "type": "event_callback",
                "event_id": format!("Ev{}", fastrand::u32(..)),
                "event": event.with_extra_fields(message),
            });
            let id = format!("{}-{}", event.serial, fastrand::u32(..));
            let envelope = json!({
                "type": "events_api",
                "envelope_id": id,
                "payload": payload,
                "accepts_response_payload": false,
            });
            Frame::from(envelope.to_string())
        };
        if is_direct {
            vec![frame("message")]
        } else {
            vec![frame("app_mention"), frame("message")]
        }
    }

    fn acknowledged(&self, frame: Frame) -> Option<usize> {
        serde_json::from_slice::<Value>(&frame.into_data()).ok()?["envelope_id"]
            .as_str()?
            .split('-')
            .next()?
            .parse()
            .ok()
    }

    fn farewell(&self) -> Frame {
        json!({"type": "disconnect", "reason": "refresh_requested"})
            .to_string()
            .into()
    }
}
