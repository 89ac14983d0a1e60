//! Speech to text, at the endpoint that OpenAI began and others share.

use std::time::Duration;

use reqwest::multipart::{Form, Part};

use super::http::{key_of, whole_reply};
use super::{Client, Fault};
use crate::config::Model;

pub struct Transcript {
    pub text: String,
    /// How much sound the provider has counted, if it says.
    pub length: Option<Duration>,
}

impl Client {
    /// The services know a recording's format by its `extension` alone.
    pub async fn transcribe(
        &self,
        model: &Model,
        recording: Vec<u8>,
        extension: &str,
    ) -> Result<Transcript, Fault> {
        let file = Part::bytes(recording).file_name(format!("recording.{extension}"));
        let form = Form::new()
            .text("model", model.id.name.clone())
            .part("file", file);
        let post = self.post(&model.provider, "/audio/transcriptions", key_of(model)?)?;
        let request = post.multipart(form).timeout(model.provider.timeout);
        let reply = whole_reply(&model.provider, request).await?;
        let text = reply["text"].as_str();
        let text = text.ok_or_else(|| Fault::broken("its reply has no `text`"))?;
        let seconds = reply["usage"]["seconds"].as_f64();
        Ok(Transcript {
            text: text.trim().into(),
            length: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        })
    }
}
