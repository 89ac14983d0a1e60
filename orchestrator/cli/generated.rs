//! `completions` and `man`: what is generated from the definition of the command line.

use anyhow::{Context, Result};
use camino::Utf8Path;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::Exit;
use super::args::Cli;
use super::out::{self, Out};
use crate::store;

pub fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "orchestrator", &mut script);
    out::print(&String::from_utf8_lossy(&script));
    Ok(Exit::Success)
}

pub fn manual_pages(folder: &Utf8Path, out: Out) -> Result<Exit> {
    store::make_folder(folder)?;
    clap_mangen::generate_to(Cli::command(), folder).with_context(|| {
        format!("can't write the manual pages to {folder}. Name another folder")
    })?;
    out.report(&json!({"folder": folder}), |_| {
        format!("Wrote the manual pages to {folder}.")
    })?;
    Ok(Exit::Success)
}
