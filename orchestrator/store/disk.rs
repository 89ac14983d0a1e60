//! The system calls that change the disk, one to a function.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use anyhow::{Context, Result};
use camino::Utf8Path;
use rustix::fs::{CWD, Mode, RenameFlags, mkdirat, renameat, renameat_with};
use rustix::io::Errno;

#[derive(Debug, serde::Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step<'a> {
    MakeFolder { path: &'a Utf8Path },
    Create { path: &'a Utf8Path },
    Write { path: &'a Utf8Path, bytes: usize },
    Truncate { path: &'a Utf8Path, length: u64 },
    Sync { path: &'a Utf8Path },
    SyncFolder { path: &'a Utf8Path },
    Rename { from: &'a str, path: &'a Utf8Path },
    Remove { path: &'a Utf8Path },
}

/// Every change passes here, so that tests can kill the process or fill the disk at each one.
fn take<T>(step: Step<'_>, call: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(debug_assertions)]
    let call = || super::faults::around(&step, call);
    call().with_context(|| match step {
        Step::MakeFolder { path } => format!("can't make the folder {path}"),
        Step::Create { path } | Step::Write { path, .. } | Step::Truncate { path, .. } => {
            format!("can't write {path}")
        }
        Step::Sync { path } | Step::SyncFolder { path } => format!("can't sync {path}"),
        Step::Rename { from, path } => format!("can't move {from} to {path}"),
        Step::Remove { path } => format!("can't remove {path}"),
    })
}

/// Makes a folder and any that are missing above it, durably.
pub fn make_folder(path: &Utf8Path) -> Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else {
        return Ok(());
    };
    let parent = if parent.as_str().is_empty() {
        Utf8Path::new(".")
    } else {
        parent
    };
    make_folder(parent)?;
    match take(Step::MakeFolder { path }, || fs::create_dir(path)) {
        Err(error) if !path.is_dir() => Err(error),
        _ => sync_folder(parent),
    }
}

/// Makes one folder, durably, in the one that is open.
pub fn make_folder_in(above: &OwnedFd, path: &Utf8Path) -> Result<()> {
    take(Step::MakeFolder { path }, || {
        match mkdirat(
            above,
            path.file_name().unwrap_or_default(),
            Mode::from_raw_mode(0o777),
        ) {
            Err(Errno::EXIST) => Ok(()),
            made => Ok(made?),
        }
    })?;
    sync_folder(super::folder_of(path))
}

/// Renames within one folder, which is reached through no link.
pub fn rename_exact(from: &Utf8Path, path: &Utf8Path) -> Result<()> {
    take(
        Step::Rename {
            from: from.as_str(),
            path,
        },
        || {
            let folder = super::exact::folder(super::folder_of(path))?;
            Ok(renameat(
                &folder,
                from.file_name().unwrap_or_default(),
                &folder,
                path.file_name().unwrap_or_default(),
            )?)
        },
    )
}

/// Makes a new, empty file. A leftover of that name goes first, so that no link is followed.
pub fn create(path: &Utf8Path) -> Result<File> {
    remove(path)?;
    take(Step::Create { path }, || File::create_new(path))
}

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
            make_folder(super::folder_of(path))?;
            take(Step::Create { path }, || open(true))
        }
        opened => opened.with_context(|| format!("can't open {path}")),
    }
}

pub fn write(mut file: &File, path: &Utf8Path, content: &[u8]) -> Result<()> {
    take(
        Step::Write {
            path,
            bytes: content.len(),
        },
        || file.write_all(content),
    )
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

pub fn rename_over(from: &Utf8Path, path: &Utf8Path) -> Result<()> {
    take(
        Step::Rename {
            from: from.as_str(),
            path,
        },
        || fs::rename(from, path),
    )
}

pub fn rename_new(from: &Path, path: &Utf8Path) -> Result<()> {
    take(
        Step::Rename {
            from: &from.to_string_lossy(),
            path,
        },
        || {
            match renameat_with(CWD, from, CWD, path.as_std_path(), RenameFlags::NOREPLACE) {
                // NFS lacks the flag. Names in a mailbox hold an id, so looking first is enough
                // there.
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match path.symlink_metadata() {
                    Ok(_) => Err(ErrorKind::AlreadyExists.into()),
                    Err(_) => fs::rename(from, path),
                },
                renamed => Ok(renamed?),
            }
        },
    )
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

pub fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}
