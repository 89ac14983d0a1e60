//! What the owner sends from the chat: words, and any files.

use axum::Form;
use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use crate::id::{Digest, Id};
use crate::web::guard;

#[derive(Default, Deserialize)]
pub struct Message {
    pub text: String,
    nonce: Option<Id>,
    #[serde(skip)]
    pub files: Vec<File>,
}

pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Message {
    /// The same form with the same files has the same id. Its time is when the form was made.
    pub fn id(&self) -> Id {
        let nonce = self.nonce.unwrap_or_else(Id::fresh);
        let digests = self.files.iter().map(|file| Digest::of(&file.bytes).id());
        digests.fold(nonce, |id, digest| id.child(id.time(), digest))
    }
}

impl<S: Send + Sync> FromRequest<S> for Message {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        if !guard::is_upload(request.headers()) {
            let form = Form::from_request(request, state).await;
            return form
                .map(|Form(message)| message)
                .map_err(IntoResponse::into_response);
        }
        let parts = Multipart::from_request(request, state).await;
        let parts = parts.map_err(IntoResponse::into_response)?;
        from_parts(parts).await.map_err(IntoResponse::into_response)
    }
}

async fn from_parts(mut parts: Multipart) -> Result<Message, MultipartError> {
    let mut message = Message::default();
    while let Some(part) = parts.next_field().await? {
        match (part.name(), part.file_name()) {
            (Some("text"), None) => message.text = part.text().await?,
            (Some("nonce"), None) => message.nonce = part.text().await?.parse().ok(),
            // A browser sends a file with no name if none was chosen.
            (_, Some(name)) if !name.is_empty() => {
                let name = name.to_owned();
                let bytes = part.bytes().await?.into();
                message.files.push(File { name, bytes });
            }
            _ => {}
        }
    }
    Ok(message)
}
