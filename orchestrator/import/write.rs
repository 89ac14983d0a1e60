//! Carrying out a plan, over nothing that is there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::files::{Content, Files};
use super::report::Report;
use super::secrets::Secrets;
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

pub fn all(home: &Home, files: Files, secrets: &Secrets, report: &mut Report) -> Result<()> {
    let mut imported: Imported = store::load(&home.imported())?.unwrap_or_default();
    let agents = files.keys().filter_map(|path| {
        path.strip_prefix("agents")
            .ok()?
            .iter()
            .next()?
            .parse()
            .ok()
    });
    let inboxes: BTreeSet<_> = agents.chain([Name::owner()]).collect();
    let outcome = files.into_iter().try_for_each(|(target, content)| {
        let mut bytes = content.bytes()?;
        if secrets.mask(&mut bytes) {
            report.change(
                &target,
                "A key in it is now `[secret]`. Lend an API as a service, with its token in \
                 keys.env",
            );
        }
        if imported.files.get(&target) != Some(&Digest::of(&bytes))
            && let Some(place) = place(
                home,
                &target,
                &bytes,
                imported.files.contains_key(&target),
                report,
            )
        {
            if !home.path(place.as_str()).exists() {
                if !report.dry_run {
                    create(&home.path(place.as_str()), &bytes, &content)?;
                }
                report.written.push(place);
            }
            imported.files.insert(target, Digest::of(&bytes));
        }
        anyhow::Ok(())
    });
    if report.dry_run {
        return outcome;
    }
    let recorded = store::update(&home.imported(), &store::json(&imported)?);
    outcome.and(recorded)?;
    inboxes
        .iter()
        .try_for_each(|name| Inbox::of(home, name).make())
}

/// Where a file that is new or has changed can go, if anywhere.
fn place(
    home: &Home,
    target: &Utf8Path,
    bytes: &[u8],
    came_before: bool,
    report: &mut Report,
) -> Option<Utf8PathBuf> {
    let is_free = |place: &Utf8Path| {
        let path = home.path(place.as_str());
        path.symlink_metadata().is_err() || std::fs::read(path).is_ok_and(|held| held == bytes)
    };
    if target == SETTINGS && !is_free(target) {
        let numbered = (2..).map(|n| format!("orchestrator.imported.{n}.toml"));
        let mut beside = ["orchestrator.imported.toml".into()]
            .into_iter()
            .chain(numbered)
            .map(Utf8PathBuf::from);
        report.to_merge = beside.find(|place| is_free(place));
        return report.to_merge.clone();
    } else if is_free(target) && !(came_before && target.starts_with("shared/handoffs")) {
        return Some(target.into());
    }
    report.leave(
        target,
        if came_before {
            "These have changed in OpenClaw since they were imported. Merge them, or move the \
             home's away and import again"
        } else {
            "The home has a file of that name, and keeps it. Merge them, or move it away and \
             import again"
        },
    );
    None
}

/// A script stays a script, and letters keep their order.
fn create(path: &Utf8Path, bytes: &[u8], content: &Content) -> Result<()> {
    if let (true, Content::File(original)) = (store::create(path, bytes)?, content) {
        let original = original.metadata()?;
        let copy = File::open(path)?;
        copy.set_modified(original.modified()?)?;
        copy.set_permissions(Permissions::from_mode(
            original.permissions().mode() & 0o755 | 0o600,
        ))?;
    }
    Ok(())
}
