//! Which file goes where.

mod skills;
mod walk;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::cron::CronStore;
use super::report::ImportReport;
use super::source::{self, ImportSource, SourceAgent};
use crate::home::{
    self, BOOTSTRAP, HEARTBEAT, Home, IDENTITY, MANUAL, MEMORY, NOTES, SKILLS, SOUL, SYNTHESIS,
    SYNTHESIS_PROMPT, WORK,
};
use crate::schedule::checklist;
use crate::text::count;
use crate::{store, text};

/// What keeps its place when a workspace becomes an agent's folder. The rest goes into `work/`.
const AGENT_FILES: [&str; 10] = [
    IDENTITY,
    SOUL,
    MANUAL,
    MEMORY,
    HEARTBEAT,
    BOOTSTRAP,
    SYNTHESIS,
    SYNTHESIS_PROMPT,
    NOTES,
    SKILLS,
];
const OWNER_PROFILE: &str = "shared/global/USER.md";
/// The folders that owners commonly share between agents, and where each belongs in a home.
const SHARED_FOLDERS: [(&str, &str); 10] = [
    ("global", "shared/global"),
    ("personas", "personas"),
    ("mistakes", "shared/mistakes"),
    ("skills", "shared/skills"),
    ("shared/global", "shared/global"),
    ("shared/personas", "personas"),
    ("shared/mistakes", "shared/mistakes"),
    ("shared/skills", "shared/skills"),
    ("shared/context", "shared/context"),
    ("shared/handoffs", "shared/handoffs"),
];
/// The entries of the state folder that are read for the settings, or are of use to OpenClaw alone.
const INTERNAL_FILES: [&str; 10] = [
    "openclaw.json",
    "exec-approvals.json",
    "update-check.json",
    "cron",
    "state",
    "logs",
    "backups",
    "canvas",
    "completions",
    "tmp",
];
const MAY_HOLD_KEYS: &str =
    "These may hold keys, and no key is copied. Put any that you need in keys.env";
const UNUSED: &str = "Nothing here uses these. Copy any that you need into an agent's work/";

#[derive(Clone)]
pub enum PlannedContent {
    /// A copy of this file.
    File(Utf8PathBuf),
    /// Bytes that the import has put together.
    Made(Vec<u8>),
}

/// The files to write, by their path from the home.
pub type FilePlan = BTreeMap<Utf8PathBuf, PlannedContent>;

struct Planner<'a> {
    source: &'a ImportSource,
    agents: &'a [SourceAgent],
    home: &'a Home,
    report: &'a mut ImportReport,
    files: FilePlan,
    /// Files and folders that have been dealt with, or that no walk may enter.
    taken: Vec<Utf8PathBuf>,
    /// The folders that the walk is in. A link to one of them would lead in a circle.
    open_folders: Vec<Utf8PathBuf>,
}

pub fn plan(
    source: &ImportSource,
    agents: &[SourceAgent],
    cron: &CronStore,
    home: &Home,
    report: &mut ImportReport,
) -> Result<FilePlan> {
    let mut taken = vec![source.root.clone(), home.root().to_owned()];
    taken.extend(agents.iter().map(|agent| agent.workspace.clone()));
    let mut planner = Planner {
        source,
        agents,
        home,
        report,
        files: FilePlan::new(),
        taken,
        open_folders: Vec::new(),
    };
    planner.plan_shared_folders()?;
    planner.plan_extra_skills()?;
    for agent in agents {
        planner.plan_agent(agent, cron)?;
    }
    planner.apply_skill_rules()?;
    planner.plan_the_rest()?;
    Ok(planner.files)
}

impl PlannedContent {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::File(path) => std::fs::read(path).with_context(|| format!("can't read {path}")),
            Self::Made(bytes) => Ok(bytes.clone()),
        }
    }

    /// The content, trimmed. It is in UTF-8 if its encoding can be told, and otherwise as it is.
    fn trimmed_text(&self) -> Result<Vec<u8>> {
        let mut bytes = self.bytes()?;
        if let Ok(text) = text::decode(&bytes) {
            bytes = text.into_bytes();
        }
        Ok(bytes.trim_ascii().to_vec())
    }
}

impl Planner<'_> {
    fn plan_shared_folders(&mut self) -> Result<()> {
        for (from, to) in SHARED_FOLDERS {
            self.plan_shared_folder(&self.source.root.join(from), to)?;
        }
        // Some owners keep these in the default agent's workspace, but skills there are its own.
        if let Some(central) = self.agents.first() {
            for (from, to) in SHARED_FOLDERS {
                let from = central.workspace.join(from);
                if !from.ends_with(SKILLS) {
                    self.plan_shared_folder(&from, to)?;
                }
            }
        }
        Ok(())
    }

    fn plan_shared_folder(&mut self, from: &Utf8Path, to: &str) -> Result<()> {
        let files = self.take(from, to.into())?;
        if files > 0 {
            let line = format!(
                "{}/ as {to}/: {}",
                self.relative(from),
                count(files, "file")
            );
            self.report.came.push(line);
        }
        Ok(())
    }

    fn plan_agent(&mut self, agent: &SourceAgent, cron: &CronStore) -> Result<()> {
        let SourceAgent {
            name, workspace, ..
        } = agent;
        if !workspace.is_dir() {
            self.report.note_left_out(
                format!("{name}'s workspace, {workspace}"),
                "It is not there. Put it in the folder that you import, and import again",
            );
            return Ok(());
        }
        let folder = Utf8PathBuf::from(format!("agents/{name}"));
        let work = folder.join(WORK);
        let files_before = self.files.len();
        let taken_before = self.taken.len();

        for file in AGENT_FILES {
            self.take(&home::any_case(workspace, file), folder.join(file))?;
        }
        let workshop = format!("agents/{name}/agent/workshop-skills");
        self.take(&workspace.join(".agents/skills"), folder.join(SKILLS))?;
        self.take(&self.source.root.join(workshop), folder.join(SKILLS))?;
        self.merge_into_manual(agent, &folder)?;
        self.plan_heartbeat(agent, cron, &folder)?;
        self.files
            .entry(folder.join(IDENTITY))
            .or_insert(PlannedContent::Made(identity_of(agent).into()));
        self.take_entries(workspace, &work)?;
        // Another agent may share this workspace, and must get its files too.
        self.taken.truncate(taken_before);

        let files = count(self.files.len() - files_before, "file");
        let line = format!(
            "the agent {name}, from {}/: {files}",
            self.relative(workspace)
        );
        self.report.came.push(line);
        if self.files.keys().any(|path| path.starts_with(&work)) {
            self.report.note_change(
                name,
                "Their other files are in work/ now, the only place where they can write. Mend \
                 any path to those",
            );
        }
        if workspace.join("BOOT.md").exists() {
            self.report.note_change(
                format!("{name}'s BOOT.md"),
                "Nothing runs at start-up. Make it a job, or part of HEARTBEAT.md",
            );
        }
        self.leave_out_hidden(workspace);
        Ok(())
    }

    fn plan_heartbeat(
        &mut self,
        agent: &SourceAgent,
        cron: &CronStore,
        folder: &Utf8Path,
    ) -> Result<()> {
        if let Some(job) = cron.heartbeats.get(agent.name.as_str())
            && let Some(checklist) = &job.checklist
        {
            let checklist = PlannedContent::Made(checklist.clone().into());
            // With a checklist in its database, OpenClaw no longer read the file.
            if let Some(stale) = self.files.insert(folder.join(HEARTBEAT), checklist) {
                self.files.insert(folder.join(WORK).join(HEARTBEAT), stale);
            }
        }
        let heartbeat = self.source.section_for(agent, "heartbeat");
        let Some(prompt) = heartbeat["prompt"].as_str() else {
            return Ok(());
        };
        // OpenClaw called no model while the checklist was there and empty, whatever the prompt.
        let file = folder.join(HEARTBEAT);
        let planned = self.planned_text(&file)?;
        let planned = text::without_comments(&String::from_utf8_lossy(&planned));
        if self.files.contains_key(&file) && !checklist::asks_for_anything(&planned) {
            self.report.note_left_out(
                format!("{}'s heartbeat prompt", agent.name),
                "It never ran, since the checklist is empty. To have it run, put it in HEARTBEAT.md",
            );
        } else {
            self.append(file, "", prompt.trim().as_bytes())?;
        }
        Ok(())
    }

    /// OpenClaw put TOOLS.md and USER.md in every prompt, so they go at the end of the manual.
    fn merge_into_manual(&mut self, agent: &SourceAgent, folder: &Utf8Path) -> Result<()> {
        for (file, heading) in [
            ("TOOLS.md", "## Tools\n\n"),
            ("USER.md", "## About the owner\n\n"),
        ] {
            let Some(text) = self.read(agent, file) else {
                continue;
            };
            self.taken.push(home::any_case(&agent.workspace, file));
            // What one agent knows of the owner may not be for the others.
            if file == "USER.md" && self.all_agents_have(file, &text) {
                let profile = PlannedContent::Made([&text, &b"\n"[..]].concat());
                self.files.entry(OWNER_PROFILE.into()).or_insert(profile);
            }
            if !text.is_empty() && text != self.planned_text(OWNER_PROFILE.into())? {
                self.append(folder.join(MANUAL), heading, &text)?;
                self.report.note_change(
                    &agent.name,
                    format!("Their {file} is now the end of their AGENTS.md. Edit it there"),
                );
            }
        }
        Ok(())
    }

    /// Plans or reports whatever else is in the state folder.
    fn plan_the_rest(&mut self) -> Result<()> {
        let root = &self.source.root;
        if self.agents.iter().any(|agent| agent.workspace == *root) {
            return Ok(());
        }
        if let Some(central) = self.agents.first() {
            let to = format!("agents/{}/{WORK}/shared", central.name);
            self.take(&root.join("shared"), to.into())?;
        }
        for path in store::list_with_leftovers(root)? {
            let name = path.file_name().unwrap_or_default();
            let is_internal = INTERNAL_FILES.contains(&name)
                || source::CONFIG_NAMES.iter().any(|it| name.starts_with(it));
            if is_internal || self.taken.iter().any(|taken| taken.starts_with(&path)) {
                continue;
            }
            match name {
                "agents" => self.report.note_left_out(
                    "sessions",
                    "Conversations start afresh. What should last belongs in MEMORY.md",
                ),
                "credentials" | "identity" | "devices" => {
                    self.report.note_left_out(name, MAY_HOLD_KEYS)
                }
                _ => self.report.note_left_out(name, UNUSED),
            }
        }
        self.leave_out_hidden(root);
        Ok(())
    }

    /// The text of a file in an agent's workspace, if it is there and may be copied.
    fn read(&self, agent: &SourceAgent, file: &str) -> Option<Vec<u8>> {
        let real = self.follow(&home::any_case(&agent.workspace, file))?;
        if !real.is_file() {
            return None;
        }
        PlannedContent::File(real).trimmed_text().ok()
    }

    fn all_agents_have(&self, file: &str, text: &[u8]) -> bool {
        self.agents
            .iter()
            .all(|agent| self.read(agent, file).as_deref() == Some(text))
    }

    /// The text that is planned for a path so far, which may be none.
    fn planned_text(&self, path: &Utf8Path) -> Result<Vec<u8>> {
        match self.files.get(path) {
            Some(content) => content.trimmed_text(),
            None => Ok(Vec::new()),
        }
    }

    fn append(&mut self, target: Utf8PathBuf, heading: &str, more: &[u8]) -> Result<()> {
        let old = self.planned_text(&target)?;
        let whole = [&old[..], b"\n\n", heading.as_bytes(), more, b"\n"].concat();
        self.files.insert(
            target,
            PlannedContent::Made(whole.trim_ascii_start().into()),
        );
        Ok(())
    }

    /// A path as the report shows it: from the state folder, if it is in there.
    fn relative<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(&self.source.root).unwrap_or(path)
    }
}

/// An IDENTITY.md for an agent that has none, from what the configuration says of it.
fn identity_of(agent: &SourceAgent) -> String {
    let mut identity = format!("# {}\n\n", agent.name);
    for key in ["name", "emoji", "theme"] {
        if let Some(value) = agent.entry["identity"][key].as_str() {
            identity += &format!("- **{key}:** {value}\n");
        }
    }
    identity
}
