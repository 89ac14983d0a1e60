//! Checks of the settings and the keys that they name.

use std::collections::BTreeMap;

use super::Findings;
use crate::budget::Scope;
use crate::config::{Api, Cap, Model, Tier};
use crate::fetch::address;
use crate::home::{KEYS, SETTINGS};
use crate::money::Usd;
use crate::schedule::AgentRoutine;
use crate::team::Team;
use crate::{text, tools};

/// The most tools that some services take in one request.
const MOST_TOOLS: usize = 128;

pub fn models_and_caps(team: &Team) -> Findings {
    let settings = &team.settings;
    let mut found = Findings::default();
    found.problems.extend(
        settings
            .paid_models()
            .filter_map(|model| model.price_warning()),
    );
    if team.agents.is_empty() {
        found.problem(
            "there are no agents. Run `orchestrator init`, or `orchestrator agents add NAME`",
        );
    } else if team.agent(&settings.central).is_none() {
        found.problem(
            "no agent is central, so none can broadcast. Set `central` in orchestrator.toml",
        );
    }
    check_caps(team, &mut found);
    note_lines_for_chat_completions(team, &mut found);
    note_too_many_tools(team, &mut found);
    found
}

/// Finds the caps that are too low for even one call.
fn check_caps(team: &Team, found: &mut Findings) {
    let settings = &team.settings;
    let caps = [
        ("day", settings.budget.day),
        ("agent_day", settings.budget.agent_day),
        ("thread", settings.budget.thread),
    ];
    for tier in Tier::ALL {
        let least = least_reservation(team, tier);
        if let Some((key, cap)) = caps.iter().find(|(_, cap)| *cap < Cap::At(least)) {
            found.problem(format!(
                "no call on the {tier} tier fits the `{key}` cap of {cap}: each reserves {least} \
                 or more. Raise the cap, or lower the tier's `max_tokens`"
            ));
        }
    }

    let share = Scope::Routines.cap(settings.budget);
    for routine in AgentRoutine::all(team) {
        let tier = routine.tier();
        let will_call = routine.is_enabled() && routine.has_work().unwrap_or(false);
        if will_call && share < Cap::At(least_reservation(team, tier)) {
            found.problem(format!(
                "no call on the {tier} tier fits the {share} that jobs and heartbeats may spend in \
                 a day. Raise `day`, or lower the tier's `max_tokens`"
            ));
        }
    }
}

/// 0.1.0 set OpenAI up on Chat Completions, where its models take tools only with their reasoning off.
fn note_lines_for_chat_completions(team: &Team, found: &mut Findings) {
    let source = text::read(team.home.settings()).unwrap_or_default();
    let Ok(settings) = toml_edit::Document::parse(source.as_str()) else {
        return;
    };
    // Names the line of a key, if it has this value.
    let line_of = |path: [&str; 3], value: &str| {
        let [table, section, key] = path;
        let item = settings.get(table)?.get(section)?.get(key)?;
        let number = source[..item.span()?.start].split('\n').count();
        (item.as_str()? == value)
            .then(|| format!("line {number}, `{key} = \"{value}\"` under [{table}.{section}]"))
    };
    let Some(api) = line_of(["providers", "openai", "api"], "openai") else {
        return;
    };
    let mut lines = vec![api];
    for tier in Tier::ALL {
        if team.settings.first_choice(tier).id.provider.as_str() == "openai" {
            lines.extend(line_of(["tiers", &tier.to_string(), "effort"], "none"));
        }
    }
    found.note(format!(
        "OpenAI's models can't reason while they use tools on Chat Completions. To use the \
         Responses API, remove from {SETTINGS}: {}",
        lines.join("; ")
    ));
}

fn note_too_many_tools(team: &Team, found: &mut Findings) {
    for agent in team.residents() {
        let models = team.settings.models(team.settings.rules(&agent.name).tier);
        let may_be_limited = models
            .iter()
            .any(|model| model.provider.api != Api::Anthropic);
        let count = tools::offered(team, agent).len();
        if may_be_limited && count > MOST_TOOLS {
            found.note(format!(
                "{name} has {count} tools, and OpenAI and Groq refuse more than {MOST_TOOLS}. Deny \
                 those that it doesn't need, in `tools` under [agents.{name}]",
                name = agent.name
            ));
        }
    }
}

pub fn keys(team: &Team) -> Findings {
    let settings = &team.settings;
    let keys = &settings.keys;
    let mut found = Findings::default();
    for model in settings.paid_models() {
        if let Err(cause) = &model.key {
            let provider = &model.id.provider;
            found.problem(format!(
                "{cause}. The provider `{provider}` needs it: export it, or put it in {KEYS}"
            ));
        }
    }
    check_keyless_providers(settings.paid_models(), &mut found);
    for variable in settings.search.iter().flat_map(|search| &search.key_env) {
        if let Err(cause) = keys.token(variable) {
            found.problem(format!(
                "{cause}. [search] needs it: export it, or put it in {KEYS}"
            ));
        }
    }
    for variable in settings.granted_variables() {
        if let Err(cause) = keys.value(variable) {
            found.problem(format!(
                "{cause}, but the settings grant it. Export it, or put it in {KEYS}"
            ));
        }
    }
    for variable in settings
        .own_channels()
        .flat_map(|channel| channel.variables())
    {
        if let Err(cause) = keys.token(variable) {
            found.problem(format!(
                "{cause}, but a channel needs it. Export it, or put it in {KEYS}"
            ));
        }
    }
    if let Some(bridge) = &settings.bridge
        && let Some(variable) = &bridge.secret_env
        && let Err(cause) = keys.token(variable)
    {
        found.problem(format!(
            "{cause}, but the bridge needs it. Export it, or put it in {KEYS}"
        ));
    }
    if let Some(problem) = keys.problem() {
        // A variable that is missing from a faulty file may well be there once that is mended.
        found.problems.retain(|other| !other.contains(problem));
        found.problem(problem);
    }
    found
}

/// A service on the internet refuses every call that has no key, unless it is one of the few that
/// the owner knows to be free.
fn check_keyless_providers<'a>(models: impl Iterator<Item = &'a Model>, found: &mut Findings) {
    let providers: BTreeMap<_, _> = models.map(|it| (&it.id.provider, &it.provider)).collect();
    for (name, provider) in providers {
        if provider.sends_a_key() || !address::is_on_the_internet(&provider.base_url) {
            continue;
        }
        let finding = format!(
            "the provider `{name}` is on the internet, and is called with no key. Set `key_env` \
             under [providers.{name}] in {SETTINGS} to the variable that holds one"
        );
        if provider.is_free {
            found.note(format!("{finding}, if it needs a key"));
        } else {
            found.problem(format!("{finding}, or `free = true` if it needs none"));
        }
    }
}

/// What a call on this tier reserves even if its prompt is empty.
fn least_reservation(team: &Team, tier: Tier) -> Usd {
    let model = team.settings.first_choice(tier);
    model.price.worst(0, model.max_tokens)
}
