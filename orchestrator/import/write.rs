//! Carrying out a plan, without overwriting anything in the home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::files::{FilePlan, INBOXES, PlannedContent};
use super::report::ImportReport;
use super::secrets::Redactor;
use crate::home::{Home, SETTINGS};
use crate::id::Digest;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::store::{self, V1};

/// What earlier imports brought. A file that has since been edited, deleted or answered must not
/// come again.
#[derive(Default, Serialize, Deserialize)]
struct Imported {
    v: V1,
    files: BTreeMap<Utf8PathBuf, Digest>,
}

pub fn all(
    home: &Home,
    files: FilePlan,
    redactor: &Redactor,
    report: &mut ImportReport,
) -> Result<()> {
    let mut imported: Imported = store::load(&home.imported())?.unwrap_or_default();
    let mut inboxes: BTreeSet<_> = files.keys().filter_map(|path| agent_of(path)).collect();
    inboxes.insert(Name::owner());
    let written = write_files(home, files, redactor, &mut imported, report);
    if report.dry_run {
        return written;
    }
    // What was written before a failure is recorded too, so that a second try skips it.
    let recorded = store::update(&home.imported(), &store::json(&imported)?);
    written?;
    recorded?;
    for name in &inboxes {
        Inbox::of(home, name).make()?;
    }
    Ok(())
}

/// The agent in whose folder a path lies.
fn agent_of(path: &Utf8Path) -> Option<Name> {
    let folder = path.strip_prefix("agents").ok()?.iter().next()?;
    folder.parse().ok()
}

fn write_files(
    home: &Home,
    files: FilePlan,
    redactor: &Redactor,
    imported: &mut Imported,
    report: &mut ImportReport,
) -> Result<()> {
    for (target, content) in files {
        let mut bytes = content.bytes()?;
        let redaction = redactor.redact(&mut bytes);
        if redaction.has_left_a_word {
            report.note_change(
                &target,
                "An ordinary word in these is also one of your passwords or keys. It was left as \
                 it is: remove it wherever it stands for the secret",
            );
        }
        if redaction.has_masked {
            report.note_change(
                &target,
                "A key in it is now `[secret]`. Lend an API as a service, with its token in \
                 keys.env",
            );
        }
        let digest = Digest::of(&bytes);
        if imported.files.get(&target) == Some(&digest) {
            continue;
        }
        let Some(place) = destination(home, &target, &bytes, imported, report) else {
            continue;
        };
        let path = home.path(place.as_str());
        if !path.exists() {
            if !report.dry_run {
                create(&path, &bytes, &content)?;
            }
            report.written.push(place);
        }
        imported.files.insert(target, digest);
    }
    Ok(())
}

/// Where a file that is new or has changed can go, if anywhere.
fn destination(
    home: &Home,
    target: &Utf8Path,
    bytes: &[u8],
    imported: &Imported,
    report: &mut ImportReport,
) -> Option<Utf8PathBuf> {
    let is_free = |place: &Utf8Path| {
        let path = home.path(place.as_str());
        path.symlink_metadata().is_err() || std::fs::read(path).is_ok_and(|held| held == bytes)
    };
    if target == SETTINGS && !is_free(target) {
        let mut beside = Utf8PathBuf::from("orchestrator.imported.toml");
        let mut number = 1;
        while !is_free(&beside) {
            number += 1;
            beside = format!("orchestrator.imported.{number}.toml").into();
        }
        report.to_merge = Some(beside.clone());
        return Some(beside);
    }
    let came_before = imported.files.contains_key(target);
    // A letter that came before and is gone has been answered, and must not run twice.
    let is_old_letter = came_before && target.starts_with(INBOXES);
    if is_free(target) && !is_old_letter {
        return Some(target.into());
    }
    let advice = if came_before {
        "These have changed in OpenClaw since they were imported. Merge them, or move the home's \
         away and import again"
    } else {
        "The home has a file of that name, and keeps it. Merge them, or move it away and import \
         again"
    };
    report.note_left_out(target, advice);
    None
}

/// A copy keeps its original's mode and time, so that a script stays a script and letters keep
/// their order.
fn create(path: &Utf8Path, bytes: &[u8], content: &PlannedContent) -> Result<()> {
    let is_new = store::create(path, bytes)?;
    if is_new && let PlannedContent::File(original) = content {
        let original = original.metadata()?;
        let copy = File::open(path)?;
        copy.set_modified(original.modified()?)?;
        copy.set_permissions(Permissions::from_mode(
            original.permissions().mode() & 0o755 | 0o600,
        ))?;
    }
    Ok(())
}
