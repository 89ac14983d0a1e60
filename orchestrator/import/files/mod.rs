//! Which file goes where.

mod agent;
mod skills;
mod walk;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::cron::CronStore;
use super::report::ImportReport;
use super::source::{self, ImportSource, SourceAgent};
use crate::home::{Home, SKILLS, WORK};
use crate::store;
use crate::text::count;

/// The folder of a home that holds the inboxes.
pub const INBOXES: &str = "shared/handoffs";
const SHARED_SKILLS: &str = "shared/skills";
/// The folders that owners commonly share between agents, and where each belongs in a home.
const SHARED_FOLDERS: [(&str, &str); 10] = [
    ("global", "shared/global"),
    ("personas", "personas"),
    ("mistakes", "shared/mistakes"),
    ("skills", SHARED_SKILLS),
    ("shared/global", "shared/global"),
    ("shared/personas", "personas"),
    ("shared/mistakes", "shared/mistakes"),
    ("shared/skills", SHARED_SKILLS),
    ("shared/context", "shared/context"),
    ("shared/handoffs", INBOXES),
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
        self.report_folder(from, to, files);
        Ok(())
    }

    /// Reports that so many files of a folder came, unless none did.
    fn report_folder(&mut self, from: &Utf8Path, to: &str, files: usize) {
        if files > 0 {
            let from = self.relative(from);
            let line = format!("{from}/ as {to}/: {}", count(files, "file"));
            self.report.came.push(line);
        }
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

    /// A path as the report shows it: from the state folder, if it is in there.
    fn relative<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(&self.source.root).unwrap_or(path)
    }
}
