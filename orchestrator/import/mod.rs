//! Moving in from OpenClaw. A whole plan is made first, so that a dry run and a real one say the
//! same.

mod agents;
mod cron;
mod database;
mod draft;
mod files;
mod jobs;
mod models;
mod policy;
mod providers;
mod report;
mod search;
mod secrets;
mod source;
mod values;
mod write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use serde_json::json;

use cron::CronStore;
use database::StateDatabase;
use draft::SettingsDraft;
use files::{FilePlan, PlannedContent};
use models::Tiers;
use policy::Policies;
pub use report::ImportReport;
use secrets::Redactor;
use source::{CONFIG, ImportSource, SourceAgent};
use values::fields;

use crate::config::Settings;
use crate::home::{self, Home, SETTINGS};
use crate::problem::Misuse;
use crate::team::{self, Pauses};
use crate::text;

/// Parts of OpenClaw's configuration that are not translated, and what takes their place.
const UNTRANSLATED: [(&str, &str); 6] = [
    (
        "channels",
        "Slack, Telegram, DingTalk and Feishu can be set up under [channels]",
    ),
    (
        "bindings",
        "Route a chat to an agent with `chats` under [channels.NAME]",
    ),
    (
        "mcp",
        "Add each server under [mcp.NAME], with the agents that may use it",
    ),
    (
        "plugins",
        "There are no plugins. Lend a service, a command or an MCP server",
    ),
    (
        "hooks",
        "There are no hooks. Use a job, or post to the page's API",
    ),
    (
        "env",
        "Put its variables in keys.env, and grant each with an agent's `env`",
    ),
];

pub fn openclaw(folder: &Utf8Path, home: &Home, dry_run: bool) -> Result<ImportReport> {
    let source = ImportSource::open(folder)?;
    let mut report = ImportReport {
        home: home.root().to_owned(),
        dry_run,
        ..ImportReport::default()
    };
    let mut agents = Vec::new();
    for agent in source.agents() {
        match agent {
            Ok(agent) => agents.push(agent),
            Err(id) => report.note_left_out(
                format!("the agent `{id}`"),
                "That can't be an agent's name here. Rename it in openclaw.json",
            ),
        }
    }
    check_home_is_outside(home, &source, &agents)?;
    check_default_agent(&agents, folder)?;

    let database = StateDatabase::open(&source)?;
    let cron = CronStore::read(&source, &database)?;
    let mut files = files::plan(&source, &agents, &cron, home, &mut report)?;
    agents.retain(|agent| agent.workspace.is_dir());
    review_instructions(&files, &mut report);
    let tiers = Tiers::choose(&source, &agents, &cron);
    let policies = policy::translate(&source, &agents, &database, &cron, &tiers);
    let settings = settings_text(
        &source,
        &agents,
        &cron,
        &tiers,
        &policies,
        home,
        &mut report,
    )?;
    policy::report_the_rest(&source, &agents, &mut report);
    report_untranslated(&source, &mut report);
    files.insert(SETTINGS.into(), PlannedContent::Made(settings.into()));
    files.insert(
        ".gitignore".into(),
        PlannedContent::Made(home::IGNORED.into()),
    );

    let new_restricted_agents = agents
        .iter()
        .filter(|agent| !home.path(&format!("agents/{}", agent.name)).exists())
        .filter(|agent| policies.contains_key(&agent.name))
        .map(|agent| agent.name.clone())
        .collect();
    write::all(home, files, &Redactor::of(&source), &mut report)?;
    // Until the owner has merged the settings, these agents would work without their restrictions.
    if report.to_merge.is_some() {
        report.paused = new_restricted_agents;
        if !dry_run && !report.paused.is_empty() {
            Pauses::set(home, &report.paused.iter().collect::<Vec<_>>(), true)?;
        }
    }
    Ok(report)
}

fn check_home_is_outside(home: &Home, source: &ImportSource, agents: &[SourceAgent]) -> Result<()> {
    let workspaces = agents.iter().map(|agent| &agent.workspace);
    for folder in workspaces.chain([&source.root]) {
        if home.root().starts_with(folder) {
            bail!(Misuse(format!(
                "the home would be inside {folder}, which must stay as it is. Name another with \
                 --home"
            )));
        }
    }
    Ok(())
}

fn check_default_agent(agents: &[SourceAgent], folder: &Utf8Path) -> Result<()> {
    let Some(SourceAgent {
        name, workspace, ..
    }) = agents.first()
    else {
        bail!(Misuse(format!(
            "no agent in {CONFIG} has an id that can be used; rename them"
        )));
    };
    if !workspace.is_dir() {
        bail!(Misuse(format!(
            "the workspace of {name}, the default agent, is not at {workspace}. Put it in \
             {folder}, or mend its path in {CONFIG}"
        )));
    }
    Ok(())
}

fn settings_text(
    source: &ImportSource,
    agents: &[SourceAgent],
    cron: &CronStore,
    tiers: &Tiers<'_>,
    policies: &Policies,
    home: &Home,
    report: &mut ImportReport,
) -> Result<String> {
    let names: Vec<_> = agents.iter().map(|agent| &agent.name).collect();
    let zone = &source.defaults()["userTimezone"];
    let mut draft = SettingsDraft::new(report, home, names.clone());
    draft.add_keys("the default agent", &json!({"central": names.first()}));
    draft.add_keys("the time zone", &json!({"timezone": zone}));
    tiers.write(&mut draft);
    search::write(source, agents, &mut draft);
    agents::write(source, agents, cron, tiers, policies, &mut draft);
    jobs::write(source, agents, cron, tiers, policies, &mut draft);

    let text = draft.text;
    report_on_settings(&Settings::of(&text, home, &names)?, report);
    Ok(text)
}

/// Tells the owner which keys the new settings need, and which limits they bring.
fn report_on_settings(settings: &Settings, report: &mut ImportReport) {
    for model in settings.paid_models() {
        if let Some(variable) = &model.provider.key_env
            && !report.variables.contains(variable)
        {
            report.variables.push(variable.clone());
        }
        if model.unpriced {
            report.note_change(
                &model.id,
                "No price is known, so it counts at the dearest. Add [prices.\"PROVIDER/MODEL\"] \
                 with `input` and `output` in dollars per million tokens, or `free = true` to its \
                 provider",
            );
        }
    }
    report.note_change(
        "spending",
        format!(
            "It is capped at {} a day. Change that under [budget]",
            settings.budget.day
        ),
    );
    report.note_change(
        "files and commands",
        "An agent reaches only its own folder and the shared ones. Grant more with `read`, \
         `write`, `hosts` and `network`",
    );
}

fn report_untranslated(source: &ImportSource, report: &mut ImportReport) {
    if source.config_file.is_none() {
        report.note_left_out(
            "models and tool rules",
            format!(
                "There is no {CONFIG}, so the agents have the usual tools and Anthropic's models. \
                 If you have one, put it in the folder and import into a new home"
            ),
        );
    }
    for (key, advice) in UNTRANSLATED {
        if !source.config[key].is_null() {
            report.note_left_out(format!("`{key}` in {CONFIG}"), advice);
        }
    }
    for (skill, entry) in fields(&source.config["skills"]["entries"]) {
        let mut variables: Vec<_> = fields(&entry["env"]).map(|(name, _)| name).collect();
        if entry.get("apiKey").is_some() {
            variables.push("its `primaryEnv`");
        }
        for variable in variables {
            report.note_left_out(
                format!("{variable} for the skill {skill}"),
                "Put each in keys.env, and grant it with the agent's `env`",
            );
        }
    }
}

/// Reads the instructions for what won't work here.
fn review_instructions(files: &FilePlan, report: &mut ImportReport) {
    let is_history = |path: &Utf8Path| {
        path.iter()
            .any(|part| [home::NOTES, home::WORK, "handoffs", "mistakes"].contains(&part))
    };
    for (path, content) in files.iter().filter(|(path, _)| !is_history(path)) {
        let text = content.bytes().and_then(|bytes| Ok(text::decode(&bytes)?));
        let Ok(text) = text else {
            if home::is_markdown(path) {
                report.note_change(path, "These can't be read as text here. Save them as UTF-8");
            }
            continue;
        };
        report.note_mentions(path.as_str(), &text);
        if path.ends_with(home::HEARTBEAT) && text.lines().any(|line| line.trim() == "tasks:") {
            report.note_change(
                path,
                "Its `tasks:` are read at every beat, whatever their intervals. Make each a job",
            );
        } else if path.ends_with(home::IDENTITY) && team::labelled(&text, "role").is_none() {
            report.note_change(
                path,
                "Agents choose each other by role. Add a line like `- **Role:** research`",
            );
        } else if path.starts_with("shared/global") && matches!(content, PlannedContent::File(_)) {
            report.note_change(
                "global/",
                "Every agent has these in its prompt. Drop any step that tells it to read them",
            );
        }
    }
}
