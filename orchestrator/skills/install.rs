//! Bringing skills into the home: from a folder, a git repository or a template.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::cases;
use crate::home::SKILL;
use crate::name::Name;
use crate::sandbox::{End, Launch};
use crate::stop::Stop;
use crate::team::{Skill, Team};
use crate::{store, text};

const MOST_FILES: usize = 2_000;
const LARGEST_SKILL: u64 = 50 << 20;
const SCRIPT_EXTENSIONS: [&str; 9] = ["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "pl"];
const CLONE_TIMEOUT: Duration = Duration::from_mins(5);

const INSTRUCTIONS: &str = "Say here, in steps, how the job is done, and what a good result looks \
                            like.\nKeep scripts in this folder, and name them as \
                            \"{baseDir}/tools/name.py\".\n";
const FIRST_CASE: &str = "# Checks: contains, lacks, matches, uses, notify.\n- name: a usual \
                          request\n  input: What someone might really ask\n  contains: [a word \
                          that a good answer has]\n";

/// A skill's files, by their paths within its folder.
pub struct Contents {
    pub files: Vec<Utf8PathBuf>,
    /// These are left behind, since a link could lead to any file of the owner's.
    pub links: Vec<Utf8PathBuf>,
}

impl Contents {
    pub fn of(folder: &Utf8Path) -> Result<Self> {
        let mut contents = Self {
            files: Vec::new(),
            links: Vec::new(),
        };
        let mut size = 0;
        let mut unvisited = store::list_with_leftovers(folder)?;
        while let Some(path) = unvisited.pop() {
            let metadata = path.symlink_metadata()?;
            let within = path.strip_prefix(folder)?.to_owned();
            if metadata.is_dir() {
                unvisited.extend(store::list_with_leftovers(&path)?);
                continue;
            }
            size += metadata.len();
            if metadata.is_file() {
                contents.files.push(within);
            } else {
                contents.links.push(within);
            }
            ensure!(
                size <= LARGEST_SKILL && contents.files.len() <= MOST_FILES,
                "{folder} holds over 50 MiB or {MOST_FILES} files; take out what the skill \
                 doesn't need"
            );
        }
        contents.files.sort();
        Ok(contents)
    }

    /// Describes the files for the owner, in a line for each kind.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let is_script = |file: &&Utf8PathBuf| {
            file.extension()
                .is_none_or(|extension| SCRIPT_EXTENSIONS.contains(&extension))
        };
        let (scripts, others): (Vec<_>, Vec<_>) = self.files.iter().partition(is_script);
        [
            labelled("Scripts", scripts),
            labelled("Other files", others),
            labelled("Links, left out", &self.links),
        ]
        .into_iter()
        .flatten()
    }
}

/// Describes what a skill asks for, in a line for each kind. It gets none of it by asking.
pub fn demands(skill: &Skill) -> Vec<String> {
    let Skill {
        requires,
        permissions,
        preapproved,
        body,
        ..
    } = skill;
    let tools = match permissions.tools.as_deref() {
        None => Some("Tools: whatever the agent has".into()),
        Some([]) => Some("Tools: none".into()),
        Some(tools) => labelled("Tools", tools.iter().map(|tool| tool.glob())),
    };
    let lines = [
        tools,
        labelled(
            "Tools that it would use unasked in Claude Code, which grants nothing here",
            preapproved,
        ),
        labelled(
            "Reads your",
            Some(text::listed(&permissions.gather, 2)).filter(|kinds| !kinds.is_empty()),
        ),
        labelled("Probe, run read-only", &permissions.probe),
        labelled("Service", &permissions.needs_service),
        labelled("To read", &permissions.needs_read),
        labelled("Systems", &requires.systems),
        labelled(
            "Programs",
            requires.programs.iter().chain(&requires.any_program),
        ),
        labelled("Variables", &requires.variables),
        labelled("OpenClaw's settings", &requires.settings),
        labelled("Hosts that it names", hosts_in(body)),
    ];
    lines.into_iter().flatten().collect()
}

/// Returns the hosts of the URLs in a text.
fn hosts_in(text: &str) -> BTreeSet<&str> {
    let ends_host = |c: char| !c.is_alphanumeric() && !".-".contains(c);
    text.split("://")
        .skip(1)
        .filter_map(|rest| rest.split(ends_host).next())
        .map(|host| host.trim_end_matches('.'))
        .filter(|host| host.contains('.'))
        .collect()
}

/// Lists the items after a label, unless there are none.
fn labelled(label: &str, items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    (!items.is_empty()).then(|| format!("{label}: {}", text::gist(&items.join(", "), 600)))
}

pub fn is_url(typed: &str) -> bool {
    typed.contains("://")
        || typed
            .split_once(':')
            .is_some_and(|(host, _)| host.contains('@'))
}

/// Clones the latest commit. Links come as plain files, and nothing of the repository's is run.
pub fn clone(team: &Team, url: &str, into: &Utf8Path, stop: &Stop) -> Result<()> {
    let command = "git -c protocol.ext.allow=never clone --quiet --depth 1 --config \
                   core.symlinks=false --";
    let words = command
        .split(' ')
        .chain([url, into.as_str()])
        .map(String::from)
        .collect();
    let launch = Launch::owners(team, words, &[]).map_err(|cause| anyhow!(cause))?;
    let ran = launch
        .run(CLONE_TIMEOUT, &|| stop.is_asked())
        .context("a URL needs git; install it")?;
    if ran.end != End::Exited(0) {
        bail!(
            "git could not clone it. {}: {}",
            ran.end,
            text::gist(&ran.output, 400)
        );
    }
    Ok(())
}

pub fn scaffold(folder: &Utf8Path, name: &Name, description: &str) -> Result<()> {
    // A JSON string is a YAML string, whatever it holds.
    let quoted = Value::from(name.as_str());
    let description = Value::from(description.trim());
    store::create(&cases::file(folder, cases::CASES), FIRST_CASE)?;
    let text = format!(
        "---\nname: {quoted}\ndescription: {description}\n---\n\n# {name}\n\n{INSTRUCTIONS}"
    );
    store::create(&folder.join(SKILL), text)?;
    Ok(())
}
