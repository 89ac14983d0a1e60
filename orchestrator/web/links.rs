//! The page's addresses of the team's files, and the paths in a text that lead to them.

use std::ops::Range;
use std::sync::LazyLock;

use askama::filters::urlencode;
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;

use crate::content::Attachment;
use crate::home::Home;
use crate::name::Name;

/// A path as agents write it. The character before it must not be part of a longer path or address.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"[^\s"'`<>()\[\]{},;:*?“”（），。]"#;
    let pattern = format!(r"(?:^|[^\w/.~-])((?:work|memory|agents|shared|personas)/{name}+)");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Who wrote a text, which says where its paths start.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    pub home: &'a Home,
    pub agent: &'a Name,
}

pub fn to_file(path: impl AsRef<Utf8Path>) -> String {
    format!("/files/{}", encoded(path.as_ref().as_str()))
}

pub fn to_download(path: impl AsRef<Utf8Path>) -> String {
    format!("/download/{}", encoded(path.as_ref().as_str()))
}

/// The browser saves it under the last part of its address.
pub fn to_attachment(file: &Attachment) -> String {
    let blob = file.blob.to_string();
    let blob = blob.rsplit('/').next().unwrap_or_default();
    format!("/attachments/{blob}/{}", encoded(&file.name()))
}

fn encoded(path: &str) -> String {
    let Ok(encoded) = urlencode(path);
    encoded.to_string()
}

impl Author<'_> {
    /// The address of a file that exists, by a path as this agent would type it.
    pub fn link_to(self, typed: &str) -> Option<String> {
        let typed = Utf8Path::new(typed.trim_start_matches("./"));
        let path = match typed.iter().next()? {
            "agents" | "shared" | "personas" => typed.to_owned(),
            "work" | "memory" => {
                Utf8PathBuf::from_iter(["agents", self.agent.as_str()]).join(typed)
            }
            _ => return None,
        };
        // A browser would follow `..` out of the files, to any address of the page.
        let is_plain = path.iter().all(|part| part != "..");
        (is_plain && self.home.root().join(&path).exists()).then(|| to_file(path))
    }

    /// Each path in a text that leads to a file, with that file's address.
    pub fn links_in(self, text: &str) -> Vec<(Range<usize>, String)> {
        let paths = PATH.captures_iter(text).filter_map(|found| found.get(1));
        let links = paths.filter_map(|found| {
            let typed = found.as_str().trim_end_matches(['.', '!']);
            let range = found.start()..found.start() + typed.len();
            Some((range, self.link_to(typed)?))
        });
        links.collect()
    }
}
