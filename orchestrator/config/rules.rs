//! `[defaults]` and `[agents.NAME]`: what one agent may do, and when it wakes by itself.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use camino::Utf8PathBuf;
use chrono_tz::Tz;
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

use super::checks::variable_names;
use super::error::ConfigError;
use super::tool_names::TOOLS;
use super::values::DurationOrOff;
use super::watch::WatchSetting;
use super::{Command, Host, Hours, Level, Network, Outside, Tier, Timetable, Watch};
use crate::home::{self, Home};
use crate::name::{self, Name};

#[derive(Clone, Debug)]
pub struct Rules {
    pub tier: Tier,
    /// The rules for tools, with the most specific first.
    tools: Vec<(GlobMatcher, Level)>,
    pub read: Vec<Utf8PathBuf>,
    pub write: Vec<Utf8PathBuf>,
    pub hosts: Vec<Host>,
    /// What `exec` can reach.
    pub network: Network,
    pub outside: Outside,
    /// The variables that `exec` is given.
    pub env: Vec<String>,
    pub heartbeat: Option<Timetable>,
    pub active_hours: Option<Hours>,
    /// For how long after a silent heartbeat the next may be skipped.
    pub max_quiet: Duration,
    /// The skill whose facts tell whether anything has changed outside.
    pub probe: Option<String>,
    /// The files that its heartbeat looks at.
    pub watch: Watch,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentSection {
    tier: Option<Tier>,
    tools: BTreeMap<Spanned<String>, Level>,
    read: Option<Vec<String>>,
    write: Option<Vec<String>>,
    hosts: Option<Vec<Host>>,
    network: Option<Network>,
    pub(super) outside: Option<Outside>,
    env: Option<Vec<Spanned<String>>>,
    heartbeat: Option<Spanned<DurationOrOff>>,
    active_hours: Option<Hours>,
    max_quiet: Option<DurationOrOff>,
    probe: Option<String>,
    watch: Option<Spanned<WatchSetting>>,
}

impl Rules {
    pub fn level(&self, tool: &str) -> Level {
        self.rule_for(tool)
            .map_or(Level::Allow, |(_, level)| *level)
    }

    /// Whether a rule names the tool as allowed. The rule for all tools names none.
    pub fn expressly_allows(&self, tool: &str) -> bool {
        self.rule_for(tool)
            .is_some_and(|(glob, level)| *level == Level::Allow && glob.glob().glob() != "*")
    }

    /// Whether outside text limits what the agent may do.
    pub fn heeds_mark(&self) -> bool {
        self.outside == Outside::Mark
    }

    fn rule_for(&self, tool: &str) -> Option<&(GlobMatcher, Level)> {
        self.tools.iter().find(|(glob, _)| glob.is_match(tool))
    }
}

impl AgentSection {
    /// Whatever this section leaves out is taken from `defaults`. With no `agent`, these are the
    /// rules of every agent that the settings don't name.
    pub fn resolve(
        &self,
        agent: Option<&Name>,
        defaults: &Self,
        home: &Home,
        zone: Tz,
        commands: &[Command],
    ) -> Result<Rules, ConfigError> {
        let env = list_or(&self.env, &defaults.env);
        let max_quiet = match self.max_quiet.or(defaults.max_quiet) {
            Some(DurationOrOff(time)) => time.unwrap_or(Duration::ZERO),
            None => Duration::from_hours(24),
        };
        let probe = self.probe.as_deref().or(defaults.probe.as_deref());
        Ok(Rules {
            tier: self.tier.or(defaults.tier).unwrap_or(Tier::Judgment),
            tools: self.tool_rules(defaults, commands)?,
            read: granted_paths(home, list_or(&self.read, &defaults.read)),
            write: granted_paths(home, list_or(&self.write, &defaults.write)),
            hosts: list_or(&self.hosts, &defaults.hosts).to_vec(),
            network: self
                .network
                .clone()
                .or(defaults.network.clone())
                .unwrap_or_default(),
            outside: self.outside.or(defaults.outside).unwrap_or(Outside::Mark),
            env: variable_names(env)?,
            heartbeat: self.heartbeat(defaults, zone)?,
            active_hours: self.active_hours.or(defaults.active_hours),
            max_quiet,
            probe: probe.map(name::fold).filter(|name| !name.is_empty()),
            watch: self.watch(agent, defaults)?,
        })
    }

    /// The agents for which this section has a `watch` by name.
    pub fn watching_agents(&self) -> Vec<&Name> {
        let setting = self.watch.as_ref().map(Spanned::get_ref);
        setting.map(WatchSetting::named_agents).unwrap_or_default()
    }

    fn watch(&self, agent: Option<&Name>, defaults: &Self) -> Result<Watch, ConfigError> {
        if let Some(own) = &self.watch
            && matches!(own.get_ref(), WatchSetting::ByAgent(_))
        {
            let cause = "only [defaults] takes `watch` by agent; here, write it as a list of paths";
            return Err(ConfigError::new(own.span(), cause));
        }
        let setting = self.watch.as_ref().or(defaults.watch.as_ref());
        Ok(setting.map(|it| it.get_ref().of(agent)).unwrap_or_default())
    }

    fn tool_rules(
        &self,
        defaults: &Self,
        commands: &[Command],
    ) -> Result<Vec<(GlobMatcher, Level)>, ConfigError> {
        let levels: BTreeMap<_, _> = defaults.tools.iter().chain(&self.tools).collect();
        let mut rules = Vec::new();
        for (pattern, level) in levels {
            rules.push((tool_matcher(pattern, commands)?, *level));
        }
        // A whole name beats any pattern, then the longer pattern wins, then the stricter level.
        rules.sort_by_key(|(matcher, level)| {
            let pattern = matcher.glob().glob();
            let has_wildcard = pattern.contains(['*', '?', '[', '{']);
            let length = pattern.replace('*', "").len();
            (has_wildcard, Reverse(length), Reverse(*level))
        });
        Ok(rules)
    }

    fn heartbeat(&self, defaults: &Self, zone: Tz) -> Result<Option<Timetable>, ConfigError> {
        let unset = Spanned::new(0..0, DurationOrOff(Some(Duration::from_mins(30))));
        let setting = self
            .heartbeat
            .as_ref()
            .or(defaults.heartbeat.as_ref())
            .unwrap_or(&unset);
        let DurationOrOff(Some(interval)) = *setting.get_ref() else {
            return Ok(None);
        };
        let timetable = Timetable::every(interval, zone)
            .map_err(|cause| ConfigError::new(setting.span(), cause))?;
        Ok(Some(timetable))
    }
}

/// Refuses a pattern that matches no tool, because a mistyped rule would leave its tool allowed.
fn tool_matcher(
    pattern: &Spanned<String>,
    commands: &[Command],
) -> Result<GlobMatcher, ConfigError> {
    let typed = pattern.get_ref();
    let matcher = GlobBuilder::new(typed)
        .case_insensitive(true)
        .build()
        .map_err(|error| ConfigError::new(pattern.span(), error.to_string()))?
        .compile_matcher();
    let mut known = TOOLS.to_vec();
    known.extend(commands.iter().map(|command| command.tool.as_str()));
    // An MCP server's tools are not known until it runs, and there may be no command yet.
    let may_match_later = typed.starts_with("mcp_") || typed == "command_*";
    if !may_match_later && !known.iter().any(|tool| matcher.is_match(tool)) {
        return Err(ConfigError::new(
            pattern.span(),
            name::unknown("tool", typed, known),
        ));
    }
    Ok(matcher)
}

/// An agent's own list replaces the default list, and does not add to it.
fn list_or<'a, T>(own: &'a Option<Vec<T>>, default: &'a Option<Vec<T>>) -> &'a [T] {
    own.as_deref().or(default.as_deref()).unwrap_or_default()
}

fn granted_paths(home: &Home, typed: &[String]) -> Vec<Utf8PathBuf> {
    typed
        .iter()
        .map(|path| home.root().join(home::expand(path.trim())))
        .collect()
}
