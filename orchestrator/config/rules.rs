//! `[defaults]` and `[agents.NAME]`: what one agent may do, and when it wakes by itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use chrono_tz::Tz;
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

use super::flaw::{Flaw, variable_name};
use super::values::SpanOrOff;
use super::{Command, Host, Hours, Level, Tier, Timetable};
use crate::home::Home;
use crate::name;

/// The names that a rule may use.
#[rustfmt::skip]
const TOOLS: [&str; 18] = [
    "handoff", "persona", "notify", "broadcast", "read", "ls", "write", "edit", "exec", "web_fetch", "service", "propose", "report",
    "remember", "memory_search", "mistake", "skill", "roundtable",
];

#[derive(Clone, Debug)]
pub struct Rules {
    pub tier: Tier,
    /// The most specific first.
    tools: Vec<(GlobMatcher, Level)>,
    pub read: Vec<Utf8PathBuf>,
    pub write: Vec<Utf8PathBuf>,
    pub hosts: Vec<Host>,
    /// Whether `exec` has the network.
    pub network: bool,
    /// The variables that `exec` is given.
    pub env: Vec<String>,
    pub heartbeat: Option<Timetable>,
    pub active_hours: Option<Hours>,
    /// For how long after a silent heartbeat the next may be skipped.
    pub max_quiet: Duration,
    /// The skill whose facts tell whether anything has changed outside.
    pub probe: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentKeys {
    tier: Option<Tier>,
    tools: BTreeMap<Spanned<String>, Level>,
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
    hosts: Option<Vec<Host>>,
    network: Option<bool>,
    env: Option<Vec<Spanned<String>>>,
    heartbeat: Option<Spanned<SpanOrOff>>,
    active_hours: Option<Hours>,
    max_quiet: Option<SpanOrOff>,
    probe: Option<String>,
}

impl Rules {
    pub fn level(&self, tool: &str) -> Level {
        self.tools
            .iter()
            .find(|(glob, _)| glob.is_match(tool))
            .map_or(Level::Allow, |(_, level)| *level)
    }
}

impl AgentKeys {
    pub fn resolve(
        &self,
        defaults: &Self,
        home: &Home,
        zone: Tz,
        commands: &[Command],
    ) -> Result<Rules, Flaw> {
        let levels: BTreeMap<_, _> = defaults.tools.iter().chain(&self.tools).collect();
        let mut tools = Vec::new();
        for (pattern, level) in levels {
            let glob = GlobBuilder::new(pattern.get_ref())
                .case_insensitive(true)
                .build();
            let glob = glob
                .map_err(|error| Flaw(pattern.span(), error.to_string()))?
                .compile_matcher();
            // A mistyped rule would leave its tool allowed.
            let known = || {
                TOOLS
                    .into_iter()
                    .chain(commands.iter().map(|command| command.tool.as_str()))
            };
            let is_open = pattern.get_ref().starts_with("mcp_") || pattern.get_ref() == "command_*";
            if !is_open && !known().any(|tool| glob.is_match(tool)) {
                return Err(Flaw(
                    pattern.span(),
                    name::unknown("tool", pattern.get_ref(), known()),
                ));
            }
            tools.push((glob, *level));
        }
        // A whole name beats any pattern, then the longer pattern wins, then the stricter level.
        tools.sort_by_key(|(matcher, level)| {
            let pattern = matcher.glob().glob();
            (
                pattern.contains(['*', '?', '[', '{']),
                Reverse(pattern.replace('*', "").len()),
                Reverse(*level),
            )
        });
        let grants = |own: &Option<Vec<String>>, default: &Option<Vec<String>>| {
            own.as_ref()
                .or(default.as_ref())
                .into_iter()
                .flatten()
                .map(|path| grant(home, path))
                .collect()
        };
        let usual = Spanned::new(0..0, SpanOrOff(Some(Duration::from_mins(30))));
        let beat = self
            .heartbeat
            .as_ref()
            .or(defaults.heartbeat.as_ref())
            .unwrap_or(&usual);
        let heartbeat = beat
            .get_ref()
            .0
            .map(|span| Timetable::every(span, zone))
            .transpose();
        let max_quiet = self.max_quiet.or(defaults.max_quiet);
        Ok(Rules {
            tier: self.tier.or(defaults.tier).unwrap_or(Tier::Judgment),
            tools,
            read: grants(&self.read, &defaults.read),
            write: grants(&self.write, &defaults.write),
            hosts: self
                .hosts
                .as_ref()
                .or(defaults.hosts.as_ref())
                .cloned()
                .unwrap_or_default(),
            network: self.network.or(defaults.network).unwrap_or(false),
            env: self
                .env
                .as_ref()
                .or(defaults.env.as_ref())
                .into_iter()
                .flatten()
                .map(variable_name)
                .collect::<Result<_, _>>()?,
            heartbeat: heartbeat.map_err(|cause| Flaw(beat.span(), cause))?,
            active_hours: self.active_hours.or(defaults.active_hours),
            max_quiet: max_quiet
                .map_or(Duration::from_hours(24), |span| span.0.unwrap_or_default()),
            probe: self
                .probe
                .as_deref()
                .or(defaults.probe.as_deref())
                .map(name::fold)
                .filter(|name| !name.is_empty()),
        })
    }
}

fn grant(home: &Home, typed: &str) -> Utf8PathBuf {
    home.root().join(crate::home::expand(typed.trim()))
}
