//! Running this same program as a helper, for work that may crash or swell.

use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::process::this_program;

/// Returns the helper's output, which it must write only once it has read all of its input. It gets no
/// secret, and is killed if this is dropped.
pub async fn ask_helper(arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut child = Command::new(this_program()?)
        .args(arguments)
        .env_clear()
        // The owner's own fonts are there.
        .envs(std::env::var_os("HOME").map(|folder| ("HOME", folder)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("can't start a helper process")?;
    if let Some(mut pipe) = child.stdin.take() {
        // If it has died already, the lack of output tells.
        let _ = pipe.write_all(input).await;
    }
    Ok(child.wait_with_output().await?.stdout)
}
