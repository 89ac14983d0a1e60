//! Everything that can be checked without calling a model.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use rustix::fs::Access;
use serde::Serialize;

use super::status::Status;
use crate::budget::Scope;
use crate::config::{Cap, SandboxChoice, Tier};
use crate::home::{KEYS, SKILL};
use crate::mailbox::Inbox;
use crate::memory::notes;
use crate::model::claude_code;
use crate::problem::explain;
use crate::sandbox::{Sandbox, system};
use crate::schedule::Duty;
use crate::store;
use crate::team::{LARGEST_PROMPT_FILE, Runner, Skill, Team};
use crate::{clock, skills, text};

/// A letter that has lain this long with nothing holding it suggests that no tick runs.
const NEGLECT: Duration = Duration::from_hours(1);
const LOW_SPACE: u64 = 100 << 20;

#[derive(Serialize)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
    /// Those of all the checks.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub problems: BTreeSet<String>,
    /// What the owner should know, though nothing is wrong.
    pub notes: Vec<String>,
}

type Examination = fn(&Team) -> Result<BTreeSet<String>>;

impl Diagnosis {
    /// Settings that can't be loaded are one more finding, though they leave nothing else to check.
    pub fn of(team: Result<Team>) -> Self {
        let found = |problems: Result<_>| {
            problems.unwrap_or_else(|error| BTreeSet::from([explain(&error)]))
        };
        let examinations: [(_, Examination); 5] = [
            ("settings", settings),
            ("keys", keys),
            ("folders", folders),
            ("prompts", prompts),
            ("letters and work", work),
        ];
        let checks: Vec<_> = match team {
            Ok(team) => {
                let checks = examinations.iter().map(|(name, examine)| Check {
                    name,
                    problems: found(examine(&team)),
                    notes: Vec::new(),
                });
                checks.chain([skills(&team), sandbox(&team)]).collect()
            }
            Err(error) => vec![Check {
                name: "settings",
                problems: found(Err(error)),
                notes: Vec::new(),
            }],
        };
        Self {
            problems: checks
                .iter()
                .flat_map(|check| check.problems.clone())
                .collect(),
            checks,
        }
    }
}

fn settings(team: &Team) -> Result<BTreeSet<String>> {
    let settings = &team.settings;
    let mut problems: BTreeSet<_> = settings
        .paid_models()
        .filter_map(|model| model.price_warning())
        .collect();
    if team.agents.is_empty() {
        problems.insert(
            "there are no agents. Run `orchestrator init`, or `orchestrator agents add NAME`"
                .into(),
        );
    } else if team.agent(&settings.central).is_none() {
        problems.insert(
            "no agent is central, so none can broadcast. Set `central` in orchestrator.toml".into(),
        );
    }
    let caps = [
        ("day", settings.budget.day),
        ("agent_day", settings.budget.agent_day),
        ("thread", settings.budget.thread),
    ];
    for tier in Tier::ALL {
        let model = settings.first_choice(tier);
        let least = model.price.worst(0, model.max_tokens);
        if let Some((key, cap)) = caps
            .iter()
            .find(|(_, cap)| matches!(cap, Cap::At(cap) if *cap < least))
        {
            problems.insert(format!(
                "no call on the {tier} tier fits the `{key}` cap of {cap}: each reserves {least} \
                 or more. Raise the cap, or lower the tier's `max_tokens`"
            ));
        }
    }
    let share = Scope::Routines.cap(settings.budget);
    for duty in Duty::all(team)
        .filter(|duty| duty.timetable().is_some() && duty.has_work().unwrap_or(false))
    {
        let model = settings.first_choice(duty.tier());
        if Cap::At(model.price.worst(0, model.max_tokens)) > share {
            problems.insert(format!(
                "no call on the {} tier fits the {share} that jobs and heartbeats may spend in a \
                 day. Raise `day`, or lower the tier's `max_tokens`",
                duty.tier()
            ));
        }
    }
    Ok(problems)
}

/// A skill that is off costs nothing, so it is no problem.
fn skills(team: &Team) -> Check {
    let off = |skill: &Skill| {
        let lack = skills::users(team, skill).err()?;
        let setup = skill.permissions.setup.as_ref();
        let setup = setup.map(|lines| {
            format!(
                ". For that, put in orchestrator.toml:\n    {}",
                lines.replace('\n', "\n    ")
            )
        });
        Some(format!(
            "`{}` is off: {lack}{}",
            skill.name,
            setup.unwrap_or_default()
        ))
    };
    let is_used = |path: &Utf8PathBuf| {
        team.skills()
            .all
            .iter()
            .any(|skill| skill.folder.starts_with(path))
    };
    let loose = store::list(&team.home.skills())
        .unwrap_or_default()
        .into_iter()
        .filter(|path| !is_used(path));
    let loose = loose.map(|path| {
        format!(
            "{} is no skill, which is a folder with a {SKILL}",
            team.home.relative(&path)
        )
    });
    let texts = store::walk(&team.home.personas())
        .0
        .into_iter()
        .filter(|path| path.extension() == Some("txt"));
    let texts = texts.map(|path| {
        format!(
            "{} is no persona until its name ends in .md",
            team.home.relative(&path)
        )
    });
    let notes = team
        .skills()
        .all
        .iter()
        .filter(|skill| skill.problem.is_none())
        .filter_map(off)
        .chain(loose)
        .chain(texts)
        .collect();
    let coders = team
        .personas()
        .usable()
        .filter(|it| it.runner == Runner::ClaudeCode);
    let problems = coders
        .filter(|_| system::program(claude_code::PROGRAM).is_none())
        .map(|persona| {
            format!(
                "{} runs on Claude Code, but `claude` is not on the PATH. Install it, or remove \
                 `runner`",
                persona.path
            )
        });
    Check {
        name: "skills and runners",
        problems: problems.collect(),
        notes,
    }
}

fn sandbox(team: &Team) -> Check {
    let choice = team.settings.sandbox;
    let mut problems = BTreeSet::new();
    let mut notes = match Sandbox::choose(choice) {
        Ok(sandbox) => {
            let gaps = sandbox.gaps().into_iter().map(|gap| format!("- {gap}"));
            [format!(
                "commands run in {sandbox}. It can't stop one from:"
            )]
            .into_iter()
            .chain(gaps)
            .collect()
        }
        Err(cause) => {
            if matches!(choice, SandboxChoice::Bubblewrap | SandboxChoice::Landlock) {
                problems.insert(format!(
                    "{cause}. Mend that, or remove `sandbox` from orchestrator.toml"
                ));
            }
            vec![format!(
                "there is none: {cause}. So every command asks, and one that you approve has all \
                 your rights"
            )]
        }
    };
    if rustix::process::geteuid().is_root() {
        notes.push(
            "this is root, so a command can read whatever root owns among the system's programs. \
             Prefer a user of its own"
                .into(),
        );
    }
    Check {
        name: "sandbox",
        problems,
        notes,
    }
}

fn keys(team: &Team) -> Result<BTreeSet<String>> {
    let missing = |model: &crate::config::Model| {
        let cause = model.key.as_ref().err()?;
        Some(format!(
            "{cause}. The provider `{}` needs it: export it, or put it in {KEYS}",
            model.id.provider
        ))
    };
    let settings = &team.settings;
    let keys = &team.settings.keys;
    let granted = settings
        .granted_variables()
        .filter_map(|variable| keys.value(variable).err());
    let granted = granted
        .map(|cause| format!("{cause}, but the settings grant it. Export it, or put it in {KEYS}"));
    let bots = settings
        .own_channels()
        .flat_map(|channel| channel.variables())
        .filter_map(|it| keys.token(it).err());
    let bots = bots
        .map(|cause| format!("{cause}, but a channel needs it. Export it, or put it in {KEYS}"));
    let bridge = settings
        .bridge
        .iter()
        .filter_map(|bridge| keys.token(bridge.secret_env.as_ref()?).err());
    let bridge = bridge
        .map(|cause| format!("{cause}, but the bridge needs it. Export it, or put it in {KEYS}"));
    Ok(settings
        .paid_models()
        .filter_map(missing)
        .chain(granted)
        .chain(bots)
        .chain(bridge)
        .chain(keys.problem().cloned())
        .collect())
}

fn folders(team: &Team) -> Result<BTreeSet<String>> {
    let home = &team.home;
    let mut problems = BTreeSet::new();
    let inboxes = Inbox::all(home)?;
    let folders = [home.root().to_owned(), home.state(), home.inboxes()]
        .into_iter()
        .chain(inboxes.iter().map(|inbox| inbox.folder.clone()));
    for folder in folders.filter(|folder| folder.exists()) {
        if !folder.is_dir()
            || rustix::fs::access(folder.as_std_path(), Access::WRITE_OK | Access::EXEC_OK).is_err()
        {
            problems.insert(format!(
                "{folder} can't be written to. Make it a folder that this user owns"
            ));
        }
    }
    for inbox in &inboxes {
        for path in inbox.misfiled()? {
            problems.insert(format!(
                "{} was not claimed by any run. Move it up into the inbox",
                home.relative(&path)
            ));
        }
    }
    for agent in &team.agents {
        let rules = team.settings.rules(&agent.name);
        for grant in rules
            .read
            .iter()
            .chain(&rules.write)
            .filter(|grant| !grant.exists())
        {
            problems.insert(format!(
                "{} is granted {grant}, which doesn't exist. Make it, or mend the grant in \
                 orchestrator.toml",
                agent.name
            ));
        }
    }
    for rules in team
        .agents
        .iter()
        .map(|agent| team.settings.rules(&agent.name))
    {
        for grant in rules
            .read
            .iter()
            .chain(&rules.write)
            .filter(|grant| !team.is_sound(grant))
        {
            problems.insert(format!(
                "the grant of {grant} is ignored: it leads through a link where an agent can \
                 write. Grant the real path"
            ));
        }
    }
    let disk = rustix::fs::statvfs(home.root().as_std_path())?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) < LOW_SPACE {
        problems.insert("the home's disk has under 100 MiB free. Free some space".into());
    }
    Ok(problems)
}

fn prompts(team: &Team) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    for agent in &team.agents {
        paths.extend(
            team.prompt_files(agent)?
                .into_iter()
                .flatten()
                .filter(|path| path.symlink_metadata().is_ok()),
        );
    }
    let problem = |path| match (text::read(path), team.home.relative(path)) {
        (Err(cause), label) => Some(format!("{label} can't go in the prompt: {cause:#}")),
        (Ok(text), label) if text.len() > LARGEST_PROMPT_FILE && notes::day_of(label).is_none() => {
            Some(format!(
                "only the first 64 KiB of {label} go in the prompt. Shorten it"
            ))
        }
        (Ok(_), _) => None,
    };
    Ok(paths
        .iter()
        .map(|path| path.as_path())
        .filter_map(problem)
        .collect())
}

fn work(team: &Team) -> Result<BTreeSet<String>> {
    let status = Status::of(team)?;
    let mut problems: BTreeSet<_> = status.problems.into_iter().collect();
    for agent in status
        .agents
        .iter()
        .filter(|agent| agent.pending > 0 && agent.running == 0 && !agent.paused)
    {
        let age = Duration::from_secs(agent.oldest_seconds.unwrap_or_default());
        if age > NEGLECT && !status.serving && !agent.is_held {
            problems.insert(format!(
                "a letter has waited {} for {}. Start `orchestrator serve`, or run `orchestrator \
                 tick --all`",
                clock::roughly(age),
                agent.name
            ));
        }
    }
    Ok(problems)
}
