//! Files in letters and in what a model is shown, and the one store that keeps their bytes.

mod attachment;
mod blob;
pub mod convert;
mod format;

use serde::{Deserialize, Serialize};

pub use attachment::{
    Attachment, LARGEST_FILE, MOST_ATTACHMENTS, TOO_LARGE, Upload, read_file, safe_name,
};
pub use blob::Blob;
pub use format::{Format, stops_short};

/// A message for a model: its text, and then its pictures.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
}

/// A picture that is ready for any model: upright, small enough, and with nothing but its pixels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    /// What the model is told that it is, such as "scan.pdf, page 2".
    pub label: String,
    pub blob: Blob,
}

impl Content {
    /// Adds more, as a paragraph of its own.
    pub fn append(&mut self, more: Self) {
        if !self.text.is_empty() && !more.text.is_empty() {
            self.text += "\n\n";
        }
        self.text += &more.text;
        self.pictures.extend(more.pictures);
    }
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            pictures: Vec::new(),
        }
    }
}
