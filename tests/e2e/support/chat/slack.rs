use super::*;
use crate::support::{Text, json};

pub struct Slack;

/// The message under which buttons are pressed.
const PRESSED: &str = "2.2";

impl Dialect for Slack {
    fn name(&self) -> &'static str {
        "slack"
    }

    fn chats(&self) -> [&'static str; 2] {
        ["D1001", "C2002"]
    }

    fn answer(&self, mock: &Mock, Request { path, head, body }: &Request) -> (u16, Value) {
        let bears = |token| head.contains(&format!("authorization: bearer {token}"));
        let is_reaction = bears(TOKEN)
            && ["channel", "timestamp", "name"]
                .iter()
                .all(|key| body[key].is_string());
        match path.as_str() {
            "/apps.connections.open" if bears(APP_TOKEN) => (
                200,
                json!({"ok": true, "url": format!("{}?ticket=t", mock.socket)}),
            ),
            "/reactions.add" if is_reaction => mock.note("sign", json!({"ok": true})),
            "/reactions.remove" if is_reaction => mock.note("unsign", json!({"ok": true})),
            "/chat.update" if bears(TOKEN) && body["ts"] == PRESSED => {
                assert_eq!(items(&body["blocks"]).len(), 1);
                mock.note("unbutton", json!({"ok": true}))
            }
            "/chat.update" if bears(TOKEN) && body["ts"].is_string() => {
                mock.note_edit(body.text("text"), json!({"ok": true}))
            }
            "/chat.postMessage" if bears(TOKEN) => {
                let actions = items(&body["blocks"])
                    .iter()
                    .filter(|block| block["type"] == "actions");
                for button in actions.flat_map(|block| items(&block["elements"])) {
                    let label = button["text"].text("text").into();
                    mock.state()
                        .buttons
                        .push((label, button.text("value").into()));
                }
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
                    json!({"ok": true, "ts": format!("1.{}", mock.next_number())}),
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
            match &event.kind {
                EventKind::Reply(post, _) => message["thread_ts"] = format!("1.{post}").into(),
                EventKind::Edit => {
                    message = json!({
                        "type": kind, "subtype": "message_changed", "channel": event.chat, "ts": message["ts"],
                        "message": {"user": event.sender, "text": text, "ts": "1.0"},
                        "previous_message": {"text": "before"},
                    });
                }
                EventKind::Message | EventKind::Press => {}
            }
            let press = json!({
                "type": "block_actions",
                "user": {"id": event.sender},
                "channel": {"id": event.chat},
                "message": {"ts": PRESSED, "text": "x", "blocks": [{"type": "divider"}, {"type": "actions"}]},
                "actions": [{"type": "button", "value": event.text, "action_ts": message["ts"]}],
            });
            let callback = json!({
                "type": "event_callback",
                "event_id": format!("Ev{}", fastrand::u32(..)),
                "event": event.with_extra_fields(message),
            });
            let id = format!("{}-{}", event.serial, fastrand::u32(..));
            let (kind, payload) = match event.kind {
                EventKind::Press => ("interactive", press),
                _ => ("events_api", callback),
            };
            let envelope = json!({
                "type": kind,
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
