//! Moving in from OpenClaw. A whole plan is made first, so that a dry run and a real one say the
//! same.

mod cron;
mod draft;
mod duties;
mod files;
mod models;
mod policy;
mod report;
mod secrets;
mod source;
mod write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use serde_json::json;

use cron::Cron;
use draft::Draft;
use files::{Content, Files};
use models::Tiers;
pub use report::Report;
use secrets::Secrets;
use source::{Member, Source};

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

pub fn openclaw(folder: &Utf8Path, home: &Home, dry_run: bool) -> Result<Report> {
    let source = Source::open(folder)?;
    let mut report = Report {
        home: home.root().to_owned(),
        dry_run,
        ..Report::default()
    };
    let mut unnamed = |id| {
        report.leave(
            format!("the agent `{id}`"),
            "That can't be an agent's name here. Rename it in openclaw.json",
        )
    };
    let members: Vec<_> = source
        .members()
        .into_iter()
        .filter_map(|member| member.map_err(&mut unnamed).ok())
        .collect();
    let sources: Vec<_> = members
        .iter()
        .map(|member| &member.workspace)
        .chain([&source.root])
        .collect();
    if let Some(outer) = sources.iter().find(|outer| home.root().starts_with(outer)) {
        bail!(Misuse(format!(
            "the home would be inside {outer}, which must stay as it is. Name another with --home"
        )));
    }
    match members.first() {
        Some(central) if central.workspace.is_dir() => {}
        Some(Member {
            name, workspace, ..
        }) => bail!(Misuse(format!(
            "the workspace of {name}, the default agent, is not at {workspace}. Put it in \
             {folder}, or mend its path in {}",
            source::CONFIG
        ))),
        None => bail!(Misuse(format!(
            "no agent in {} has an id that can be used; rename them",
            source::CONFIG
        ))),
    }
    let cron = Cron::read(&source)?;
    let mut files = files::plan(&source, &members, &cron, &mut report)?;
    let members: Vec<_> = members
        .into_iter()
        .filter(|member| member.workspace.is_dir())
        .collect();
    review(&files, &mut report);
    files.insert(
        SETTINGS.into(),
        Content::Made(settings(&source, &members, &cron, home, &mut report)?.into()),
    );
    files.insert(".gitignore".into(), Content::Made(home::IGNORED.into()));
    let newcomers: Vec<_> = members
        .iter()
        .filter(|it| !home.path(&format!("agents/{}", it.name)).exists())
        .collect();
    write::all(home, files, &Secrets::of(&source), &mut report)?;
    if report.to_merge.is_some() {
        let restricted = newcomers
            .into_iter()
            .filter(|member| !policy::rules(&source, member).is_empty());
        report.paused = restricted.map(|member| member.name.clone()).collect();
        if !dry_run && !report.paused.is_empty() {
            Pauses::set(home, &report.paused.iter().collect::<Vec<_>>(), true)?;
        }
    }
    Ok(report)
}

fn settings(
    source: &Source,
    members: &[Member],
    cron: &Cron,
    home: &Home,
    report: &mut Report,
) -> Result<String> {
    let agents: Vec<_> = members.iter().map(|member| &member.name).collect();
    let mut draft = Draft::new(report, home, agents.clone());
    let tiers = Tiers::choose(source, members, cron);
    draft.add("the default agent", "", &json!({"central": agents.first()}));
    draft.add(
        "the time zone",
        "",
        &json!({"timezone": source.defaults()["userTimezone"]}),
    );
    tiers.write(&mut draft);
    models::write_search(source, members, &mut draft);
    duties::write_agents(source, members, cron, &tiers, &mut draft);
    duties::write_jobs(source, members, cron, &tiers, &mut draft);

    let text = draft.text.clone();
    let settings = Settings::of(&draft.text, home, &agents)?;
    for model in settings.paid_models() {
        report.variables.extend(
            model
                .provider
                .key_env
                .clone()
                .filter(|it| !report.variables.contains(it)),
        );
        if model.unpriced {
            report.change(
                &model.id,
                "No price is known, so it counts at the dearest. Add [prices.\"PROVIDER/MODEL\"], \
                 or `free = true` to its provider",
            );
        }
    }
    report.change(
        "spending",
        format!(
            "It is capped at {} a day. Change that under [budget]",
            settings.budget.day
        ),
    );
    report.change(
        "files and commands",
        "An agent reaches only its own folder and the shared ones. Grant more with `read`, \
         `write`, `hosts` and `network`",
    );
    for (key, advice) in UNTRANSLATED
        .into_iter()
        .filter(|(key, _)| !source.config[key].is_null())
    {
        report.leave(format!("`{key}` in {}", source::CONFIG), advice);
    }
    for (skill, keys) in source::fields(&source.config["skills"]["entries"]) {
        let names = source::fields(&keys["env"])
            .map(|(name, _)| name)
            .chain(keys.get("apiKey").map(|_| "its `primaryEnv`"));
        names.for_each(|name| {
            report.leave(
                format!("{name} for the skill {skill}"),
                "Put each in keys.env, and grant it with the agent's `env`",
            )
        });
    }
    Ok(text)
}

/// Reads the instructions for what won't work here.
fn review(files: &Files, report: &mut Report) {
    let is_history = |path: &Utf8Path| {
        path.iter()
            .any(|part| [home::NOTES, home::WORK, "handoffs", "mistakes"].contains(&part))
    };
    for (path, content) in files.iter().filter(|(path, _)| !is_history(path)) {
        let Some(text) = content
            .bytes()
            .ok()
            .and_then(|bytes| text::decode(&bytes).ok())
        else {
            home::is_markdown(path).then(|| {
                report.change(path, "These can't be read as text here. Save them as UTF-8")
            });
            continue;
        };
        report.scan(path.as_str(), &text);
        if path.ends_with(home::HEARTBEAT) && text.lines().any(|line| line.trim() == "tasks:") {
            report.change(
                path,
                "Its `tasks:` are read at every beat, whatever their intervals. Make each a job",
            );
        } else if path.ends_with(home::IDENTITY) && team::labelled(&text, "role").is_none() {
            report.change(
                path,
                "Agents choose each other by role. Add a line like `- **Role:** research`",
            );
        } else if path.starts_with("shared/global") && matches!(content, Content::File(_)) {
            report.change(
                "global/",
                "Every agent has these in its prompt. Drop any step that tells it to read them",
            );
        }
    }
}
