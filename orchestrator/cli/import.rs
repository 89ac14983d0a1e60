//! `import openclaw`: the report, in words.

use anyhow::Result;
use camino::Utf8Path;

use super::Went;
use super::args::Import;
use super::out::{Out, section};
use crate::home::{Home, KEYS, SETTINGS};
use crate::import;
use crate::text::count;

pub fn run(
    given: Option<&Utf8Path>,
    Import::Openclaw { dir, dry_run }: Import,
    out: Out,
) -> Result<Went> {
    let home = given.map_or_else(|| Home::find(None), Home::planned)?;
    out.report(&import::openclaw(&dir, &home, dry_run)?, |report| {
        let headline = match (report.written.len(), dry_run) {
            (0, _) => format!("Nothing is new for {}.", report.home),
            (files, true) => format!(
                "This is a dry run. It would write {} in {}.",
                count(files, "file"),
                report.home
            ),
            (files, false) => format!("Wrote {} in {}.", count(files, "file"), report.home),
        };
        let keys = format!(
            "No key was copied. Export these, or put them in {KEYS}: {}",
            report.variables.join(", ")
        );
        let next = [
            "Stop OpenClaw's gateway, or jobs will run twice.",
            "Run `orchestrator doctor`, and then `orchestrator tick --all`.",
        ];
        let merge = report.to_merge.as_ref().map(|file| {
            format!(
                "Merge {file} into {SETTINGS}: until then the imported models, jobs and rules \
                 don't apply."
            )
        });
        let resume = report.paused.iter().map(|agent| {
            format!(
                "Then run `orchestrator resume {agent}`, who is paused since it has tools to do \
                 without."
            )
        });
        let steps = merge
            .into_iter()
            .chain(resume)
            .chain((!report.variables.is_empty()).then_some(keys));
        headline
            + &section("What came", &report.came)
            + &section("What works differently", &report.changed)
            + &section("What could not come", &report.left)
            + &section(
                "Instructions that mention OpenClaw's paths or tools",
                &report.mentions,
            )
            + &section("Next", steps.chain(next.map(String::from)))
    })?;
    Ok(Went::Fine)
}
