//! Skills: those in OpenClaw's extra folders, and which agent had which.

use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex_lite::Regex;

use super::{FilePlan, MAY_HOLD_KEYS, Planner, SHARED_SKILLS};
use crate::home::{SKILL, SKILLS};
use crate::import::source::SourceAgent;
use crate::import::values::{field_in_any_case, own_or_general, texts};
use crate::team::{Skill, Skills};
use crate::{name, text};

struct PlannedSkill {
    /// Its folder, from the home.
    folder: Utf8PathBuf,
    /// All that OpenClaw's settings may call it: its name, its folder's, and its `skillKey`.
    names: Vec<String>,
}

impl Planner<'_> {
    /// Plans the skills that OpenClaw loaded from further folders. They have the last place there,
    /// so none replaces a skill that is planned already.
    pub(super) fn plan_extra_skills(&mut self) -> Result<()> {
        let source = self.source;
        if let Some(personal) = source.personal_skills() {
            self.plan_skills_in(&personal)?;
        }
        for typed in texts(&source.config["skills"]["load"]["extraDirs"]) {
            if self.plan_skills_in(&source.locate(typed))? == 0 {
                self.report.note_left_out(
                    format!("the skills in {typed}"),
                    "The folder is not there, or has no further skill. Put it in the folder that \
                     you import and import again, or use `orchestrator skills add`",
                );
            }
        }
        Ok(())
    }

    /// Takes only the skills, since such a folder may hold anything. Returns how many files came.
    fn plan_skills_in(&mut self, extra: &Utf8Path) -> Result<usize> {
        let Ok(extra) = extra.canonicalize_utf8() else {
            return Ok(0);
        };
        let (found, _) = Skills::files(&extra);
        let folders: Vec<_> = found.iter().filter_map(|file| file.parent()).collect();
        let mut files = 0;
        for folder in &folders {
            let is_inside_another = folders
                .iter()
                .any(|it| it != folder && folder.starts_with(it));
            let is_taken = self.taken.iter().any(|taken| {
                *taken == *folder || (taken.ends_with(SKILLS) && folder.starts_with(taken))
            });
            if is_inside_another || is_taken || folder.starts_with(self.home.root()) {
                continue;
            }
            let to = Utf8Path::new(SHARED_SKILLS).join(folder.file_name().unwrap_or_default());
            if self.is_private(&folder.canonicalize_utf8()?) {
                self.leave_out(folder, MAY_HOLD_KEYS);
            } else if self.files.keys().any(|path| path.starts_with(&to)) {
                let advice = "Another skill of the same name came first. Merge them by hand";
                self.leave_out(folder, advice);
            } else {
                files += self.take(folder, to)?;
            }
        }
        self.report_folder(&extra, SHARED_SKILLS, files);
        Ok(files)
    }

    /// Keeps each skill from the agents that didn't have it. Every agent has every shared skill
    /// here, so one that only some had moves into their own folders.
    pub(super) fn apply_skill_rules(&mut self) -> Result<()> {
        let agents: Vec<_> = self
            .agents
            .iter()
            .filter(|it| it.workspace.is_dir())
            .collect();
        for agent in &agents {
            for skill in self.planned_skills(&own_skills(agent))? {
                if !self.may_use(agent, &skill) {
                    self.remove_skill(&skill);
                    self.report_unused(&skill);
                }
            }
        }
        for skill in self.planned_skills(SHARED_SKILLS.into())? {
            let mut users = agents.clone();
            users.retain(|agent| self.may_use(agent, &skill));
            if users.len() == agents.len() {
                continue;
            }
            let files = self.remove_skill(&skill);
            if users.is_empty() {
                self.report_unused(&skill);
            }
            for agent in users {
                self.give_skill(agent, &skill, &files);
            }
        }
        Ok(())
    }

    fn planned_skills(&self, root: &Utf8Path) -> Result<Vec<PlannedSkill>> {
        static SKILL_KEY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"skillKey["']?\s*:\s*["']?([\w.-]+)"#).expect("the pattern is valid")
        });
        let mut skills = Vec::new();
        for (path, content) in &self.files {
            let is_skill = path
                .file_name()
                .is_some_and(|it| it.eq_ignore_ascii_case(SKILL));
            let Some(folder) = path.parent().filter(|_| is_skill && path.starts_with(root)) else {
                continue;
            };
            let text = text::decode(&content.bytes()?).unwrap_or_default();
            let key = SKILL_KEY.captures(&text).map(|found| name::fold(&found[1]));
            let mut names = vec![name::fold(folder.file_name().unwrap_or_default())];
            names.extend(key);
            names.push(Skill::of(self.home, &self.home.root().join(path), Ok(text)).name);
            let folder = folder.to_owned();
            skills.push(PlannedSkill { folder, names });
        }
        Ok(skills)
    }

    /// A skill can be switched off for all, or be missing from an agent's list.
    fn may_use(&self, agent: &SourceAgent, skill: &PlannedSkill) -> bool {
        let entries = &self.source.config["skills"]["entries"];
        let is_off = |name: &String| field_in_any_case(entries, name)["enabled"] == false;
        let list = own_or_general(&agent.entry, self.source.defaults(), "skills");
        let is_listed = texts(list).any(|listed| skill.names.contains(&name::fold(listed)));
        !skill.names.iter().any(is_off) && (list.is_null() || is_listed)
    }

    /// Takes a skill's files out of the plan, and returns them by their path from its folder.
    fn remove_skill(&mut self, skill: &PlannedSkill) -> FilePlan {
        let mut removed = FilePlan::new();
        self.files.retain(|path, content| {
            let Ok(inner) = path.strip_prefix(&skill.folder) else {
                return true;
            };
            removed.insert(inner.to_owned(), content.clone());
            false
        });
        removed
    }

    fn give_skill(&mut self, agent: &SourceAgent, skill: &PlannedSkill, files: &FilePlan) {
        let folder = own_skills(agent).join(skill.folder.file_name().unwrap_or_default());
        // An agent's own skill wins over a shared one of the same name.
        if self.files.keys().any(|path| path.starts_with(&folder)) {
            return;
        }
        for (inner, content) in files {
            self.files.insert(folder.join(inner), content.clone());
        }
        self.report.note_change(
            folder,
            "Only some agents had these skills, so each has a copy. Move one to shared/skills/ to \
             give it to all",
        );
    }

    fn report_unused(&mut self, skill: &PlannedSkill) {
        self.report.note_left_out(
            &skill.folder,
            "These skills were switched off, or not on their agent's list. `orchestrator skills \
             add` installs one",
        );
    }
}

fn own_skills(agent: &SourceAgent) -> Utf8PathBuf {
    format!("agents/{}/{SKILLS}", agent.name).into()
}
