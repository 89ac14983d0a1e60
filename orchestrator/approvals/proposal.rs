//! The changes that an agent may propose, as edits to the owner's files.

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::Utf8PathBuf;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Approval;
use super::job::JobChange;
use crate::config::{Job, Settings};
use crate::memory::versions;
use crate::name::Name;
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
}

struct Edit {
    path: Utf8PathBuf,
    /// As it is on disk, if it is.
    saved: Option<Vec<u8>>,
    old: String,
    new: String,
}

impl Proposal {
    /// What would be done, and the diff.
    pub fn show(&self, team: &Team) -> Result<(String, String)> {
        let (headline, edits) = self.edits(team)?;
        Ok((headline, diff(team, &edits)))
    }

    /// The files as they will be, with a copy of each as it was. They may have changed since the
    /// owner was shown the diff, as long as the same lines come and go.
    pub(super) fn stage(&self, team: &Team, approval: &Approval) -> Result<Vec<Staged>> {
        let home = &team.home;
        let (_, edits) = self.edits(team)?;
        ensure!(
            changed_lines(&diff(team, &edits)).eq(changed_lines(&approval.summary)),
            "the change is no longer the one shown"
        );
        let mut staged = Vec::new();
        for Edit {
            path, saved, new, ..
        } in edits
        {
            let id = approval.id.child(approval.asked_at, home.relative(&path));
            let is_crlf = saved.as_ref().is_some_and(|bytes| bytes.contains(&b'\r'));
            staged.extend(versions::keep(home, &path, id)?);
            let real = path.canonicalize_utf8().unwrap_or(path);
            staged.push(Staged::write(
                home.root(),
                &real,
                id,
                if is_crlf {
                    new.replace('\n', "\r\n")
                } else {
                    new
                },
            )?);
        }
        Ok(staged)
    }

    fn edits(&self, team: &Team) -> Result<(String, Vec<Edit>)> {
        let home = &team.home;
        let (headline, edits) = match self {
            Self::Job(change) => {
                let mut edit = Edit::of(home.settings())?;
                let (headline, new) = change.apply(&edit.old)?;
                let settings = Settings::of(
                    &new,
                    home,
                    &team
                        .agents
                        .iter()
                        .map(|agent| &agent.name)
                        .collect::<Vec<_>>(),
                )?;
                let has_passed = |job: &Job| {
                    job.name == change.name
                        && job.enabled
                        && job.timetable.next(clock::now(), clock::now()).is_none()
                };
                ensure!(
                    !settings.jobs.iter().any(has_passed),
                    "its time has passed, so it could never fire"
                );
                let agent = settings
                    .jobs
                    .iter()
                    .find(|job| job.name == change.name)
                    .and_then(|job| job.agent.as_ref());
                if let Some(host) = agent.and_then(|agent| settings.away(agent)) {
                    bail!(
                        "its agent lives on `{host}`, which has its own settings, so that agent \
                         must propose it"
                    );
                }
                edit.new = new;
                (headline, vec![edit])
            }
            Self::Agent(agent) => {
                if let Some(host) = team.settings.away(&agent.name) {
                    bail!("a new agent would live on `{host}`, so an agent there must propose it");
                }
                let files = agent.files(home)?.into_iter().map(|(path, new)| Edit {
                    path,
                    saved: None,
                    old: String::new(),
                    new,
                });
                (format!("add the agent `{}`", agent.name), files.collect())
            }
            Self::Lesson {
                persona,
                text,
                date,
            } => {
                let persona = team
                    .personas()
                    .find(persona)
                    .map_err(|cause| anyhow!(cause))?;
                ensure!(!text.trim().is_empty(), "a lesson needs some text");
                let mut edit = Edit::of(home.root().join(&persona.path))?;
                edit.new = with_lesson(
                    &edit.old,
                    &format!("- {date}: {}", text::gist(text, usize::MAX)),
                );
                (
                    format!("give the persona `{}` a lesson", persona.name),
                    vec![edit],
                )
            }
            Self::Skill {
                name,
                content,
                cases,
            } => {
                let shared = team
                    .skills()
                    .all
                    .iter()
                    .find(|it| it.owner.is_none() && it.name == name.as_str());
                let folder = shared.map_or_else(
                    || home::any_case(&home.skills(), name.as_str()),
                    |it| it.folder.clone(),
                );
                let edit = |path, text: &str| {
                    Ok::<_, anyhow::Error>(Edit {
                        new: format!("{}\n", text.trim()),
                        ..Edit::of(path)?
                    })
                };
                let mut edits = vec![edit(home::any_case(&folder, home::SKILL), content)?];
                Skill::of(home, &edits[0].path, Ok(content.clone()))
                    .problem
                    .map_or(Ok(()), |it| Err(anyhow!(it)))?;
                if let Some(cases) = cases.as_ref().filter(|cases| !cases.trim().is_empty()) {
                    cases::parse(cases).context("its cases can't be used")?;
                    edits.push(edit(cases::file(&folder, cases::CASES), cases)?);
                }
                (
                    format!(
                        "{} the skill `{name}`",
                        if shared.is_some() { "replace" } else { "add" }
                    ),
                    edits,
                )
            }
        };
        ensure!(
            edits.iter().any(|edit| edit.old != edit.new),
            "it would change nothing"
        );
        ensure!(
            edits
                .iter()
                .all(|edit| edit.new.len() <= super::LARGEST_SUMMARY),
            "a file would be over 256 KiB"
        );
        Ok((headline, edits))
    }
}

impl Edit {
    fn of(path: Utf8PathBuf) -> Result<Self> {
        let saved = path.exists().then(|| text::read_bytes(&path)).transpose()?;
        let old = text::decode(saved.as_deref().unwrap_or_default())?;
        Ok(Self {
            path,
            saved,
            old,
            new: String::new(),
        })
    }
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

/// Blank lines, and the heading for lessons, come and go with a change's place in its file.
fn changed_lines(diff: &str) -> impl Iterator<Item = &str> {
    diff.lines()
        .filter(|line| line.starts_with(['+', '-']) && !["", LESSONS].contains(&&line[1..]))
}

/// At the end of the section on lessons, which is added if there is none.
fn with_lesson(persona: &str, lesson: &str) -> String {
    let mut lines: Vec<_> = persona.trim_end().lines().collect();
    let is_heading = |line: &&str| line.starts_with('#');
    match lines.iter().rposition(|line| {
        is_heading(line)
            && line
                .trim_matches(['#', ' '])
                .to_lowercase()
                .starts_with("lessons")
    }) {
        None => lines.extend(["", LESSONS, lesson]),
        Some(heading) => {
            let section = lines[heading + 1..]
                .split(is_heading)
                .next()
                .unwrap_or_default();
            let filled = section
                .iter()
                .rposition(|line| !line.trim().is_empty())
                .map_or(0, |last| last + 1);
            lines.insert(heading + 1 + filled, lesson);
        }
    }
    lines.join("\n") + "\n"
}
