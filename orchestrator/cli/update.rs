//! `init --update`: what became of each starter file, in words.

use anyhow::Result;

use super::Exit;
use super::out::{Out, section};
use crate::home::{Home, SETTINGS};
use crate::starter::{Difference, Reason, Update};
use crate::text;

pub fn run(home: &Home, dry_run: bool, out: Out) -> Result<Exit> {
    let update = if dry_run {
        Update::preview(home)?
    } else {
        Update::apply(home)?
    };
    out.report(&update, |update| in_words(home, update))?;
    Ok(Exit::Success)
}

/// The differences are long, so they come first, and the lists stay on the screen.
fn in_words(home: &Home, update: &Update) -> String {
    let (replaced, wrote) = if update.dry_run {
        ("Would replace", "Would write")
    } else {
        ("Replaced", "Wrote")
    };
    let mut words = String::new();
    for Difference { path, diff } in &update.replaced {
        words += &format!("{replaced} {path}:\n{diff}\n");
    }
    for kept in &update.kept {
        let Difference { path, diff } = &kept.difference;
        if !diff.is_empty() {
            words += &format!(
                "Kept {path}. To merge by hand, `-` is yours and `+` the starter's:\n{diff}\n"
            );
        }
    }

    let as_lines = |paths: &[&str]| paths.iter().map(|path| path.to_string()).collect();
    let kept = update.kept.iter();
    let kept = kept.map(|kept| format!("{}: {}", kept.difference.path, explain(kept.why)));
    let watch = update.missing_watch.iter();
    let watch = watch.map(|it| format!("under {}: {}", it.under, it.line));
    let lists: [(String, Vec<String>); 5] = [
        (
            format!("{replaced}:"),
            update.replaced.iter().map(|it| it.path.into()).collect(),
        ),
        (format!("{wrote}:"), as_lines(&update.written)),
        ("Kept:".into(), kept.collect()),
        ("Still deleted:".into(), as_lines(&update.deleted)),
        (
            format!("So that an idle team costs nothing, add these lines to {SETTINGS}:"),
            watch.collect(),
        ),
    ];
    for (heading, lines) in lists {
        if !lines.is_empty() {
            words += section(&heading, lines).trim();
            words += "\n\n";
        }
    }
    words + &summary(home, update)
}

fn summary(home: &Home, update: &Update) -> String {
    let changes = update.replaced.len() + update.written.len();
    let files = text::count(changes, "file");
    let root = &update.home;
    if changes == 0 {
        format!("There is nothing to update in {root}.")
    } else if update.dry_run {
        format!("Nothing was changed. Without --dry-run, this updates {files} in {root}.")
    } else {
        let versions = home.all_versions();
        let versions = home.relative(&versions);
        format!("Updated {files} in {root}. What was replaced is kept in {versions}/.")
    }
}

fn explain(why: Reason) -> &'static str {
    match why {
        Reason::Edited => "it has been edited",
        Reason::InUse => "the team has written to it",
        Reason::Linked => "it is a link, or lies behind one",
        Reason::Unreadable => "it can't be read as text",
        Reason::Unsuited => "the starter's would not be valid in this home",
    }
}
