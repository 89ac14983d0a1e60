//! Carrying out a plan, over nothing that is there.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::files::{Content, Files};
use super::report::Report;
use crate::home::{Home, SETTINGS};
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::store::{self, V1};

/// For a home that has settings already.
const SETTINGS_BESIDE: &str = "orchestrator.imported.toml";

/// The files that earlier imports brought. One that has since been edited, deleted or answered must not come again.
#[derive(Default, Serialize, Deserialize)]
struct Imported {
    v: V1,
    files: BTreeSet<Utf8PathBuf>,
}

pub fn all(home: &Home, files: Files, secrets: &[String], report: &mut Report) -> Result<()> {
    let mut imported: Imported = store::load(&home.imported())?.unwrap_or_default();
    let agents = files.keys().filter_map(|path| path.strip_prefix("agents").ok()?.iter().next()?.parse().ok());
    let inboxes: BTreeSet<_> = agents.chain([Name::owner()]).collect();
    let outcome = files.into_iter().try_for_each(|(mut target, content)| {
        if imported.files.contains(&target) {
            return Ok(());
        }
        let bytes = without_secrets(&content, secrets, &target, report)?;
        let differs =
            |path: &Utf8Path| path.symlink_metadata().is_ok() && std::fs::read(path).ok().as_ref() != Some(&bytes);
        if target == SETTINGS && differs(&home.settings()) {
            report.leave(
                "the settings",
                format!("The home has its own, so these are in {SETTINGS_BESIDE}. Merge them into {SETTINGS}"),
            );
            target = SETTINGS_BESIDE.into();
        }
        let path = home.path(target.as_str());
        if differs(&path) {
            report.leave(
                target,
                "The home has a file of that name, and keeps it. Merge them, or move it away and import again",
            );
            return Ok(());
        } else if !path.exists() && !imported.files.contains(&target) {
            if !report.dry_run {
                create(&path, &bytes, &content)?;
            }
            report.written.push(target.clone());
        }
        imported.files.insert(target);
        anyhow::Ok(())
    });
    if report.dry_run {
        return outcome;
    }
    let recorded = store::update(&home.imported(), &store::json(&imported)?);
    outcome.and(recorded)?;
    inboxes.iter().try_for_each(|name| Inbox::of(home, name).make())
}

fn without_secrets(content: &Content, secrets: &[String], target: &Utf8Path, report: &mut Report) -> Result<Vec<u8>> {
    let bytes = match content {
        Content::File(path) => std::fs::read(path).with_context(|| format!("can't read {path}"))?,
        Content::Text(text) => text.clone().into_bytes(),
    };
    match std::str::from_utf8(&bytes) {
        Ok(text) if secrets.iter().any(|secret| text.contains(secret)) => {
            report.change(target, "A key from openclaw.json in it is now `[secret]`. Lend an API as a service, with its token in keys.env");
            Ok(secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]")).into())
        }
        _ => Ok(bytes),
    }
}

/// A script stays a script, and letters keep their order.
fn create(path: &Utf8Path, bytes: &[u8], content: &Content) -> Result<()> {
    if let (true, Content::File(original)) = (store::create(path, bytes)?, content) {
        let (original, copy) = (original.metadata()?, File::open(path)?);
        copy.set_modified(original.modified()?)?;
        copy.set_permissions(Permissions::from_mode(original.permissions().mode() & 0o755 | 0o600))?;
    }
    Ok(())
}
