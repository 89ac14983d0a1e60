//! `backup` and `restore`, and what the owner has to know after each.

use anyhow::{Result, anyhow};
use camino::Utf8Path;
use serde::Serialize;

use super::Exit;
use super::out::{Out, section};
use crate::backup::{self, LeftOut, Manifest};
use crate::clock::{self, Time};
use crate::config::Size;
use crate::home::Home;
use crate::journal::History;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::problem::{Misuse, is_disk_full};
use crate::stop::Stop;
use crate::team::Team;
use crate::text::gist;

/// How many lines of a list are shown in words. The JSON has them all.
const MOST_SHOWN: usize = 20;
/// In characters.
const SUBJECT_WIDTH: usize = 60;

#[derive(Serialize)]
struct Made<'a> {
    path: &'a Utf8Path,
    bytes: u64,
    made_at: Time,
    left_out: &'a LeftOut,
}

#[derive(Serialize)]
struct Restored<'a> {
    home: &'a Utf8Path,
    made_at: Time,
    made_of: &'a Utf8Path,
    may_run_again: Vec<OpenLetter>,
    left_out: &'a LeftOut,
}

/// A letter that was not finished when the backup was made.
#[derive(Serialize)]
struct OpenLetter {
    agent: Name,
    path: String,
    has_begun: bool,
    subject: String,
}

pub fn make(team: &Team, file: &Utf8Path, out: Out) -> Result<Exit> {
    let manifest = backup::make(team, file, &Stop::on_signals()?)
        .map_err(|error| failure("no backup was made", error))?;
    let made = Made {
        path: file,
        bytes: file.metadata()?.len(),
        made_at: manifest.made_at,
        left_out: &manifest.left_out,
    };
    out.report(&made, |made| {
        format!(
            "Saved {} as {file}, {}.{}",
            team.home.root(),
            Size(made.bytes),
            left_out_text(made.left_out)
        )
    })?;
    Ok(Exit::success_if(manifest.left_out.unreadable.is_empty()))
}

pub fn restore(root: &Utf8Path, file: &Utf8Path, out: Out) -> Result<Exit> {
    let home = Home::planned(root)?;
    let manifest = backup::restore(&home, file)
        .map_err(|error| failure(&format!("{file} was not restored"), error))?;
    let team = Team::open_despite_settings(home)?;
    let Manifest {
        made_at,
        made_of,
        left_out,
        ..
    } = &manifest;
    let restored = Restored {
        home: team.home.root(),
        made_at: *made_at,
        made_of,
        may_run_again: open_letters(&team)?,
        left_out,
    };
    out.report(&restored, |restored| restored_text(&team, restored))?;
    Ok(Exit::Success)
}

/// The usual remedies promise that the next tick goes on, and no tick finishes a backup.
fn failure(outcome: &str, error: anyhow::Error) -> anyhow::Error {
    if error.is::<Misuse>() {
        error
    } else if is_disk_full(&error) {
        anyhow!("{outcome}: {error:#}. Free some space, and run this again")
    } else {
        anyhow!("{outcome}: {error:#}")
    }
}

fn open_letters(team: &Team) -> Result<Vec<OpenLetter>> {
    let mut letters = Vec::new();
    for agent in &team.agents {
        let inbox = Inbox::of(&team.home, &agent.name);
        let mut files = Vec::new();
        for claim in inbox.active()? {
            let history = History::read(&team.home, claim.id).ok().flatten();
            // A run that has ended has only its result to deliver.
            if history
                .as_ref()
                .is_none_or(|run| run.state.ending().is_none())
            {
                files.push((claim.path.into_std_path_buf(), history.is_some()));
            }
        }
        files.extend(inbox.pending()?.into_iter().map(|file| (file.path, false)));
        for (path, has_begun) in files {
            let body = inbox.read(&path).map(|letter| letter.body);
            let relative = path.strip_prefix(team.home.root()).unwrap_or(&path);
            letters.push(OpenLetter {
                agent: agent.name.clone(),
                path: relative.display().to_string(),
                has_begun,
                subject: gist(&body.unwrap_or_default(), SUBJECT_WIDTH),
            });
        }
    }
    Ok(letters)
}

fn restored_text(team: &Team, restored: &Restored<'_>) -> String {
    let made_at = clock::shown(restored.made_at, team.settings.timezone);
    let mut again = shortened(restored.may_run_again.iter().map(|letter| {
        let stage = if letter.has_begun { "begun" } else { "pending" };
        format!("{} ({stage}): {}", letter.agent, letter.subject)
    }));
    if !team.settings.channels.is_empty() {
        again.push(
            "Chat messages from after the backup, if their service hands them out again".into(),
        );
    }
    again.push("Jobs and heartbeats that have come due since, as after any downtime".into());
    format!(
        "Restored {} as it was at {made_at}, in {}. It knows nothing of what was done or spent \
         after that.{}{}\n\nStop the old home if it still works. Then `orchestrator status` shows \
         what is open, and `cancel` withdraws it.",
        restored.made_of,
        restored.home,
        section(
            "May run again, with its commands, if the old home did it afterwards",
            again
        ),
        left_out_text(restored.left_out)
    )
}

fn left_out_text(left_out: &LeftOut) -> String {
    let mut lines =
        vec![
        "Keys and the page's token. Put the keys back yourself; the token and the caches are made \
         afresh".to_owned(),
        "Files outside the home, such as those that the settings grant. What `undo` keeps of \
         them is in it".to_owned(),
    ];
    let secrets = left_out.secrets.iter();
    lines.extend(shortened(
        secrets.map(|path| format!("{path}, which is secret")),
    ));
    let links = left_out.outside_links.iter();
    lines.extend(shortened(
        links.map(|path| format!("What the link {path} leads to")),
    ));
    section("Not in the backup", lines)
        + &section(
            "Not in it either, since they could not be read",
            shortened(left_out.unreadable.iter().cloned()),
        )
}

fn shortened(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let rest = lines.len().saturating_sub(MOST_SHOWN);
    let mut shown: Vec<_> = lines.take(MOST_SHOWN).collect();
    if rest > 0 {
        shown.push(format!("and {rest} more"));
    }
    shown
}
