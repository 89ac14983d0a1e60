//! `ask_access`: ask the owner for a path or for hosts, for the rest of the thread.

use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{self, filled};
use super::bounds::{self, Access};
use super::{Action, BuiltIn, Context, Error};
use crate::config::{Level, ListedHost};
use crate::fetch::address;
use crate::mailbox::Thread;
use crate::team::Grant;
use crate::{store, text};

const MOST_HOSTS: usize = 10;

pub const NAME: &str = "ask_access";
const DESCRIPTION: &str = "Ask the owner for access that you were refused, and wait. Give one of \
                           `read`, `write` and `network`, as narrow as will do. It lasts for this \
                           request.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        asks: |context, written| Ok(!is_held(context, &wanted(context, written)?)),
        grant: |context, written| wanted(context, written).map(Some),
        show: Some(show),
        is_faked_in_trials: true,
        ..BuiltIn::new::<Arguments>(NAME, DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[schemars(description = "A file or folder")]
    read: Option<String>,
    write: Option<String>,
    #[schemars(
        with = "Option<String>",
        description = "Hosts, like \"pypi.org, nas.lan:5000\""
    )]
    network: Option<Value>,
    reason: String,
}

fn wanted(context: &Context<'_>, written: &Value) -> Result<Grant, Error> {
    let Arguments {
        read,
        write,
        network,
        ..
    } = arguments::parse(written)?;
    match (
        filled(read),
        filled(write),
        filled(network.map(arguments::into_text)),
    ) {
        (Some(typed), None, None) => path(context, Access::Read, &typed).map(Grant::Read),
        (None, Some(typed), None) => path(context, Access::Write, &typed).map(Grant::Write),
        (None, None, Some(typed)) => hosts(&typed).map(Grant::Network),
        _ => Err("Give exactly one of `read`, `write` and `network`.".into()),
    }
}

fn path(context: &Context<'_>, access: Access, typed: &str) -> Result<Utf8PathBuf, Error> {
    let Context { team, agent, .. } = context;
    let path = bounds::real_path(team, agent, access, typed)?;
    if !bounds::could_be_granted(team, agent, access, &path) {
        return Err(Error::Refused(format!("no grant can open {typed} to you.")));
    }
    // Whoever can write above a granted path can put a link in its place.
    let rules = team
        .agents
        .iter()
        .map(|other| team.settings.rules(&other.name));
    let mut granted = rules.flat_map(|rules| rules.read.iter().chain(&rules.write));
    if access == Access::Write
        && !is_held(context, &Grant::Write(path.clone()))
        && granted.any(|other| other.starts_with(&path) && *other != path)
    {
        return Err(format!(
            "A grant in the settings lies inside {typed}. Ask for something narrower."
        )
        .into());
    }
    Ok(path)
}

fn hosts(typed: &str) -> Result<Vec<ListedHost>, Error> {
    // A list may have come as JSON.
    let words = typed
        .trim_start_matches("[\"")
        .trim_end_matches("\"]")
        .split([' ', ',', '"', '\n']);
    let mut hosts = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        // Of a whole address, only the host counts.
        let host = word
            .split_once("://")
            .map_or(word, |(_, rest)| rest.split('/').next().unwrap_or(rest));
        match ListedHost::try_from(host.to_owned()) {
            Ok(host) if !host.is_sweeping() && !["true", "false", "all", "any"].contains(&word) => {
                hosts.push(host)
            }
            _ => {
                return Err(format!(
                    "{:?} is not one host. Name each, like \"pypi.org\".",
                    text::gist(word, 80)
                )
                .into());
            }
        }
    }
    if hosts.is_empty() || hosts.len() > MOST_HOSTS {
        return Err(format!("Name 1 to {MOST_HOSTS} hosts.").into());
    }
    Ok(hosts)
}

/// Whether the agent has this access already.
fn is_held(context: &Context<'_>, grant: &Grant) -> bool {
    let Context { team, agent, .. } = context;
    match grant {
        Grant::Read(path) => bounds::level(team, agent, Access::Read, path) != Level::Deny,
        Grant::Write(path) => bounds::level(team, agent, Access::Write, path) != Level::Deny,
        Grant::Network(hosts) => {
            let network = team.grants(agent).network;
            let held: Vec<_> = network.hosts().iter().chain(agent.asked_hosts()).collect();
            // Even with the whole network for its commands, `web_fetch` needs a grant of a private host.
            let is_public = |host: &ListedHost| {
                !host.is_address()
                    && host
                        .named()
                        .is_none_or(|it| address::is_public_name(it.name()))
            };
            hosts.iter().all(|host| {
                held.iter().any(|it| it.includes(host)) || (network.is_whole() && is_public(host))
            })
        }
    }
}

fn show(context: &Context<'_>, written: &Value) -> Result<String, Error> {
    let Arguments { reason, .. } = arguments::parse(written)?;
    Ok(format!(
        "{}\nIt says: {}",
        wanted(context, written)?,
        text::gist(&reason, 1_000)
    ))
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let grant = wanted(context, written)?;
    if is_held(context, &grant) {
        return Ok(Action::reply(format!("You may {grant}.")));
    }
    let mut text =
        format!("You may now {grant}, for this request, whatever your tools' descriptions say.");
    // The sandbox can open only what exists.
    if let Grant::Write(path) = &grant
        && !path.exists()
    {
        if path.extension().is_some() {
            text +=
                " It doesn't exist yet. Make it with `write`, and then your commands can use it.";
        } else {
            store::make_folder_exact(path).map_err(|error| format!("{error:#}."))?;
            text += " It has been made, as a folder.";
        }
    }
    Thread::grant(
        &context.team.home,
        context.run.start.thread,
        context.agent.name.clone(),
        grant,
    )?;
    Ok(Action::reply(text))
}
