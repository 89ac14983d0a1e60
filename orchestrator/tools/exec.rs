//! `exec`: a shell command, in a sandbox.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::errand::Command;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Errand, Error, arguments, bounds, confinement};
use crate::config::Network;
use crate::fetch::Proxy;
use crate::home::{CARGO_HOME, WORK};
use crate::sandbox::{self, Confinement, Input, Launch, Quotas, Sandbox, system};
use crate::store;
use crate::team::{Agent, Team};
use crate::text::Subject;

/// The kernel takes at most 128 KiB in one argument.
const LONGEST_COMMAND: usize = 100_000;

pub const NAME: &str = "exec";
const DESCRIPTION: &str = "Run a command with sh, in your folder. Nothing that it starts outlives \
                           it, nor does its $TMPDIR.";
/// How the description names what a command can write. A persona's has other words in their place.
pub const WRITABLE: &str = "work/, $TMPDIR and your grants";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details,
        asks,
        asks_when_marked: |context, _| Ok(network(context).is_whole()),
        subject: |_, written| Ok(Some(Subject::Command(Arguments::read(written)?.command))),
        nature: |_| Nature::Acts(Realm::Files),
        show: Some(show),
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    #[serde(alias = "timeoutSeconds")]
    #[schemars(description = "Fewer seconds")]
    timeout: Option<u64>,
}

impl Arguments {
    fn read(written: &Value) -> Result<Self, Error> {
        let arguments: Self = arguments::parse(written)?;
        let command = &arguments.command;
        if command.trim().is_empty() || command.len() > LONGEST_COMMAND || command.contains('\0') {
            return Err(
                "A command needs some text: at most 100,000 bytes, and no zero byte.".into(),
            );
        }
        Ok(arguments)
    }
}

fn details(team: &Team, agent: &Agent) -> String {
    let rules = team.settings.rules(&agent.name);
    let mut details = format!(
        " It can read what you can, and write only {WRITABLE}. It has {}, and is stopped after {} \
         seconds.",
        team.grants(agent).network,
        team.settings.limits.command_time.as_secs()
    );
    if !rules.env.is_empty() {
        details += &format!(" It gets ${}.", rules.env.join(", $"));
    }
    details
}

fn network(context: &Context<'_>) -> Network {
    context.team.grants(context.agent).network
}

/// The inner result is the sandbox, or why there is none.
fn sandbox(context: &Context<'_>) -> Result<Result<Sandbox, String>, Error> {
    Sandbox::choose_unless_stopped(context.team.settings.sandbox, context.stop)
        .map_err(|stopped| Error::Machine(stopped.into()))
}

/// With no sandbox, every command asks.
fn asks(context: &Context<'_>, written: &Value) -> Result<bool, Error> {
    // The owner is not asked about a command that could never run.
    Arguments::read(written)?;
    Ok(sandbox(context)?.is_err())
}

fn show(context: &Context<'_>, written: &Value) -> Result<String, Error> {
    let place = match sandbox(context)? {
        Ok(_) if network(context).is_none() => "in the sandbox".into(),
        Ok(_) => format!("in the sandbox, with {}", network(context)),
        Err(_) => "WITH NO SANDBOX, so with all your own rights".into(),
    };
    Ok(format!(
        "run a command {place}\n{}",
        Arguments::read(written)?.command
    ))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { command, timeout } = Arguments::read(written)?;
    let Context { team, agent, .. } = context;
    let folder = make_folders(agent)?;
    let (confinement, proxy) = confine(context)?;
    let has_network = confinement.is_none() || !network(context).is_none();
    let mut env = environment(team, agent);
    env.extend(toolchain_variables(agent, &folder));
    env.extend(proxy.iter().flat_map(Proxy::variables));
    let longest = team.settings.limits.command_time;
    let limit = match timeout {
        None | Some(0) => longest,
        Some(seconds) => Duration::from_secs(seconds).min(longest),
    };
    let launch = Launch {
        words: sandbox::shell(&command),
        folder: agent.workplace.clone().unwrap_or(folder),
        env,
        has_scratch: true,
        confinement,
        quotas: Some(Quotas::of(team)),
        input: Input::None,
    };
    Ok(Action::Perform(Errand::Command(Box::new(Command {
        launch,
        limit,
        proxy,
        outside: has_network.then(|| format!("a command that had the network: {command}")),
    }))))
}

/// Makes the folders that a command may write, since the sandbox can open only what is there.
/// Returns the real path of the agent's own folder.
fn make_folders(agent: &Agent) -> Result<Utf8PathBuf, Error> {
    store::make_folder(&agent.file(WORK))?;
    let folder = bounds::real(&agent.folder).ok_or("Your folder has gone.")?;
    if let Some(workplace) = &agent.workplace {
        let work = folder.join(WORK).canonicalize_utf8();
        let cargo_home = work.map_err(anyhow::Error::from)?.join(CARGO_HOME);
        for place in [workplace, &cargo_home] {
            store::make_folder_exact(place)
                .map_err(|cause| format!("Your folder can't be used: {cause:#}."))?;
        }
    }
    Ok(folder)
}

/// The command's confinement, and its proxy if it needs one. On a machine with no sandbox, a
/// command that the owner has approved has neither.
fn confine(context: &Context<'_>) -> Result<(Option<Confinement>, Option<Proxy>), Error> {
    let Context { team, agent, .. } = context;
    let sandbox = match sandbox(context)? {
        Ok(sandbox) => sandbox,
        Err(_) if context.is_approved() => return Ok((None, None)),
        Err(cause) => return Err(format!("There is no sandbox: {cause}.").into()),
    };
    let (mut confinement, proxy) = confinement::of(team, agent, sandbox, context.stop)?;
    if context.mark_against_prompts().is_some() {
        for place in &mut confinement.places {
            place.is_writable &= !bounds::is_in_prompts(team, &place.real);
        }
    }
    Ok((Some(confinement), proxy))
}

/// The basic variables, and those that the agent is granted.
pub fn environment(team: &Team, agent: &Agent) -> Vec<(String, String)> {
    let settings = &team.settings;
    let mut env = system::environment();
    env.push(("TZ".into(), settings.timezone.name().into()));
    for name in &settings.rules(&agent.name).env {
        if let Ok(value) = settings.keys.value(name) {
            env.push((name.clone(), value.reveal().to_owned()));
        }
    }
    env
}

/// The variables that make git and cargo work in an agent's folder.
fn toolchain_variables(agent: &Agent, folder: &Utf8Path) -> [(String, String); 6] {
    let address = format!("{}@localhost", agent.name);
    [
        ("GIT_AUTHOR_NAME", agent.name.to_string()),
        ("GIT_COMMITTER_NAME", agent.name.to_string()),
        ("GIT_AUTHOR_EMAIL", address.clone()),
        ("GIT_COMMITTER_EMAIL", address),
        // Git must not take the home's repository for the agent's.
        ("GIT_CEILING_DIRECTORIES", folder.to_string()),
        // `HOME` lasts for one command, and cargo should keep its downloads.
        ("CARGO_HOME", format!("{folder}/{WORK}/{CARGO_HOME}")),
    ]
    .map(|(name, value)| (name.to_owned(), value))
}
