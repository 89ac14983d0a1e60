//! Naming what the sandbox has refused a command. A program only sees that a file is missing or that
//! a host doesn't answer, and a model that believes it looks for the wrong remedy.

use std::collections::BTreeSet;

use super::Context;
use super::bounds::{self, Access};
use super::errand::Command;
use crate::model::Outcome;
use crate::sandbox::{Confinement, Sockets};

const MOST_PATHS: usize = 5;
/// Only so many lines that sound like a refusal are looked at.
const MOST_LINES: usize = 50;

/// How programs put it, in lower case.
const NOT_THERE: [&str; 4] = ["no such file", "does not exist", "not found", "nonexistent"];
const NOT_ALLOWED: [&str; 3] = [
    "permission denied",
    "read-only file system",
    "not permitted",
];
const NOT_REACHED: [&str; 9] = [
    "resolve host",
    "name resolution",
    "not known",
    "network is unreachable",
    "connection refused",
    "failed to connect",
    "couldn't connect",
    "new connection",
    "getaddrinfo",
];
/// A command has its own.
const PRIVATE_FOLDERS: [&str; 3] = ["/proc", "/dev", "/sys"];

/// Sentences for the model, to follow the command's output.
pub fn notes(context: &Context<'_>, command: &Command, outcome: &Outcome) -> Vec<String> {
    let Some(cell) = &command.launch.cell else {
        return Vec::new();
    };
    let mut notes: Vec<_> = command
        .proxy
        .iter()
        .flat_map(|proxy| proxy.failures())
        .collect();
    if notes.is_empty() && sounds_like(&outcome.text, &NOT_REACHED) {
        notes.extend(match cell.network {
            Sockets::Nowhere => Some("The sandbox refuses this command the network. `ask_access` can ask for hosts.".into()),
            Sockets::Listed { .. } => Some(
                "The sandbox refuses DNS, UDP, and any connection but to a listed address or through \
                 $https_proxy. `ask_access` can ask for hosts."
                    .into(),
            ),
            Sockets::Anywhere => None,
        });
    }
    let lines = outcome.text.lines();
    let lines =
        lines.filter(|line| sounds_like(line, &NOT_THERE) || sounds_like(line, &NOT_ALLOWED));
    let paths: BTreeSet<_> = lines
        .take(MOST_LINES)
        .flat_map(|line| refused_in(context, cell, line))
        .collect();
    notes.extend(paths.into_iter().take(MOST_PATHS));
    notes
}

fn refused_in(context: &Context<'_>, cell: &Confinement, line: &str) -> Vec<String> {
    let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’“”:,()".contains(c));
    let paths = words
        .filter(|word| word.starts_with('/') && !word.starts_with("//") || word.starts_with("../"));
    paths
        .filter_map(|typed| refusal(context, cell, typed, sounds_like(line, &NOT_ALLOWED)))
        .collect()
}

fn refusal(
    context: &Context<'_>,
    cell: &Confinement,
    typed: &str,
    was_denied: bool,
) -> Option<String> {
    let Context { team, agent, .. } = context;
    let path = bounds::real_path(team, agent, Access::Read, typed).ok()?;
    if PRIVATE_FOLDERS.iter().any(|top| path.starts_with(top)) {
        return None;
    }
    let around: Vec<_> = cell
        .places
        .iter()
        .filter(|place| path.starts_with(&place.real))
        .collect();
    let (verb, access) = if around.is_empty() {
        // What is missing outside the sandbox too was not refused.
        (path.exists() || was_denied).then_some(("use", Access::Read))?
    } else {
        // A shell starts its complaints with its own path.
        let is_program = typed.contains("/bin/");
        let is_read_only = around.iter().all(|place| !place.is_writable);
        (was_denied && is_read_only && !is_program).then_some(("write", Access::Write))?
    };
    let remedy = if bounds::could_be_granted(team, agent, access, &path) {
        "`ask_access` can ask for it"
    } else {
        "No grant can change that"
    };
    Some(format!(
        "Refused: the sandbox doesn't let you {verb} {typed}. {remedy}."
    ))
}

fn sounds_like(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}
