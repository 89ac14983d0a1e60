//! The system calls that change the disk, one to a function.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

#[cfg(debug_assertions)]
use super::faults;
use super::step::Step;

/// The folder that [`never_make`] was given.
static NEVER_MADE: OnceLock<Utf8PathBuf> = OnceLock::new();

/// Every change passes here, so that tests can kill the process or fill the disk at each one.
pub fn take<T>(step: Step<'_>, call: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(debug_assertions)]
    let call = || faults::around(&step, call);
    call().with_context(|| step.failure())
}

/// Keeps this process from making the home anew at its old path, should it be moved.
pub fn never_make(root: &Utf8Path) {
    NEVER_MADE.get_or_init(|| root.to_owned());
}

/// Makes a folder and any that are missing above it, durably.
pub fn make_folder(path: &Utf8Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if NEVER_MADE.get().is_some_and(|root| root == path) {
        bail!("the home {path} has been moved or deleted. Start again where it is now");
    }
    let Some(parent) = path.parent() else {
        return Ok(());
    };
    let parent = if parent.as_str().is_empty() {
        Utf8Path::new(".")
    } else {
        parent
    };
    make_folder(parent)?;
    let made = take(Step::MakeFolder { path }, || fs::create_dir(path));
    // Another process may have made it meanwhile, which is as good.
    if made.is_err() && !path.is_dir() {
        return made;
    }
    sync_folder(parent)
}

/// Makes a new, empty file. A leftover of that name goes first, so that no link is followed.
pub fn create(path: &Utf8Path) -> Result<File> {
    remove(path)?;
    take(Step::Create { path }, || File::create_new(path))
}

/// Makes a new, empty file that no other user can open.
pub fn create_private(path: &Utf8Path) -> Result<File> {
    take(Step::Create { path }, || {
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
    })
}

/// Opens a file for reading and appending, and makes it if it is missing.
pub fn open_log(path: &Utf8Path) -> Result<File> {
    let open = |create| {
        File::options()
            .read(true)
            .append(true)
            .create(create)
            .open(path)
    };
    match open(false) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_folder(folder_of(path))?;
            take(Step::Create { path }, || open(true))
        }
        opened => opened.with_context(|| format!("can't open {path}")),
    }
}

pub fn write(mut file: &File, path: &Utf8Path, content: &[u8]) -> Result<()> {
    let bytes = content.len();
    take(Step::Write { path, bytes }, || file.write_all(content))
}

pub fn truncate(file: &File, path: &Utf8Path, length: u64) -> Result<()> {
    take(Step::Truncate { path, length }, || file.set_len(length))
}

pub fn sync(file: &File, path: &Utf8Path) -> Result<()> {
    take(Step::Sync { path }, || file.sync_data())
}

pub fn sync_folder(path: &Utf8Path) -> Result<()> {
    take(Step::SyncFolder { path }, || File::open(path)?.sync_all())
}

/// Makes it durable that a file is, or is no longer, under this name.
pub fn sync_name(path: &Utf8Path) -> Result<()> {
    sync_folder(folder_of(path))
}

/// Renames, and replaces whatever has the new name.
pub fn rename_over(from: &Utf8Path, path: &Utf8Path) -> Result<()> {
    let from = from.as_str();
    take(Step::Rename { from, path }, || fs::rename(from, path))
}

/// Renames, unless something has the new name.
pub fn rename_new(from: &Path, path: &Utf8Path) -> Result<()> {
    let step = Step::Rename {
        from: &from.to_string_lossy(),
        path,
    };
    take(step, || {
        match renameat_with(CWD, from, CWD, path.as_std_path(), RenameFlags::NOREPLACE) {
            // NFS lacks the flag. Names in a mailbox hold an id, so looking first is enough there.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match path.symlink_metadata() {
                Ok(_) => Err(ErrorKind::AlreadyExists.into()),
                Err(_) => fs::rename(from, path),
            },
            renamed => Ok(renamed?),
        }
    })
}

/// Removes a file if it is there, without syncing.
pub fn remove(path: &Utf8Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    take(Step::Remove { path }, || match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

/// A folder that holds anything stays.
pub fn remove_empty_folder(path: &Utf8Path) {
    let _ = fs::remove_dir(path);
}

/// Whether a path leads to this open file.
pub fn is_named(file: &File, path: &Utf8Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => (open.dev(), open.ino()) == (named.dev(), named.ino()),
        _ => false,
    }
}

pub fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}
