//! Who exists: the agents, the personas and the skills. One bad file is a problem to report, and
//! never stops the rest.

pub mod front_matter;
mod grants;
mod last_settings;
mod latest;
mod loose_yaml;
mod pauses;
mod permissions;
mod persona;
mod policy;
mod skill;
mod template;
mod wrong_settings;

use std::sync::OnceLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

pub use grants::Grant;
pub use latest::{Current, LatestTeam};
pub use pauses::Pauses;
pub use persona::{Persona, Personas, Runner};
pub use policy::Facts;
pub use skill::{Skill, Skills};
pub use template::NewAgent;

use crate::config::Settings;
use crate::home::{self, Home};
use crate::id::Id;
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::{clock, store, text};

/// The most of one file that goes in a prompt, in bytes.
pub const LARGEST_PROMPT_FILE: usize = 64 << 10;
/// The emoji of an agent whose identity names none.
const USUAL_EMOJI: &str = "🔹";

/// A home with its settings and agents, as they were when it was opened.
pub struct Team {
    pub home: Home,
    pub settings: Settings,
    pub agents: Vec<Agent>,
    /// Folders in `agents/` that can't be agents, each with the reason.
    pub problems: Vec<String>,
    /// Why the settings file is not in use, if it isn't.
    pub settings_flaw: Option<String>,
    /// The defaults stand in for a settings file that is wrong, since no valid one is known.
    pub lacks_settings: bool,
    personas: OnceLock<Personas>,
    skills: OnceLock<Skills>,
    settings_file: Utf8PathBuf,
    settings_stamp: Option<store::Stamp>,
    keys_stamp: Option<store::Stamp>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Name,
    pub folder: Utf8PathBuf,
    /// One line, for the roster.
    pub role: String,
    pub emoji: String,
    /// It stands in for the agent in a trial, and can change nothing outside `folder`.
    pub is_stand_in: bool,
    /// The access that it has asked for and got. Only a run's own copy of the agent has any.
    pub granted: Vec<Grant>,
    /// It works for a group chat, and so has none of what is private.
    pub is_overheard: bool,
    /// The real path of the folder in which a persona works for it. Relative paths start there,
    /// and nothing else can be written.
    pub workplace: Option<Utf8PathBuf>,
}

impl Team {
    pub fn open(home: Home) -> Result<Self> {
        Self::open_with(home, last_settings::load)
    }

    pub fn open_with(
        home: Home,
        load_settings: impl FnOnce(&Home, &[&Name]) -> Result<Settings>,
    ) -> Result<Self> {
        let (agents, problems) = read_agents(&home)?;
        let settings_file = home.settings();
        // The stamps are taken first, so that an edit during the load shows as a change.
        let settings_stamp = store::stamp(&settings_file);
        let keys_stamp = store::stamp(&home.keys());
        let names: Vec<_> = agents.iter().map(|agent| &agent.name).collect();
        let settings = load_settings(&home, &names)?;
        Ok(Self {
            home,
            settings,
            agents,
            problems,
            personas: OnceLock::new(),
            skills: OnceLock::new(),
            settings_flaw: None,
            lacks_settings: false,
            settings_file,
            settings_stamp,
            keys_stamp,
        })
    }

    /// Whether the settings file has changed since it was read.
    pub fn has_old_settings(&self) -> bool {
        store::stamp(&self.settings_file) != self.settings_stamp
    }

    /// Whether both were read from the same settings and keys.
    pub fn has_same_providers_as(&self, other: &Self) -> bool {
        self.settings_stamp == other.settings_stamp && self.keys_stamp == other.keys_stamp
    }

    /// The agent of this name, if it works on this host.
    pub fn resident(&self, name: &Name) -> Option<&Agent> {
        self.residents().find(|agent| agent.name == *name)
    }

    pub fn agent(&self, name: &Name) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == *name)
    }

    /// The agent that someone typed, or a message with the nearest name.
    pub fn find(&self, typed: &str) -> Result<&Agent, String> {
        let agent = typed.parse().ok().and_then(|name| self.agent(&name));
        agent.ok_or_else(|| {
            name::unknown(
                "agent",
                typed,
                self.agents.iter().map(|agent| agent.name.as_str()),
            )
        })
    }

    /// The agents that work on this host.
    pub fn residents(&self) -> impl Iterator<Item = &Agent> {
        self.agents
            .iter()
            .filter(|agent| self.settings.remote_host_of(&agent.name).is_none())
    }

    /// Refuses what can be done only on the host that has this inbox, unless that is this host.
    pub fn must_be_here(&self, inbox: &Name) -> Result<(), Misuse> {
        match self.settings.remote_host_of(inbox) {
            Some(host) => Err(Misuse(format!("{inbox} lives on `{host}`; run this there"))),
            None => Ok(()),
        }
    }

    pub fn is_central(&self, agent: &Agent) -> bool {
        agent.name == self.settings.central
    }

    /// The files of an agent's prompt, whether they exist or not: those that seldom change, then
    /// those that often do.
    pub fn prompt_files(&self, agent: &Agent) -> Result<[Vec<Utf8PathBuf>; 2]> {
        let mut lasting = markdown_files(&self.home.global())?;
        lasting.extend([home::IDENTITY, home::SOUL, home::MANUAL].map(|name| agent.file(name)));

        let mut changing = markdown_files(&self.home.broadcasts())?;
        changing.push(agent.file(home::MEMORY));
        let notes = agent.file(home::NOTES);
        let today = clock::today(self.settings.timezone);
        if let Some(yesterday) = today.pred_opt() {
            changing.push(notes.join(format!("{yesterday}.md")));
        }
        changing.push(notes.join(format!("{today}.md")));
        if agent.is_overheard {
            lasting.retain(|path| *path != self.home.owners_page());
            changing.clear();
        }
        Ok([lasting, changing])
    }

    /// The personas are read on first use, since most commands need none.
    pub fn personas(&self) -> &Personas {
        self.personas.get_or_init(|| Personas::read(&self.home))
    }

    pub fn skills(&self) -> &Skills {
        self.skills
            .get_or_init(|| Skills::read(&self.home, &self.agents))
    }
}

impl Agent {
    /// The agent as a skill's trial sees it, with a scratch folder in place of its own.
    pub fn stand_in(&self, trial: Id) -> Self {
        Self {
            folder: self.file(home::WORK).join(format!(".trial-{trial}")),
            is_stand_in: true,
            ..self.clone()
        }
    }

    /// An identity that can't be read is reported when the agent's prompt is built.
    fn read(name: Name, folder: Utf8PathBuf) -> Self {
        let identity = text::read(home::any_case(&folder, home::IDENTITY)).unwrap_or_default();
        let role = labelled(&identity, "role")
            .map(|role| text::gist(role, 200))
            .unwrap_or_default();
        let emoji = labelled(&identity, "emoji").and_then(|value| value.split_whitespace().next());
        let emoji = emoji
            .filter(|emoji| !emoji.is_ascii())
            .unwrap_or(USUAL_EMOJI)
            .to_owned();
        Self {
            name,
            folder,
            role,
            emoji,
            is_stand_in: false,
            granted: Vec::new(),
            is_overheard: false,
            workplace: None,
        }
    }

    /// Whether it is the starter team's agent for improving the team, which sees how the others work.
    pub fn is_auditor(&self) -> bool {
        self.name.as_str() == "legion"
    }

    /// A file or folder among its notes.
    pub fn memory_file(&self, name: &str) -> Utf8PathBuf {
        home::any_case(&self.file(home::NOTES), name)
    }

    /// The script for its first conversation, until that is done.
    pub fn bootstrap(&self) -> Option<String> {
        text::read(self.file(home::BOOTSTRAP))
            .ok()
            .filter(|script| !script.trim().is_empty())
    }

    /// A file or folder of this agent's, in any letter case.
    pub fn file(&self, name: &str) -> Utf8PathBuf {
        home::any_case(&self.folder, name)
    }
}

/// Returns the agents in order of name, and why any other folder can't be one.
fn read_agents(home: &Home) -> Result<(Vec<Agent>, Vec<String>)> {
    let mut agents = Vec::new();
    let mut problems = Vec::new();
    for folder in store::list(&home.agents())? {
        if !folder.is_dir() {
            continue;
        }
        match agent_name(&folder, &agents) {
            Ok(name) => agents.push(Agent::read(name, folder)),
            Err(cause) => problems.push(format!(
                "{} is not used as an agent: {cause}. Rename the folder",
                home.relative(&folder)
            )),
        }
    }
    agents.sort_by(|a, b| a.name.cmp(&b.name));
    Ok((agents, problems))
}

fn agent_name(folder: &Utf8Path, earlier: &[Agent]) -> Result<Name, String> {
    let typed = folder.file_name().unwrap_or_default();
    let name = typed.parse::<Name>().map_err(|bad| bad.to_string())?;
    if name.is_reserved() {
        return Err(format!("the name `{name}` is reserved"));
    }
    if earlier.iter().any(|agent| agent.name == name) {
        return Err(format!("another folder is also `{name}`"));
    }
    Ok(name)
}

fn markdown_files(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = store::list(folder)?;
    paths.retain(|path| home::is_markdown(path));
    Ok(paths)
}

/// A broadcast as it is saved. Every run of every agent pays for it, so it must fit a prompt whole.
pub fn broadcast_text(typed: &str) -> Result<String, &'static str> {
    match typed.trim() {
        "" => Err("a broadcast needs some text"),
        text if text.len() >= LARGEST_PROMPT_FILE => Err("a broadcast must be under 64 KiB"),
        text => Ok(format!("{text}\n")),
    }
}

/// The value in a line like `- **Role:** value`, with or without the bullet and the bold.
pub fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let bare = |part: &'a str| part.trim_matches(|c: char| c.is_whitespace() || "-*_+".contains(c));
    let mut fields = text.lines().filter_map(|line| line.split_once([':', '：']));
    fields
        .find(|(key, _)| bare(key).eq_ignore_ascii_case(label))
        .map(|(_, value)| bare(value))
}
