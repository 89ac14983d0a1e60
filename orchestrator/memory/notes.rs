//! Daily notes, which are only ever added to.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDate;

use crate::clock::{self, Time};
use crate::home::{self, ARCHIVE, NOTES, OUTSIDE_NOTES};
use crate::id::Id;
use crate::outside::Mark;
use crate::store::{self, Appended};
use crate::team::{Agent, Team};
use crate::text;

/// The most of one day's note that goes in a prompt, in bytes.
pub const LARGEST_IN_PROMPT: usize = 8 << 10;

/// Makes an item for the note of that day, with its time in front. One with a mark goes in a note
/// of its own, which no prompt holds.
pub fn item(team: &Team, agent: &Agent, at: Time, text: &str, mark: Option<&Mark>) -> Appended {
    let zone = team.settings.timezone;
    let name = format!("{}.md", clock::day_of(at, zone));
    let (path, text) = match mark {
        Some(mark) => (
            agent.memory_file(OUTSIDE_NOTES).join(name),
            format!("[After {}] {}", mark.source, text.trim()),
        ),
        None => (agent.memory_file(&name), text.into()),
    };
    let text = format!(
        "- {} {}\n",
        at.with_timezone(&zone).format("%H:%M"),
        indented(&text)
    );
    Appended {
        target: team.home.relative(&path).to_owned(),
        text,
        is_vital: true,
    }
}

/// Adds a line of the runtime's to today's note, outside any run.
pub fn add_now(team: &Team, agent: &Agent, text: &str) -> Result<()> {
    let text = team.settings.secrets.mask(text);
    let line = Appended {
        is_vital: false,
        ..item(team, agent, clock::now(), &text, None)
    };
    if team.is_sound(&team.home.root().join(&line.target)) {
        line.append(team.home.root())?;
    }
    Ok(())
}

/// Indents a text's later lines, so that it stays one item of a Markdown list.
pub fn indented(text: &str) -> String {
    text.trim().replace(['\r', '\0'], "").replace('\n', "\n  ")
}

/// Returns the date that a file's name starts with.
pub fn day_of(path: &Utf8Path) -> Option<NaiveDate> {
    path.file_name()?.get(..10)?.parse().ok()
}

/// Lists the notes that have not been archived, oldest first.
pub fn current(agent: &Agent) -> Result<Vec<(NaiveDate, Utf8PathBuf)>> {
    let notes = store::list(&agent.file(NOTES))?
        .into_iter()
        .filter(|path| home::is_markdown(path));
    Ok(notes
        .filter_map(|path| Some((day_of(&path)?, path)))
        .collect())
}

/// Moves a file to the archive, unless it has gone. It replaces nothing there.
pub fn archive(agent: &Agent, file: &Utf8Path, name: &str) -> Result<()> {
    let mut place = agent.memory_file(ARCHIVE).join(name);
    if place.symlink_metadata().is_ok() {
        place.set_extension(format!("{}.md", Id::fresh()));
    }
    if file.is_symlink() {
        return archive_linked(file, &place);
    }
    if store::move_unsynced(file.as_std_path(), &place)? {
        store::sync_name(&place)?;
    }
    Ok(())
}

/// A link that was moved might lead nowhere, so its text is copied. A day's link then goes, and its
/// file is left alone. Any other file is in use for good, so it is emptied and keeps its link.
fn archive_linked(link: &Utf8Path, place: &Utf8Path) -> Result<()> {
    let Ok(real) = link.canonicalize_utf8() else {
        return Ok(());
    };
    let content = text::read_bytes(&real)?;
    if !content.is_empty() {
        store::create(place, content)?;
    }
    if day_of(link).is_some() {
        store::remove(link)
    } else {
        store::replace(&real, "")
    }
}
