//! `import openclaw`: the report, in words.

use anyhow::Result;
use camino::Utf8Path;

use super::Exit;
use super::args::Import;
use super::out::{Out, section};
use crate::home::{Home, KEYS, SETTINGS};
use crate::import::{self, ImportReport};
use crate::text::count;

pub fn run(given_home: Option<&Utf8Path>, command: Import, out: Out) -> Result<Exit> {
    let Import::Openclaw { dir, dry_run } = command;
    // A home that is named need not exist yet.
    let home = match given_home {
        Some(folder) => Home::planned(folder)?,
        None => Home::find(None)?,
    };
    let report = import::openclaw(&dir, &home, dry_run)?;
    out.report(&report, render)?;
    Ok(Exit::Success)
}

fn render(report: &ImportReport) -> String {
    headline(report)
        + &section("What came", &report.came)
        + &section("What works differently", &report.changed)
        + &section("What could not come", &report.left)
        + &section(
            "Instructions that mention OpenClaw's paths or tools",
            &report.mentions,
        )
        + &section("Next", next_steps(report))
}

fn headline(report: &ImportReport) -> String {
    let home = &report.home;
    let files = count(report.written.len(), "file");
    if report.written.is_empty() {
        format!("Nothing is new for {home}.")
    } else if report.dry_run {
        format!("This is a dry run. It would write {files} in {home}.")
    } else {
        format!("Wrote {files} in {home}.")
    }
}

fn next_steps(report: &ImportReport) -> Vec<String> {
    let mut steps = Vec::new();
    if let Some(file) = &report.to_merge {
        steps.push(format!(
            "Merge {file} into {SETTINGS}: until then the imported models, jobs and rules don't \
             apply."
        ));
    }
    for agent in &report.paused {
        steps.push(format!(
            "Then run `orchestrator resume {agent}`, who is paused since it has tools to do \
             without."
        ));
    }
    if !report.variables.is_empty() {
        let variables = report.variables.join(", ");
        steps.push(format!(
            "No key was copied. Export these, or put them in {KEYS}: {variables}"
        ));
    }
    steps.push("Stop OpenClaw's gateway, or jobs will run twice.".into());
    steps.push("Run `orchestrator doctor`, and then `orchestrator tick --all`.".into());
    steps
}
