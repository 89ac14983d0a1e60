//! The page's addresses of the team's files, and the paths in a text that lead to them.

use std::ops::Range;
use std::sync::LazyLock;

use askama::filters::urlencode;
use camino::Utf8Path;
use regex_lite::Regex;

use crate::content::Attachment;
use crate::home::WORK;
use crate::name::Name;
use crate::team::Team;
use crate::tools;

/// A path as agents write it. The character before it must not be part of a longer path or address.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"[^\s"'`<>()\[\]{},;:*?“”（），。]"#;
    let pattern = format!(
        r"(?:^|[^\w/.~-])((?:\./|/(?:{name}+/)?)?(?:work|memory|agents|shared|personas)/{name}+)"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Who wrote a text, which says where its paths start.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    pub team: &'a Team,
    pub agent: &'a Name,
}

pub fn to_file(path: impl AsRef<Utf8Path>) -> String {
    format!("/files/{}", encoded(path.as_ref().as_str()))
}

/// A file's address, unless it is none of the team's own or is not there.
pub fn to_file_if_open(team: &Team, path: &Utf8Path) -> Option<String> {
    let real = team.home.root().join(path).canonicalize_utf8().ok()?;
    (path.is_relative() && tools::is_teams_own(team, &real)).then(|| to_file(path))
}

pub fn to_editor(path: impl AsRef<Utf8Path>) -> String {
    format!("/edit/{}", encoded(path.as_ref().as_str()))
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

/// An address with the fields that are not empty, to which one more can be added.
pub fn with_query<const N: usize>(path: &str, fields: [(&str, &str); N]) -> String {
    let mut address = format!("{path}?");
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        address += &format!("{name}={}&", encoded(value));
    }
    address
}

fn encoded(path: &str) -> String {
    let Ok(encoded) = urlencode(path);
    encoded.to_string()
}

impl Author<'_> {
    /// The address of a file that exists, by a path as this agent would type it.
    pub fn link_to(self, typed: &str) -> Option<String> {
        let typed = Utf8Path::new(typed.trim_start_matches("./"));
        let home = &self.team.home;
        let typed = typed.strip_prefix(home.root()).unwrap_or(typed);
        // A browser would follow `..` out of the files, to any address of the page.
        if typed.iter().any(|part| part == "..") {
            return None;
        }
        if matches!(typed.iter().next()?, "agents" | "shared" | "personas") {
            return to_file_if_open(self.team, typed);
        }
        // Its tools start from its folder, and its commands from `work/`.
        let folder = home.relative(&self.team.agent(self.agent)?.folder);
        let starts = [folder.to_owned(), folder.join(WORK)];
        starts
            .iter()
            .find_map(|start| to_file_if_open(self.team, &start.join(typed)))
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
