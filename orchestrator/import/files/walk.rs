//! Walking the source's folders: which files may be copied, and where links may lead.

use std::fs::File;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{INBOXES, INTERNAL_FILES, MAY_HOLD_KEYS, PlannedContent, Planner};
use crate::import::source::SourceAgent;
use crate::import::{secrets, values};
use crate::name::Name;
use crate::store;

const LARGEST_FILE: u64 = 64 << 20;
/// The folders in which some owners keep an inbox's waiting letters.
const PENDING_FOLDERS: [&str; 3] = ["pending", "inbox", "new"];

impl Planner<'_> {
    /// Plans a file, or a folder with all that is in it. Returns how many files that is.
    pub(super) fn take(&mut self, from: &Utf8Path, mut to: Utf8PathBuf) -> Result<usize> {
        if from.symlink_metadata().is_err() || self.taken.iter().any(|taken| taken == from) {
            return Ok(0);
        }
        self.taken.push(from.to_owned());
        // Here, letters wait in the inbox itself.
        if is_in_an_inbox(&to)
            && from.is_dir()
            && PENDING_FOLDERS.contains(&lowercase_name(from).as_str())
        {
            to.pop();
        }
        let Some(real) = self.follow(from) else {
            self.leave_out(
                from,
                "These links lead out of the folder, in a circle or nowhere. Copy what they point \
                 to, or grant it with `read`",
            );
            return Ok(0);
        };
        if let Some(advice) = self.reason_to_leave_out(from, &real, &to)? {
            self.leave_out(from, advice);
            return Ok(0);
        }
        if real.is_dir() {
            return self.take_folder(&real, &to);
        }
        self.files.insert(to, PlannedContent::File(real));
        Ok(1)
    }

    /// `real` is where `from` leads, if that is a link.
    fn reason_to_leave_out(
        &self,
        from: &Utf8Path,
        real: &Utf8Path,
        to: &Utf8Path,
    ) -> Result<Option<&'static str>> {
        let name = lowercase_name(from);
        let advice = if secrets::may_hold_keys(from) {
            MAY_HOLD_KEYS
        } else if name == "node_modules" {
            "Install these packages again"
        } else if is_in_an_inbox(to) && !is_pending_handoff(real) {
            "Only pending handoffs come. Copy these if you want the history"
        } else if real.is_dir() && self.is_nobodys_inbox(to) {
            "No agent has that name, so these letters would wait for ever. Copy any that you need \
             into an agent's inbox"
        } else if real.is_dir() {
            return Ok(None);
        } else if !real.is_file() || real.metadata()?.len() > LARGEST_FILE {
            "These are over 64 MiB, or no plain files. Copy any that you need"
        } else if File::open(real).is_err() {
            "These can't be read. Mend their permissions, and import again"
        } else if self.files.contains_key(to) {
            "Another file of the same name came first. Merge them by hand"
        } else {
            return Ok(None);
        };
        Ok(Some(advice))
    }

    /// Whether a path from the home is `shared/handoffs/NAME`, for a name that nobody will have.
    fn is_nobodys_inbox(&self, path: &Utf8Path) -> bool {
        if path.parent() != Some(INBOXES.into()) {
            return false;
        }
        let Ok(name) = lowercase_name(path).parse::<Name>() else {
            return true;
        };
        let is_imported = |agent: &SourceAgent| agent.name == name && agent.workspace.is_dir();
        let is_in_the_home = self.home.path(&format!("agents/{name}")).is_dir();
        !(name.is_owner() || is_in_the_home || self.agents.iter().any(is_imported))
    }

    fn take_folder(&mut self, folder: &Utf8Path, to: &Utf8Path) -> Result<usize> {
        let taken_before = self.taken.len();
        self.open_folders.push(folder.to_owned());
        let files = self.take_entries(folder, to)?;
        self.open_folders.pop();
        // A link from elsewhere may bring the same files again.
        self.taken.truncate(taken_before);
        self.leave_out_hidden(folder);
        Ok(files)
    }

    /// Plans all in a folder that is not hidden. Returns how many files that is.
    pub(super) fn take_entries(&mut self, folder: &Utf8Path, to: &Utf8Path) -> Result<usize> {
        let mut files = 0;
        for entry in store::entries(folder)? {
            match Utf8PathBuf::try_from(entry.path()) {
                Ok(path) => {
                    files += self.take(&path, to.join(path.file_name().unwrap_or_default()))?
                }
                Err(_) => self.report.note_left_out(
                    entry.path().display(),
                    "These names are not UTF-8. Rename them, and import again",
                ),
            }
        }
        Ok(files)
    }

    /// Where a path really is, unless it is a link to somewhere that is not ours to copy.
    pub(super) fn follow(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let Ok(link) = path.read_link_utf8() else {
            return Some(path.to_owned());
        };
        let target = self.source.locate(path.with_file_name(link).as_str());
        let real = target.canonicalize_utf8().ok()?;
        let is_in_source = real.starts_with(&self.source.root)
            || self
                .agents
                .iter()
                .any(|agent| real.starts_with(&agent.workspace));
        let is_circle =
            path.starts_with(&real) || self.open_folders.iter().any(|open| open.starts_with(&real));
        if !is_in_source || is_circle || self.is_private(&real) {
            return None;
        }
        Some(real)
    }

    /// Whether a path is among keys, or among the files that only OpenClaw has a use for.
    pub(super) fn is_private(&self, path: &Utf8Path) -> bool {
        let root = &self.source.root;
        if let Ok(inner) = path.strip_prefix(root)
            && let Some(top) = inner.iter().next()
            && (INTERNAL_FILES.contains(&top) || ["agents", "identity", "devices"].contains(&top))
        {
            return true;
        }
        path.ancestors()
            .take_while(|ancestor| ancestor != root)
            .any(secrets::may_hold_keys)
    }

    pub(super) fn leave_out_hidden(&mut self, folder: &Utf8Path) {
        let Ok(entries) = folder.read_dir_utf8() else {
            return;
        };
        for entry in entries.flatten() {
            let name = entry.file_name();
            let is_routine = matches!(name, ".openclaw" | ".agents" | ".DS_Store" | ".gitkeep");
            if !name.starts_with('.') || is_routine {
                continue;
            }
            let advice = if secrets::may_hold_keys(entry.path()) {
                MAY_HOLD_KEYS
            } else {
                "Hidden files and git's history stay. Copy any that you need"
            };
            self.leave_out(entry.path(), advice);
        }
    }

    pub(super) fn leave_out(&mut self, path: &Utf8Path, advice: &str) {
        self.report.note_left_out(self.relative(path), advice);
    }
}

fn lowercase_name(path: &Utf8Path) -> String {
    path.file_name().unwrap_or_default().to_lowercase()
}

/// Whether a path from the home is of the form `shared/handoffs/AGENT/NAME`.
fn is_in_an_inbox(path: &Utf8Path) -> bool {
    path.strip_prefix(INBOXES)
        .is_ok_and(|inner| inner.iter().count() == 2)
}

/// Whether something in an inbox is a request that still waits.
fn is_pending_handoff(path: &Utf8Path) -> bool {
    let is_readme = path
        .file_stem()
        .is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
    if path.is_dir() || is_readme {
        return false;
    }
    let letter = values::read_json(path).unwrap_or_default();
    let status = letter["status"].as_str().unwrap_or_default().to_lowercase();
    !["done", "complete", "completed", "processed"].contains(&status.as_str())
}
