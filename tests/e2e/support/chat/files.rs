//! The routes by which each service hands over a file, and takes one.

use super::*;
use crate::support::{json, page};

impl Mock {
    /// The owner's message with a file, as this service writes it. `kind` is `photo` or `voice`.
    pub fn event_with_file(&self, kind: &str, caption: &str) -> Event {
        let is_photo = kind == "photo";
        let extra = match self.dialect.name() {
            "telegram" if is_photo => {
                let sizes = json!([{"file_id": "small", "width": 90}, {"file_id": "the-file", "width": 1280}]);
                json!({"text": null, "caption": caption, "photo": sizes})
            }
            "telegram" => json!({"text": null, "voice": {"file_id": "the-file", "duration": 6}}),
            "slack" => {
                let file = json!({"name": "../../up", "url_private_download": format!("{}/files-pri/the-file", self.url)});
                json!({"subtype": "file_share", "files": [file]})
            }
            "dingtalk" if is_photo => {
                let parts =
                    json!([{"text": caption}, {"type": "picture", "downloadCode": "the-file"}]);
                json!({"text": null, "msgtype": "richText", "content": {"richText": parts}})
            }
            "dingtalk" => {
                json!({"text": null, "msgtype": "audio", "content": {"downloadCode": "the-file"}})
            }
            _ if is_photo => {
                let parts = json!([[{"tag": "text", "text": caption}, {"tag": "img", "image_key": "the-file"}]]);
                json!({"message_type": "post", "content": json!({"content": parts}).to_string()})
            }
            _ => {
                json!({"message_type": "audio", "content": json!({"file_key": "the-file"}).to_string()})
            }
        };
        Event {
            extra,
            ..self.event(caption)
        }
    }
}

pub(super) fn answer(
    mock: &Mock,
    Request { path, head, body }: &Request,
    raw: &str,
) -> Option<Vec<u8>> {
    let host = head.lines().find_map(|line| line.strip_prefix("host: "))?;
    let has_token = head.contains("authorization: bearer ");
    let has_field = |name: &str| raw.contains(&format!("name=\"{name}\""));
    let upload = |reply: Value| {
        mock.state().uploads.push(raw.into());
        reply
    };
    let download = || {
        until("the file is there", || mock.state().file.is_some());
        Some(page(
            "200 OK\r\nconnection: close",
            mock.state().file.clone()?,
        ))
    };
    let route = path.replace("%3A", ":").replace(TOKEN, "");
    let reply = match route.split('?').next()? {
        "/bot/getFile" if body["file_id"] == "the-file" => {
            json!({"ok": true, "result": {"file_path": "a/b"}})
        }
        "/file/bot/a/b" | "/signed" => return download(),
        "/bot/sendPhoto" if has_field("photo") && has_field("chat_id") => {
            upload(json!({"ok": true}))
        }
        "/bot/sendDocument" if has_field("document") => upload(json!({"ok": true})),

        "/files-pri/the-file" if has_token => return download(),
        "/files.getUploadURLExternal"
            if body["length"].is_string() && body["filename"].is_string() =>
        {
            json!({"ok": true, "upload_url": format!("http://{host}/upload/v1"), "file_id": "F1"})
        }
        "/upload/v1" => upload(json!("OK")),
        "/files.completeUploadExternal"
            if body["files"][0]["id"] == "F1" && body["channel_id"].is_string() =>
        {
            upload(json!({"ok": true}))
        }

        "/v1.0/robot/messageFiles/download"
            if body["downloadCode"] == "the-file" && body["robotCode"] == APP =>
        {
            json!({"downloadUrl": format!("http://{host}/signed")})
        }
        "/media/upload" if has_field("media") && path.contains("access_token=pass-") => {
            upload(json!({"errcode": 0, "media_id": "@stored"}))
        }
        "/v1.0/robot/oToMessages/batchSend" if raw.contains("@stored") => upload(json!({})),

        route if route.ends_with("/resources/the-file") && has_token && path.contains("?type=") => {
            return download();
        }
        "/open-apis/im/v1/images" if has_field("image") && has_field("image_type") => {
            upload(json!({"code": 0, "data": {"image_key": "stored"}}))
        }
        "/open-apis/im/v1/files" if has_field("file") && has_field("file_name") => {
            upload(json!({"code": 0, "data": {"file_key": "stored"}}))
        }
        "/open-apis/im/v1/messages"
            if body["msg_type"] == "image" || body["msg_type"] == "file" =>
        {
            assert!(raw.contains("stored"));
            upload(json!({"code": 0}))
        }
        _ => return None,
    };
    Some(json_page(200, &reply))
}
