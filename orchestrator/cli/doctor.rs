//! `doctor`: the problems first, and little else unless it is asked for.

use anyhow::Result;

use super::Exit;
use super::args::Doctor;
use super::out::Out;
use crate::doctor::{self, Diagnosis, Tried};
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::team::Team;
use crate::text;

const MORE: &str = "`orchestrator doctor --all` says more";

pub fn run(team: Result<Team>, asked: &Doctor, out: Out) -> Result<Exit> {
    let is_misuse = team.as_ref().is_err_and(|error| error.is::<Misuse>());
    let tried = match &team {
        Ok(team) if asked.live => try_models(team, out)?,
        _ => Vec::new(),
    };
    let diagnosis = Diagnosis::of(team, &tried);
    out.report(&diagnosis, |diagnosis| in_words(diagnosis, asked))?;
    if is_misuse {
        return Ok(Exit::Misuse);
    }
    Ok(Exit::success_if(diagnosis.problems.is_empty()))
}

pub fn try_models(team: &Team, out: Out) -> Result<Vec<Tried>> {
    if out.is_for_a_person() {
        out.aside("Trying each model with one tiny call. A local one may have to load first.");
    }
    doctor::try_models(team, &Stop::on_signals()?)
}

pub fn in_words(diagnosis: &Diagnosis, asked: &Doctor) -> String {
    let mut lines = Vec::new();
    for check in diagnosis.checks.iter().filter(|check| !check.has_passed()) {
        lines.push(format!("✗ {}", check.name));
        let problems = check.findings.problems.iter();
        lines.extend(problems.map(|problem| format!("    {problem}")));
    }
    lines.push(match diagnosis.problems.len() {
        0 => "No problems.".into(),
        problems => format!("{} to mend.", text::count(problems, "problem")),
    });

    lines.push(String::new());
    for check in &diagnosis.checks {
        if asked.all {
            let mark = if check.has_passed() { '✓' } else { '✗' };
            lines.push(format!("{mark} {}", check.name));
        }
        let indent = if asked.all { "    " } else { "· " };
        let notes = check.findings.notes.iter();
        let shown = notes.filter(|note| asked.all || !note.is_detail);
        lines.extend(shown.map(|note| format!("{indent}{}", note.text)));
    }
    match (asked.all, asked.live) {
        (false, false) => lines.push(format!("{MORE}, and `--live` tries each model.")),
        (false, true) => lines.push(format!("{MORE}.")),
        (true, _) => {}
    }
    lines.join("\n").trim_end().to_owned()
}
