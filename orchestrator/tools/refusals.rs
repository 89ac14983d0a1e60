//! Naming what the sandbox has refused a command. A program only sees that a file is missing or
//! that a host doesn't answer, and a model that believes it looks for the wrong remedy.

use std::collections::BTreeSet;

use super::Context;
use super::bounds::{self, Access};
use super::errand::Command;
use crate::fetch::Proxy;
use crate::model::Outcome;
use crate::sandbox::{Confinement, Sandbox, Sockets};

const MOST_PATHS: usize = 5;
/// Only so many lines that sound like a refusal are looked at.
const MOST_LINES: usize = 50;

// The words in which programs complain, in lower case.
const NOT_THERE: [&str; 4] = ["no such file", "does not exist", "not found", "nonexistent"];
const NOT_ALLOWED: [&str; 3] = [
    "permission denied",
    "read-only file system",
    "not permitted",
];
const NOT_REACHED: [&str; 10] = [
    "no matching distribution",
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

/// Sentences for the model, to follow the command's output.
pub fn notes(context: &Context<'_>, command: &Command, outcome: &Outcome) -> Vec<String> {
    let Some(confinement) = &command.launch.confinement else {
        return Vec::new();
    };
    let command_line = command.launch.words.last().map_or("", String::as_str);
    let proxy = command.proxy.as_ref();
    let mut notes = Vec::from_iter(proxy.map(Proxy::failures).unwrap_or_default());
    if notes.is_empty() && !proxy.is_some_and(Proxy::has_connected) {
        notes.extend(refused_network(confinement, command_line, outcome));
    }
    let paths = refused_paths(context, confinement, command_line, &outcome.text);
    notes.extend(paths.into_iter().take(MOST_PATHS));
    notes
}

fn refused_network(
    confinement: &Confinement,
    command_line: &str,
    outcome: &Outcome,
) -> Option<String> {
    // A program that is told to be quiet fails without a word.
    let has_failed_with_a_url = outcome.is_error && command_line.contains("://");
    if !has_failed_with_a_url && !sounds_like(&outcome.text, &NOT_REACHED) {
        return None;
    }
    let refused = match confinement.network {
        Sockets::Nowhere => "this command the network",
        Sockets::Listed { .. } => {
            "DNS, UDP, and any connection but to a listed address or through $https_proxy"
        }
        Sockets::Anywhere => return None,
    };
    Some(format!(
        "The sandbox refuses {refused}. `ask_access` can ask for hosts."
    ))
}

fn refused_paths(
    context: &Context<'_>,
    confinement: &Confinement,
    command_line: &str,
    output: &str,
) -> BTreeSet<String> {
    let is_complaint =
        |line: &&str| sounds_like(line, &NOT_THERE) || sounds_like(line, &NOT_ALLOWED);
    let mut refused = BTreeSet::new();
    for complaint in output.lines().filter(is_complaint).take(MOST_LINES) {
        let was_denied = sounds_like(complaint, &NOT_ALLOWED);
        for typed in paths_in(complaint) {
            refused.extend(refusal(context, confinement, typed, was_denied));
        }
    }
    // `rm -f` and its like say nothing of a file that they can't see.
    if refused.is_empty() {
        for typed in paths_in(command_line).take(MOST_LINES) {
            refused.extend(refusal(context, confinement, typed, false));
        }
    }
    refused
}

fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’“”:,();<>|&".contains(c));
    words.filter(|word| word.starts_with('/') && !word.starts_with("//") || word.starts_with("../"))
}

/// The note for one path, if the sandbox kept the command from it. `was_denied` says that the
/// command complained of a lack of permission, and not of a missing file.
fn refusal(
    context: &Context<'_>,
    confinement: &Confinement,
    typed: &str,
    was_denied: bool,
) -> Option<String> {
    let Context { team, agent, .. } = context;
    let path = bounds::real_path(team, agent, Access::Read, typed).ok()?;
    // A command has its own devices and processes.
    if bounds::is_kernels(&path) {
        return None;
    }
    let around: Vec<_> = confinement
        .places
        .iter()
        .filter(|place| path.starts_with(&place.real))
        .collect();
    // A folder above a place, such as `/`, can be passed through.
    let is_on_the_way = confinement
        .places
        .iter()
        .any(|place| place.real.starts_with(&path));
    if around.is_empty() && is_on_the_way && !was_denied {
        return None;
    }
    let has_own_tmp = matches!(confinement.sandbox, Sandbox::Bubblewrap(_));
    if around.is_empty() && has_own_tmp && path.starts_with("/tmp") && !path.exists() {
        return Some(
            "This command has a /tmp of its own, which is emptied when it ends. Keep files in \
             work/."
                .into(),
        );
    }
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
