//! Asking git about a repository of the owner's own.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

/// What a git command that changes nothing prints about one file, if it succeeds.
pub fn about_file(command: &[&str], file: &Path) -> Option<Vec<u8>> {
    let output = Command::new("git")
        .current_dir(file.parent()?)
        .args(["--literal-pathspecs", "-c", "core.fsmonitor=false"])
        .args(command)
        .args([OsStr::new("--"), file.file_name()?])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then_some(output.stdout)
}
