//! Which sandbox is in force and, if there is none, what that stops and how to get one.

use rustix::process::geteuid;

use super::Findings;
use crate::config::SandboxChoice;
use crate::sandbox::{self, Quotas, Sandbox};
use crate::skills;
use crate::team::{Runner, Team};

pub fn findings(team: &Team) -> Findings {
    let mut found = Findings::default();
    match Sandbox::choose(team.settings.sandbox) {
        Ok(sandbox) => describe(&sandbox, &mut found),
        Err(cause) => report_lack(team, &cause, &mut found),
    }
    found.detail(format!("each command may have {}", Quotas::of(team)));
    if geteuid().is_root() {
        found.note(
            "this is root, so a command can read whatever root owns among the system's programs. \
             Prefer a user of its own",
        );
    }
    found
}

fn describe(sandbox: &Sandbox, found: &mut Findings) {
    found.note(format!("commands run in {sandbox}"));
    if let Some(cost) = sandbox.cost_of_old_kernel() {
        found.detail(cost);
    }
    found.detail("it can't stop one from:");
    for gap in sandbox.gaps() {
        found.detail(format!("- {gap}"));
    }
}

/// The lack is a problem if something can't run, or if the settings name a sandbox.
fn report_lack(team: &Team, cause: &str, found: &mut Findings) {
    let choice = team.settings.sandbox;
    let lack = format!("there is no sandbox: {cause}");
    let asking = "every command asks, and one that you approve has all your rights";
    let remedy = sandbox::remedy(choice, cause).join("\n    ");
    let stopped = dependents(team).join(", ");
    if !stopped.is_empty() {
        found.problem(format!(
            "{lack}. So these can't run: {stopped}.\n    {remedy}"
        ));
        found.note(format!("with no sandbox, {asking}"));
        return;
    }
    match choice {
        SandboxChoice::Bubblewrap | SandboxChoice::Landlock => {
            found.problem(format!("{lack}. So {asking}.\n    {remedy}"));
        }
        SandboxChoice::Auto => found.note(format!("{lack}. So {asking}.\n    {remedy}")),
        SandboxChoice::None => found.note(format!("{lack}. So {asking}")),
    }
}

/// What is set up and runs only in a sandbox. A command is not among these, since it can ask instead.
fn dependents(team: &Team) -> Vec<String> {
    let mut dependents = Vec::new();
    for skill in &team.skills().all {
        if skill.permissions.probe.is_some() && skills::users(team, skill).is_ok() {
            dependents.push(format!("the probe of `{}`", skill.name));
        }
    }
    for persona in team.personas().usable() {
        if persona.runner == Runner::ClaudeCode {
            dependents.push(format!("Claude Code in {}", persona.path));
        }
    }
    dependents
}
