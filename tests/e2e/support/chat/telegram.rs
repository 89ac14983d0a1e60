use std::time::Instant;

use super::*;
use crate::support::{Text, json};

pub struct Telegram;

impl Dialect for Telegram {
    fn name(&self) -> &'static str {
        "telegram"
    }

    fn chats(&self) -> [&'static str; 2] {
        [OWNER, "-2002"]
    }

    fn answer(&self, mock: &Mock, Request { path, body, .. }: &Request) -> (u16, Value) {
        let success = |result| json!({"ok": true, "result": result});
        match path
            .replace("%3A", ":")
            .strip_prefix(&format!("/bot{TOKEN}/"))
        {
            Some("getMe") => {
                mock.state().connections += 1;
                let bot = json!({
                    "id": 4242,
                    "is_bot": true,
                    "first_name": "Bot",
                    "username": "the_bot",
                });
                (200, success(bot))
            }
            Some("getUpdates") if mock.state().has_rival => {
                (409, json!({"ok": false, "error_code": 409}))
            }
            Some("getUpdates") => (200, success(long_poll(mock, body))),
            Some("sendMessage") if body["chat_id"] == "-1" => (
                400,
                json!({
                    "ok": false,
                    "description": "upgraded",
                    "parameters": {"migrate_to_chat_id": -1001},
                }),
            ),
            Some("sendChatAction") if body["action"] == "typing" && !body["chat_id"].is_null() => {
                mock.note("sign", success(true.into()))
            }
            Some("answerCallbackQuery") if body["callback_query_id"].is_string() => {
                (200, success(true.into()))
            }
            Some("editMessageReplyMarkup") if !body["message_id"].is_null() => {
                mock.note("unbutton", success(true.into()))
            }
            Some("editMessageText") if !body["message_id"].is_null() => {
                mock.note_edit(body.text("text"), success(true.into()))
            }
            Some("sendMessage") => {
                // A form holds nested values as JSON.
                let markup = match &body["reply_markup"] {
                    text @ Value::String(_) => embedded_json(text),
                    markup => markup.clone(),
                };
                for button in items(&markup["inline_keyboard"]).iter().flat_map(items) {
                    let data = button.text("callback_data");
                    assert!(data.len() <= 64);
                    mock.state()
                        .buttons
                        .push((button.text("text").into(), data.into()));
                }
                let chat = scalar_text(&body["chat_id"]).unwrap();
                let text = body.text("text").into();
                let sent = success(json!({
                    "message_id": FIRST_POST + mock.next_number(),
                    "date": 1,
                    "chat": {"id": 1, "type": "private"},
                }));
                mock.accept(
                    Post {
                        chat,
                        thread: scalar_text(&body["message_thread_id"]),
                        text,
                        body: body.clone(),
                    },
                    4_096,
                    sent,
                )
            }
            _ => (
                401,
                json!({"ok": false, "error_code": 401, "description": "Unauthorized"}),
            ),
        }
    }

    fn failure(&self, failure: Failure) -> (u16, Value) {
        match failure {
            Failure::Broken => (502, Value::Null),
            Failure::Busy => (
                429,
                json!({"ok": false, "error_code": 429, "parameters": {"retry_after": 1}}),
            ),
            Failure::Hopeless => (
                400,
                json!({"ok": false, "error_code": 400, "description": "NO WAY"}),
            ),
        }
    }
}

const FIRST_UPDATE: usize = 500;
const FIRST_POST: usize = 9_000;

/// Drops the updates that the request's offset acknowledges, and waits for any others.
fn long_poll(mock: &Mock, request: &Value) -> Value {
    let number = |key| scalar_text(&request[key]).map_or(0, |text| text.parse::<usize>().unwrap());
    mock.state()
        .unacknowledged
        .retain(|serial| FIRST_UPDATE + serial >= number("offset"));
    let end = Instant::now() + Duration::from_secs(number("timeout") as u64);
    until("the poll ends", || {
        let state = mock.state();
        !state.is_silent && (!state.unacknowledged.is_empty() || end <= Instant::now())
    });
    let state = mock.state();
    state
        .unacknowledged
        .iter()
        .map(|serial| update(&state.events[*serial]))
        .collect()
}

fn update(event: &Event) -> Value {
    let number = |text: &str| text.parse::<i64>().unwrap();
    let is_direct = !event.chat.starts_with('-');
    let mut message = json!({
        "message_id": event.serial,
        "date": event.millis / 1_000,
        "from": {"id": number(&event.sender), "is_bot": false, "first_name": "A"},
        "chat": {
            "id": number(&event.chat),
            "type": if is_direct { "private" } else { "supergroup" },
        },
        "text": if is_direct { event.text.clone() } else { format!("@the_bot {}", event.text) },
    });
    if let Some(topic) = &event.thread {
        message["is_topic_message"] = json!(true);
        message["message_thread_id"] = json!(number(topic));
    }
    let mut field = "message";
    match &event.kind {
        EventKind::Message => {}
        EventKind::Edit => field = "edited_message",
        EventKind::Reply(post, text) => {
            message["reply_to_message"] = json!({
                "message_id": FIRST_POST + post,
                "from": {"id": 4242, "is_bot": true, "username": "the_bot"},
                "text": text,
            });
        }
        EventKind::Press => {
            field = "callback_query";
            message = json!({
                "id": event.serial.to_string(),
                "from": message["from"],
                "chat_instance": "1",
                "message": {"message_id": FIRST_POST, "date": message["date"], "chat": message["chat"]},
                "data": event.text,
            });
        }
    }
    json!({"update_id": FIRST_UPDATE + event.serial, field: event.with_extra_fields(message)})
}
