//! A large file, or a whole folder, that is built under a hidden name and then put in place.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use super::disk::{self, folder_of, sync_name};
use super::lock::Lock;
use super::step::Step;

/// The name of a folder's draft, when that lies inside the folder.
const INNER_DRAFT: &str = ".restoring";
/// The top of a file system has this, even an empty one, and only root can read it.
pub const LOST_AND_FOUND: &str = "lost+found";
const OPEN_TO_OWNER: u32 = 0o700;

/// A file that only this user can open. It is deleted if it is dropped unpublished.
pub struct DraftFile {
    file: NamedTempFile,
    path: Utf8PathBuf,
    target: Utf8PathBuf,
}

/// A folder that is deleted if it is dropped unpublished. Paths in it must have only plain names.
pub struct DraftFolder {
    path: Utf8PathBuf,
    target: Utf8PathBuf,
    /// Links are made last, so that nothing can be written through one.
    links: Vec<(PathBuf, PathBuf)>,
    /// The modes that would keep a folder from being filled, moved or deleted.
    closed_folders: Vec<(PathBuf, u32)>,
    _only_writer: Lock,
}

impl DraftFile {
    pub fn begin(target: &Utf8Path) -> Result<Self> {
        let target = camino::absolute_utf8(target)?;
        let folder = folder_of(&target);
        let file = tempfile::Builder::new()
            .prefix(".")
            .suffix(".partial")
            .tempfile_in(folder)
            .map_err(|error| io::Error::from(error.kind()))
            .with_context(|| format!("can't write in {folder}"))?;
        let path = file.path().to_owned().try_into()?;
        Ok(Self { file, path, target })
    }

    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// A file with no name, on the same disk. The system's own temporary folder may be in memory.
    pub fn scratch_file(&self) -> Result<File> {
        let folder = folder_of(&self.target);
        tempfile::tempfile_in(folder).with_context(|| format!("can't write in {folder}"))
    }

    /// Puts the file in place, durably, over whatever is there.
    pub fn publish(self) -> Result<()> {
        disk::sync(self.file(), &self.path)?;
        disk::rename_over(&self.path, &self.target)?;
        sync_name(&self.target)
    }
}

impl DraftFolder {
    /// Whether a folder is missing or empty, apart from a draft that was cut off.
    pub fn has_room(target: &Utf8Path) -> Result<bool> {
        let mut entries = match fs::read_dir(target) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
            listed => listed.with_context(|| format!("can't list {target}"))?,
        };
        Ok(entries.all(|entry| {
            entry.is_ok_and(|entry| {
                entry.file_name() == INNER_DRAFT || entry.file_name() == LOST_AND_FOUND
            })
        }))
    }

    /// `target` must be absolute. Its draft always has the same name, so that what a crash leaves
    /// is cleared the next time.
    pub fn begin(target: &Utf8Path) -> Result<Self> {
        // A folder that is there may be the top of another file system.
        let path = if target.exists() {
            target.join(INNER_DRAFT)
        } else {
            outer_draft(target)
        };
        let lock = Lock::attempt_folder(&path)?
            .with_context(|| format!("another process is filling {target}"))?;
        empty(&path).with_context(|| format!("can't empty {path}"))?;
        Ok(Self {
            path,
            target: target.into(),
            links: Vec::new(),
            closed_folders: Vec::new(),
            _only_writer: lock,
        })
    }

    pub fn add_folder(&mut self, path: &Path, mode: u32) -> Result<()> {
        if mode & OPEN_TO_OWNER != OPEN_TO_OWNER {
            self.closed_folders.push((path.into(), mode));
        }
        self.make(path, |place| {
            make_folders(place)?;
            fs::set_permissions(place, Permissions::from_mode(mode | OPEN_TO_OWNER))
        })
    }

    pub fn add_file(
        &mut self,
        path: &Path,
        content: &mut dyn Read,
        mode: u32,
        modified: SystemTime,
    ) -> Result<()> {
        self.make(path, |place| {
            remove_earlier(place)?;
            let mut file = File::create_new(place)?;
            file.set_permissions(Permissions::from_mode(mode))?;
            io::copy(content, &mut file)?;
            file.set_modified(modified)
        })
    }

    /// Only the folders above it are made now. So no link can take the place of one of those.
    pub fn add_link(&mut self, path: &Path, target: &Path) -> Result<()> {
        self.links.push((path.into(), target.into()));
        self.make(path, |_| Ok(()))
    }

    /// Makes the links. Nothing may be added after this.
    pub fn make_links(&mut self) -> Result<()> {
        for (path, target) in &self.links {
            self.make(path, |place| {
                remove_earlier(place)?;
                symlink(target, place)
            })?;
        }
        Ok(())
    }

    /// Puts the folder in place, durably, with one rename. A target that can't be replaced, such as
    /// a mount point, is filled instead, and gets the names in `last` last.
    pub fn publish(mut self, last: &[&str]) -> Result<()> {
        let path = &self.path;
        disk::take(Step::SyncFolder { path }, || sync_file_system(path))?;
        if self.is_inside_target() {
            self.try_to_move_outside();
        }
        if self.is_inside_target() {
            self.fill_target(last)?;
        } else {
            disk::rename_over(&self.path, &self.target)?;
            sync_name(&self.target)?;
        }
        // The deepest come first, while the way to them is open.
        self.closed_folders.sort();
        for (path, mode) in self.closed_folders.iter().rev() {
            let place = self.target.as_std_path().join(path);
            fs::set_permissions(&place, Permissions::from_mode(*mode))
                .with_context(|| format!("can't set the mode of {}", place.display()))?;
        }
        Ok(())
    }

    fn make(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let place = self.path.as_std_path().join(path);
        let shown = self.target.join(path.to_string_lossy().as_ref());
        disk::take(Step::Create { path: &shown }, || {
            if let Some(above) = place.parent() {
                make_folders(above)?;
            }
            make(&place)
        })
    }

    fn is_inside_target(&self) -> bool {
        self.path.starts_with(&self.target)
    }

    /// A shell that stands in the target would be left in a deleted folder, so that one is filled.
    fn try_to_move_outside(&mut self) {
        let is_current = std::env::current_dir().is_ok_and(|here| here == self.target);
        if is_current || self.target.join(LOST_AND_FOUND).exists() {
            return;
        }
        let outside = outer_draft(&self.target);
        if disk::rename_new(self.path.as_std_path(), &outside).is_ok() {
            self.path = outside;
        }
    }

    fn fill_target(&self, last: &[&str]) -> Result<()> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            names.push(entry?.file_name());
        }
        names.retain(|name| name != LOST_AND_FOUND && name != INNER_DRAFT);
        names.sort_by_key(|name| last.iter().position(|late| name.eq_ignore_ascii_case(late)));
        for name in names {
            let from = self.path.as_std_path().join(&name);
            let to = self.target.as_std_path().join(&name);
            let step = Step::Rename {
                from: &from.to_string_lossy(),
                path: &self.target,
            };
            disk::take(step, || fs::rename(&from, to))?;
        }
        disk::sync_folder(&self.target)
    }
}

impl Drop for DraftFolder {
    fn drop(&mut self) {
        // If this fails, the next draft clears it.
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn outer_draft(target: &Utf8Path) -> Utf8PathBuf {
    let name = target.file_name().unwrap_or_default();
    folder_of(target).join(format!(".{name}{INNER_DRAFT}"))
}

fn make_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(OPEN_TO_OWNER)
        .create(path)
}

/// A name that was replaced while its folder was being listed can come twice, and the later counts.
/// A folder is never removed, since a link could then take its place.
fn remove_earlier(place: &Path) -> io::Result<()> {
    match place.symlink_metadata() {
        Ok(earlier) if !earlier.is_dir() => fs::remove_file(place),
        Ok(_) | Err(_) => Ok(()),
    }
}

/// Clears a draft, and closes it to other users. A link in its place is refused.
fn empty(folder: &Utf8Path) -> io::Result<()> {
    if folder.is_symlink() {
        return Err(ErrorKind::NotADirectory.into());
    }
    fs::set_permissions(folder, Permissions::from_mode(OPEN_TO_OWNER))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// One sync for all files, since a sync for each would take minutes.
fn sync_file_system(folder: &Utf8Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&folder)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    folder.sync_all()
}
