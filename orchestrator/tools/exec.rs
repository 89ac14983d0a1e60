//! `exec`: a shell command, in a sandbox.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Action, BuiltIn, Context, Errand, Error, arguments, bounds, cell};
use crate::home::WORK;
use crate::sandbox::{self, Input, Launch, Sandbox, system};
use crate::store;
use crate::team::{Agent, Team};

/// The kernel takes at most 128 KiB in one argument.
const LONGEST: usize = 100_000;

pub const NAME: &str = "exec";
const DESCRIPTION: &str = "Run a command with sh, in your folder. It can read what you can, and \
                           write only work/, $TMPDIR and your grants. Nothing that it starts \
                           outlives it.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details: |team, agent| {
            let rules = team.settings.rules(&agent.name);
            let secrets = if rules.env.is_empty() {
                String::new()
            } else {
                format!(" It gets ${}.", rules.env.join(", $"))
            };
            format!(
                " It has {} network.{secrets}",
                if rules.network { "the" } else { "no" }
            )
        },
        asks: |context, written| {
            Arguments::read(written)
                .map(|_| Sandbox::choose(context.team.settings.sandbox).is_err())
        },
        show: Some(show),
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    #[serde(alias = "timeoutSeconds")]
    #[schemars(description = "In seconds")]
    timeout: Option<u64>,
}

impl Arguments {
    fn read(written: &Value) -> Result<Self, Error> {
        let read: Self = arguments::parse(written)?;
        if read.command.trim().is_empty()
            || read.command.len() > LONGEST
            || read.command.contains('\0')
        {
            return Err(
                "A command needs some text: at most 100,000 bytes, and no zero byte.".into(),
            );
        }
        Ok(read)
    }
}

fn show(context: &Context<'_>, written: &Value) -> Result<String, Error> {
    let place = match Sandbox::choose(context.team.settings.sandbox) {
        Ok(_) if context.team.settings.rules(&context.agent.name).network => {
            "in the sandbox, with the network"
        }
        Ok(_) => "in the sandbox",
        Err(_) => "WITH NO SANDBOX, so with all your own rights",
    };
    Ok(format!(
        "run a command {place}\n{}",
        Arguments::read(written)?.command
    ))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { command, timeout } = Arguments::read(written)?;
    let Context { team, agent, .. } = context;
    let settings = &team.settings;
    store::make_folder(&agent.file(WORK))?;
    let folder = bounds::real(&agent.folder).ok_or("Your folder has gone.")?;
    let cell = match Sandbox::choose(settings.sandbox) {
        Ok(sandbox) => Some(cell::of(team, agent, sandbox)),
        Err(_) if context.approved.is_some() => None,
        Err(cause) => return Err(format!("There is no sandbox: {cause}.").into()),
    };
    let name = agent.name.to_string();
    let address = format!("{}@localhost", agent.name);
    let own = [
        ("GIT_AUTHOR_NAME", name.as_str()),
        ("GIT_COMMITTER_NAME", &name),
        ("GIT_AUTHOR_EMAIL", &address),
        ("GIT_COMMITTER_EMAIL", &address),
        // So that git doesn't take the home's repository for the agent's, and cargo keeps its
        // downloads.
        ("GIT_CEILING_DIRECTORIES", folder.as_str()),
        ("CARGO_HOME", &format!("{folder}/{WORK}/.cargo")),
    ];
    let mut env = environment(team, agent);
    env.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let most = settings.limits.command_time;
    let limit = timeout
        .filter(|seconds| *seconds > 0)
        .map_or(most, |seconds| Duration::from_secs(seconds).min(most));
    let launch = Launch {
        words: sandbox::shell(&command),
        folder,
        env,
        has_scratch: true,
        cell,
        input: Input::None,
    };
    Ok(Action::Perform(Errand::Command {
        launch: launch.into(),
        limit,
    }))
}

/// The basic variables, and those that the agent is granted.
pub fn environment(Team { settings, .. }: &Team, agent: &Agent) -> Vec<(String, String)> {
    let value = |name: &String| {
        Some((
            name.clone(),
            settings.keys.value(name).ok()?.reveal().to_owned(),
        ))
    };
    let granted = settings.rules(&agent.name).env.iter().filter_map(value);
    system::environment()
        .into_iter()
        .chain([("TZ".into(), settings.timezone.name().into())])
        .chain(granted)
        .collect()
}
