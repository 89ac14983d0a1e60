//! `edit`: saving one of the files that the owner writes, with the text that it replaces kept.

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use crate::home::{self, HEARTBEAT, IDENTITY, MANUAL, MEMORY, SOUL};
use crate::id::{Digest, Id};
use crate::live::nudge;
use crate::memory::versions;
use crate::owner::Outcome;
use crate::owner::verb::{Context, Verb};
use crate::problem::Misuse;
use crate::projects::Plan;
use crate::team::{self, Team};
use crate::{store, text, tools};

/// The files in an agent's folder that are the owner's to write.
const AGENTS_FILES: [&str; 5] = [SOUL, MANUAL, IDENTITY, HEARTBEAT, MEMORY];

/// One of the owner's files as it is now, or the place for a new one.
pub struct OwnFile {
    /// It is from the home.
    pub path: Utf8PathBuf,
    /// A link stays a link, and the file behind it is replaced.
    real: Utf8PathBuf,
    bytes: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} has changed since you opened it, so your text is not saved yet")]
pub struct Clash(Utf8PathBuf);

impl OwnFile {
    /// Whether a path from the home names such a file. The settings are none.
    pub fn is_at(team: &Team, path: &Utf8Path) -> bool {
        let home = &team.home;
        let file = home.root().join(path);
        let is_in = |folder: &Utf8Path| file.parent() == Some(folder);
        let is_agents = team.agents.iter().any(|agent| {
            is_in(&agent.folder) && AGENTS_FILES.iter().any(|name| agent.file(name) == file)
        });
        let is_shared = [home.global(), home.broadcasts(), home.projects()]
            .iter()
            .any(|it| is_in(it))
            || file.starts_with(home.personas());
        let is_plain = path.is_relative() && path.iter().all(|part| !part.starts_with('.'));
        is_plain && home::is_markdown(path) && (is_agents || is_shared)
    }

    pub fn open(team: &Team, path: &Utf8Path) -> Result<Self> {
        let real = tools::real_if_sound(team, &team.home.root().join(path));
        let Some(real) =
            real.filter(|real| Self::is_at(team, path) && tools::is_teams_own(team, real))
        else {
            bail!(Misuse(format!(
                "{} can't be edited here. Only your own Markdown files can: the shared pages, the \
                 broadcast, manuals, personas and projects",
                text::gist(path.as_str(), 200)
            )));
        };
        let bytes = real.exists().then(|| text::read_bytes(&real)).transpose()?;
        Ok(Self {
            path: path.into(),
            real,
            bytes,
        })
    }

    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    pub fn text(&self) -> Result<String> {
        let text = text::decode(self.bytes.as_deref().unwrap_or_default());
        Ok(text.map_err(|cause| Misuse(format!("{} can't be edited: {cause}", self.path)))?)
    }

    /// An editor keeps this, by which a save can tell that the file has changed meanwhile.
    pub fn digest(&self) -> Digest {
        Digest::of(self.bytes.as_deref().unwrap_or_default())
    }

    /// Its earlier texts, the latest first. An id's time is when that text was replaced.
    pub fn versions(&self, team: &Team) -> Result<Vec<(Id, Utf8PathBuf)>> {
        versions::list(&team.home, &self.real)
    }

    /// A plan that can't be read would hold its project, and a broadcast must fit every prompt.
    fn check(&self, team: &Team, text: &str) -> Result<()> {
        let file = team.home.root().join(&self.path);
        let refusal = |cause: String| Misuse(format!("{} is not saved, since {cause}", self.path));
        if file.starts_with(team.home.projects()) {
            let plan = Plan::parse(text).map_err(|cause| refusal(format!("{cause:#}")))?;
            team.find(plan.agent.as_str()).map_err(refusal)?;
        } else if file == team.home.broadcast() {
            team.must_be_here(&team.settings.central)?;
            team::broadcast_text(text).map_err(|cause| refusal(cause.into()))?;
        }
        Ok(())
    }

    /// Returns false, and changes nothing, if someone else has been quicker.
    fn replace(&self, team: &Team, text: &str) -> Result<bool> {
        let Some(old) = &self.bytes else {
            return store::create(&self.real, text);
        };
        let new = text::revised(old, text)?;
        if let Some(kept) = versions::keep(&team.home, &self.real, Id::fresh())? {
            kept.publish(team.home.root())?;
        }
        store::replace_if_unchanged(&self.real, old, &new)
    }
}

/// Saves one of the owner's files, unless it has changed since it was opened.
pub struct Edit {
    pub path: Utf8PathBuf,
    /// The digest that the file had then.
    pub seen: Digest,
    pub text: String,
}

impl Verb for Edit {
    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let Self { path, seen, text } = self;
        let file = OwnFile::open(team, path)?;
        // A form that is sent twice finds its own text there.
        let is_saved = file.exists() && file.text()? == *text;
        if !is_saved {
            file.check(team, text)?;
            if file.digest() != *seen || !file.replace(team, text)? {
                bail!(Clash(file.path));
            }
            nudge(&team.home, None);
        }
        Ok(Outcome::new(
            json!({"path": path}),
            format!("{path} is saved."),
        ))
    }
}
