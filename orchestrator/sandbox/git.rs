//! Asking git about a repository of the owner's own.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What a git command that changes nothing prints about one file, if it succeeds.
pub fn about_file(command: &[&str], file: &Path) -> Option<Vec<u8>> {
    let path = [OsStr::new("--"), file.file_name()?];
    output_of(git_in(file.parent()?).args(command).args(path))
}

/// The file that git keeps while it changes the working tree that this file is in.
pub fn index_lock(file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?;
    let line = output_of(git_in(folder).args(["rev-parse", "--git-path", "index.lock"]))?;
    Some(folder.join(OsStr::from_bytes(line.trim_ascii_end())))
}

fn git_in(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder)
        .args(["--literal-pathspecs", "-c", "core.fsmonitor=false"])
        .stdin(Stdio::null());
    git
}

fn output_of(git: &mut Command) -> Option<Vec<u8>> {
    let output = git.output().ok()?;
    output.status.success().then_some(output.stdout)
}
