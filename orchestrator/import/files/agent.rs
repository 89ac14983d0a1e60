//! Turning a workspace into an agent's folder.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{PlannedContent, Planner};
use crate::home::{
    self, BOOTSTRAP, HEARTBEAT, IDENTITY, MANUAL, MEMORY, NOTES, SKILLS, SOUL, SYNTHESIS,
    SYNTHESIS_PROMPT, WORK,
};
use crate::import::cron::CronStore;
use crate::import::source::SourceAgent;
use crate::schedule::checklist;
use crate::text::{self, count};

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

impl Planner<'_> {
    pub(super) fn plan_agent(&mut self, agent: &SourceAgent, cron: &CronStore) -> Result<()> {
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
                "It never ran, since the checklist is empty. To have it run, put it in \
                 HEARTBEAT.md",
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
            let Some(text) = self.text_in_workspace(agent, file) else {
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

    /// The text of a file in an agent's workspace, if it is there and may be copied.
    fn text_in_workspace(&self, agent: &SourceAgent, file: &str) -> Option<Vec<u8>> {
        let real = self.follow(&home::any_case(&agent.workspace, file))?;
        if !real.is_file() {
            return None;
        }
        PlannedContent::File(real).trimmed_text().ok()
    }

    fn all_agents_have(&self, file: &str, text: &[u8]) -> bool {
        self.agents
            .iter()
            .all(|agent| self.text_in_workspace(agent, file).as_deref() == Some(text))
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
}

impl PlannedContent {
    /// The content, trimmed. It is in UTF-8 if its encoding can be told, and otherwise as it is.
    fn trimmed_text(&self) -> Result<Vec<u8>> {
        let mut bytes = self.bytes()?;
        if let Ok(text) = text::decode(&bytes) {
            bytes = text.into_bytes();
        }
        Ok(bytes.trim_ascii().to_vec())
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
