//! A skill's probe. It reads what the agent can read, changes nothing, and is handed a service's
//! replies but never its token.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Method;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{confinement, exec, service};
use crate::accounts::told::Told;
use crate::accounts::{self, Gathered};
use crate::fetch::Proxy;
use crate::outside::Mark;
use crate::sandbox::{self, End, Input, Launch, Quotas, Sandbox};
use crate::stop::{Stop, Stopped};
use crate::team::{Agent, Facts, Skill, Team};
use crate::{host, json, text};

const LARGEST_FACTS: usize = 32 << 10;

/// Reads a skill's accounts and runs its probe. The inner result holds its facts, or says why there
/// are none. Mail whose id is in `told` is left out.
pub fn measure(
    team: &Team,
    agent: &Agent,
    skill: &Skill,
    told: &Told,
    stop: &Stop,
) -> Result<Result<Gathered, String>, Stopped> {
    let permissions = &skill.permissions;
    let gathered =
        accounts::gather(team, agent, &permissions.gather, told, stop).and_then(|mut gathered| {
            if permissions.probe.is_some() || permissions.gather.is_empty() {
                gathered.facts.extend(facts(team, agent, skill, stop)?);
            }
            Ok(gathered)
        });
    stop.check()?;
    let gathered = gathered.map_err(|cause| host::explain_no_route(format!("{cause:#}")));
    Ok(gathered.map_err(|cause| text::gist(&team.settings.secrets.mask(cause), 600)))
}

/// The mark of a probe's facts, if it can have had them from outside.
pub fn mark_of_facts(team: &Team, agent: &Agent, skill: &Skill, facts: &str) -> Option<Mark> {
    // Anyone can send mail or an invitation, so to follow one of their links asks.
    if !skill.permissions.gather.is_empty() {
        return Some(Mark::new(format!(
            "your {}",
            text::listed(&skill.permissions.gather, 2)
        )));
    }
    let mut services = team.settings.services.iter();
    let needed = skill.permissions.needs_service.as_ref();
    let is_outside = services.any(|service| Some(&service.name) == needed && service.is_outside)
        || !team.grants(agent).network.is_none();
    let has_probe = skill.permissions.probe.is_some();
    (is_outside && has_probe)
        .then(|| Mark::with_links_of(format!("the probe of {}", skill.name), facts))
}

fn facts(team: &Team, agent: &Agent, skill: &Skill, stop: &Stop) -> Result<Facts> {
    let settings = &team.settings;
    let permissions = &skill.permissions;
    let command = permissions
        .probe
        .as_ref()
        .with_context(|| format!("{} has no `probe`", skill.path))?;
    let sandbox = Sandbox::choose_unless_stopped(settings.sandbox, stop)?
        .map_err(|cause| anyhow!("it needs a sandbox: {cause}"))?;
    let (mut confinement, proxy) = confinement::of(team, agent, sandbox, stop)?;
    for place in &mut confinement.places {
        place.is_writable = false;
    }
    let mut env = exec::environment(team, agent);
    env.extend(proxy.iter().flat_map(Proxy::variables));
    if let Some(path) = &permissions.needs_read {
        env.push((
            "NEEDS_READ".into(),
            team.home.root().join(path).into_string(),
        ));
    }
    let launch = Launch {
        words: sandbox::shell(command),
        folder: skill.folder.clone(),
        env,
        has_scratch: true,
        confinement: Some(confinement),
        quotas: Some(Quotas::of(team)),
        input: Input::Given(replies(team, skill, stop)?),
    };
    let ran = launch.run(settings.limits.fetch_time, &|| stop.is_asked())?;
    let output = settings
        .secrets
        .mask(ran.output.trim_start_matches('\u{feff}'));
    ensure!(
        ran.end == End::Exited(0),
        "{}. {}",
        ran.end,
        text::tail(&output, 400)
    );
    ensure!(output.len() <= LARGEST_FACTS, "it printed over 32 KiB");
    match json::parse(&output) {
        Ok(mut facts @ Value::Object(_)) => {
            facts.sort_all_objects();
            Ok(serde_json::from_value(facts)?)
        }
        _ => bail!(
            "it must print one JSON object, and printed {:?}",
            text::gist(&output, 100)
        ),
    }
}

/// Fetches what the skill lists under `fetch` from its service, for the probe's standard input.
fn replies(team: &Team, skill: &Skill, stop: &Stop) -> Result<String> {
    let permissions = &skill.permissions;
    // A large reply would take many times its size as a tree, so it stays text.
    let mut replies = BTreeMap::<_, Box<RawValue>>::new();
    let needed = team
        .settings
        .services
        .iter()
        .find(|service| Some(&service.name) == permissions.needs_service.as_ref());
    for (name, path) in &permissions.fetch {
        let needed = needed.context("its service is not set up")?;
        let url = service::address(needed, path)
            .with_context(|| format!("{path} leads out of its service"))?;
        let request = service::request(team, needed, Method::GET, url, None)?;
        let page = stop
            .wait_for(request.send_for_data())?
            .with_context(|| format!("can't reach {}", needed.url))?;
        ensure!(
            page.status.is_success(),
            "{} answers {}",
            page.url,
            page.status
        );
        let reply = RawValue::from_string(team.settings.secrets.mask(page.text));
        replies.insert(
            name,
            reply.with_context(|| format!("{} gives no JSON", page.url))?,
        );
    }
    Ok(serde_json::to_string(&replies)?)
}
