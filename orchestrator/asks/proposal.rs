//! The changes that an agent may propose, as edits to the owner's files.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::Utf8PathBuf;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::LARGEST_SUMMARY;
use super::job::JobChange;
use crate::clock::Time;
use crate::config::Settings;
use crate::id::Id;
use crate::memory::passage::Passage;
use crate::memory::versions;
use crate::name::Name;
use crate::projects::{Plan, PlanFile};
use crate::skills::cases;
use crate::store::Staged;
use crate::team::{NewAgent, Skill, Team};
use crate::{clock, home, text};

const LESSONS: &str = "## Lessons";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proposal {
    Job(JobChange),
    Agent(NewAgent),
    Lesson {
        persona: String,
        text: String,
        date: NaiveDate,
    },
    Skill {
        name: Name,
        content: String,
        cases: Option<String>,
    },
    /// A new plan, or the new text of one.
    Project {
        name: Name,
        content: String,
    },
    /// All that one marked run would have changed in the files of a prompt.
    Passages(Vec<Passage>),
}

/// A change to one file.
struct Edit {
    path: Utf8PathBuf,
    /// The file as it is saved, of which `old` is the text.
    bytes: Vec<u8>,
    old: String,
    new: String,
}

/// What a proposal would do to the files as they are now.
struct Change {
    headline: String,
    edits: Vec<Edit>,
}

impl Proposal {
    /// Returns a headline that says what would be done, and the diff.
    pub fn show(&self, team: &Team) -> Result<(String, String)> {
        let Change { headline, edits } = self.change(team)?;
        Ok((headline, diff(team, &edits)))
    }

    /// Stages the files as they will be, with a copy of each as it was. They may have changed since
    /// the owner was `shown` the diff, as long as the same lines come and go.
    pub(super) fn stage(
        &self,
        team: &Team,
        ask: Id,
        asked_at: Time,
        shown: &str,
    ) -> Result<Vec<Staged>> {
        let home = &team.home;
        let edits = self.change(team)?.edits;
        ensure!(
            changed_lines(&diff(team, &edits)).eq(changed_lines(shown)),
            "the change is no longer the one shown"
        );
        let mut staged = Vec::new();
        for edit in edits {
            let id = ask.child(asked_at, home.relative(&edit.path));
            staged.extend(versions::keep(home, &edit.path, id)?);
            let content = text::revised(&edit.bytes, &edit.new)?;
            // A link stays a link, and the file behind it is replaced.
            let target = edit.path.canonicalize_utf8().unwrap_or(edit.path);
            staged.push(Staged::write(home.root(), &target, id, content)?);
        }
        Ok(staged)
    }

    fn change(&self, team: &Team) -> Result<Change> {
        let change = match self {
            Self::Job(job) => change_job(team, job)?,
            Self::Agent(agent) => add_agent(team, agent)?,
            Self::Lesson {
                persona,
                text,
                date,
            } => add_lesson(team, persona, text, *date)?,
            Self::Skill {
                name,
                content,
                cases,
            } => write_skill(team, name, content, cases.as_deref())?,
            Self::Project { name, content } => write_project(team, name, content)?,
            Self::Passages(passages) => change_passages(team, passages)?,
        };
        ensure!(
            change.edits.iter().any(|edit| edit.old != edit.new),
            "it would change nothing"
        );
        ensure!(
            change
                .edits
                .iter()
                .all(|edit| edit.new.len() <= LARGEST_SUMMARY),
            "a file would be over 256 KiB"
        );
        Ok(change)
    }
}

impl Edit {
    /// An edit that changes nothing yet. A file that is missing counts as empty.
    fn of(path: Utf8PathBuf) -> Result<Self> {
        let bytes = if path.exists() {
            text::read_bytes(&path)?
        } else {
            Vec::new()
        };
        let old = text::decode(&bytes)?;
        Ok(Self {
            path,
            bytes,
            new: old.clone(),
            old,
        })
    }

    fn replacing(path: Utf8PathBuf, text: &str) -> Result<Self> {
        Ok(Self {
            new: format!("{}\n", text.trim()),
            ..Self::of(path)?
        })
    }
}

fn change_job(team: &Team, change: &JobChange) -> Result<Change> {
    let mut edit = Edit::of(team.home.settings())?;
    // Adding a job to a file that a failed save has emptied would make it pass for valid settings.
    ensure!(
        team.settings.is_blank || (team.settings_flaw.is_none() && !edit.old.trim().is_empty()),
        "{} must be mended first",
        home::SETTINGS
    );
    let (headline, new) = change.apply(&edit.old)?;
    let agents: Vec<_> = team.agents.iter().map(|agent| &agent.name).collect();
    let settings = Settings::of(&new, &team.home, &agents)?;
    if let Some(job) = settings.jobs.iter().find(|job| job.name == change.name) {
        let now = clock::now();
        if job.enabled && job.timetable.next(now, now).is_none() {
            bail!("its time has passed, so it could never fire");
        }
        if let Some(host) = job
            .agent
            .as_ref()
            .and_then(|agent| settings.remote_host_of(agent))
        {
            bail!(
                "its agent lives on `{host}`, which has its own settings, so that agent must \
                 propose it"
            );
        }
    }
    edit.new = new;
    Ok(Change {
        headline,
        edits: vec![edit],
    })
}

fn add_agent(team: &Team, agent: &NewAgent) -> Result<Change> {
    if let Some(host) = team.settings.remote_host_of(&agent.name) {
        bail!("a new agent would live on `{host}`, so an agent there must propose it");
    }
    let edits = agent
        .files(&team.home)?
        .into_iter()
        .map(|(path, new)| Edit {
            path,
            bytes: Vec::new(),
            old: String::new(),
            new,
        });
    Ok(Change {
        headline: format!("add the agent `{}`", agent.name),
        edits: edits.collect(),
    })
}

fn add_lesson(team: &Team, persona: &str, lesson: &str, date: NaiveDate) -> Result<Change> {
    let persona = team
        .personas()
        .find(persona)
        .map_err(|cause| anyhow!(cause))?;
    ensure!(!lesson.trim().is_empty(), "a lesson needs some text");
    let line = format!("- {date}: {}", text::gist(lesson, usize::MAX));
    let mut edit = Edit::of(team.home.root().join(&persona.path))?;
    edit.new = with_lesson(&edit.old, &line);
    Ok(Change {
        headline: format!("give the persona `{}` a lesson", persona.name),
        edits: vec![edit],
    })
}

fn write_skill(team: &Team, name: &Name, content: &str, cases: Option<&str>) -> Result<Change> {
    let mut skills = team.skills().all.iter();
    let existing = skills.find(|skill| skill.owner.is_none() && skill.name == name.as_str());
    let (verb, folder) = match existing {
        Some(skill) => ("replace", skill.folder.clone()),
        None => ("add", home::any_case(&team.home.skills(), name.as_str())),
    };
    let skill_file = Edit::replacing(home::any_case(&folder, home::SKILL), content)?;
    if let Some(problem) = Skill::of(&team.home, &skill_file.path, Ok(content.into())).problem {
        bail!(problem);
    }
    let mut edits = vec![skill_file];
    if let Some(cases) = cases.filter(|cases| !cases.trim().is_empty()) {
        cases::parse(cases).context("its cases can't be used")?;
        edits.push(Edit::replacing(cases::file(&folder, cases::CASES), cases)?);
    }
    Ok(Change {
        headline: format!("{verb} the skill `{name}`"),
        edits,
    })
}

fn write_project(team: &Team, name: &Name, content: &str) -> Result<Change> {
    let plan = Plan::parse(&text::with_line_feeds(content))?;
    team.find(plan.agent.as_str())
        .map_err(|cause| anyhow!(cause))?;
    if let Some(host) = team.settings.remote_host_of(&plan.agent) {
        bail!("its agent lives on `{host}`, so that agent must propose it");
    }
    let (verb, path) = match PlanFile::named(&team.home, name)? {
        Some(file) => ("change", file.path),
        None => ("start", team.home.projects().join(format!("{name}.md"))),
    };
    let open = text::count(plan.items.len() - plan.done().count(), "step");
    Ok(Change {
        headline: format!(
            "{verb} the project `{name}`: {open} by {}, with a budget of {}",
            plan.agent, plan.budget
        ),
        edits: vec![Edit::replacing(path, content)?],
    })
}

fn change_passages(team: &Team, passages: &[Passage]) -> Result<Change> {
    let mut edits = BTreeMap::<_, Edit>::new();
    for passage in passages {
        let edit = match edits.entry(&passage.path) {
            Entry::Occupied(earlier) => earlier.into_mut(),
            Entry::Vacant(slot) => slot.insert(Edit::of(team.home.root().join(&passage.path))?),
        };
        edit.new = passage.apply(&edit.new)?;
    }
    let paths: Vec<_> = edits.keys().map(|path| path.as_str()).collect();
    Ok(Change {
        headline: format!("change {}", paths.join(" and ")),
        edits: edits.into_values().collect(),
    })
}

fn diff(team: &Team, edits: &[Edit]) -> String {
    let diffs = edits.iter().map(|edit| {
        text::diff(
            team.home.relative(&edit.path).as_str(),
            &edit.old,
            &edit.new,
        )
    });
    team.settings.secrets.mask(diffs.collect::<String>())
}

/// The lines that a diff adds or removes. Blank ones and the heading for lessons are left out,
/// since they come and go with a change's place in its file.
fn changed_lines(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines()
        .filter(|line| line.starts_with(['+', '-']) && !["", LESSONS].contains(&&line[1..]))
}

/// Adds a lesson at the end of a persona's section on lessons, which is made if there is none.
fn with_lesson(persona: &str, lesson: &str) -> String {
    let mut lines: Vec<_> = persona.lines().collect();
    if let Some(heading) = lines.iter().rposition(|line| is_lessons_heading(line)) {
        let mut last_filled = heading;
        for (place, line) in lines.iter().enumerate().skip(heading + 1) {
            if line.starts_with('#') {
                break;
            }
            if !line.trim().is_empty() {
                last_filled = place;
            }
        }
        lines.insert(last_filled + 1, lesson);
    } else {
        if lines.last().is_some_and(|line| !line.trim().is_empty()) {
            lines.push("");
        }
        lines.extend([LESSONS, lesson]);
    }
    // A last line that has no end gets none, unless the lesson follows it.
    let has_last_end = persona.ends_with('\n') || lines.last() == Some(&lesson);
    lines.join("\n") + if has_last_end { "\n" } else { "" }
}

fn is_lessons_heading(line: &str) -> bool {
    let title = line.trim_matches(['#', ' ']).to_lowercase();
    line.starts_with('#') && title.starts_with("lessons")
}
