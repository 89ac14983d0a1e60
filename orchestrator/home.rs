//! Where things are. No other module spells out a path in the home.

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDate;

use crate::id::Id;
use crate::name::{self, Name};
use crate::problem::Misuse;
use crate::store;

pub const SETTINGS: &str = "orchestrator.toml";
pub const KEYS: &str = "keys.env";
pub const IDENTITY: &str = "IDENTITY.md";
pub const SOUL: &str = "SOUL.md";
pub const MANUAL: &str = "AGENTS.md";
pub const HEARTBEAT: &str = "HEARTBEAT.md";
pub const MEMORY: &str = "MEMORY.md";
pub const BOOTSTRAP: &str = "BOOTSTRAP.md";
pub const SYNTHESIS: &str = "SYNTHESIS.md";
pub const SYNTHESIS_PROMPT: &str = "SYNTHESIS-PROMPT.md";
pub const ARCHIVE: &str = "archive";
pub const NOTES: &str = "memory";
/// The folder, among an agent's notes, of those that were made after outside text.
pub const OUTSIDE_NOTES: &str = "outside";
pub const PERSONAS: &str = "personas";
pub const SKILL: &str = "SKILL.md";
pub const SKILLS: &str = "skills";
pub const WORK: &str = "work";
/// The folder in `work/` with the agent's own copies of the files that it was sent.
pub const ATTACHMENTS: &str = "attachments";
/// The folder in `work/` with the whole of each output that was too long for the model.
pub const OVERFLOW: &str = "overflow";
/// The folder in `work/` with the clones of the owner's repositories.
pub const REPOS: &str = "repos";
/// The folder in `work/` where cargo keeps its downloads from one command to the next.
pub const CARGO_HOME: &str = ".cargo";
pub const BLOBS: &str = "state/blobs";
/// A new home's `.gitignore`.
pub const IGNORED: &str = "# Caches and secrets. Letters, memory and journals are worth keeping \
                           in git.\n/state/cache/\n/state/locks/\n/state/web-token\n*.env\n";

/// The folder that holds one team.
#[derive(Clone, Debug)]
pub struct Home {
    root: Utf8PathBuf,
}

impl Home {
    /// Opens the given folder, or else the nearest one upward that holds the settings.
    pub fn find(given: Option<&Utf8Path>) -> Result<Self> {
        let Some(folder) = given else {
            return Self::find_upward();
        };
        match Self::at(folder) {
            Ok(home) if home.settings().exists() || home.agents().is_dir() => Ok(home),
            _ => bail!(Misuse(format!(
                "{folder} is not a home. Make it one with `orchestrator init {folder}`"
            ))),
        }
    }

    fn find_upward() -> Result<Self> {
        let here = std::env::current_dir().context("can't find the current folder")?;
        let here = Utf8PathBuf::try_from(here)?;
        let candidates: Vec<_> = here
            .ancestors()
            .filter(|folder| any_case(folder, SETTINGS).is_file())
            .collect();
        for folder in &candidates {
            // An agent can write settings of its own in its work/, and the owner may be standing
            // there.
            let belongs_to_an_agent = candidates
                .iter()
                .any(|outer| folder.starts_with(any_case(outer, "agents")));
            if !belongs_to_an_agent {
                return Self::at(folder);
            }
        }
        bail!(Misuse(format!(
            "there is no {SETTINGS} in {here} or above it. Make a home with `orchestrator init`, \
             or name one with --home"
        )))
    }

    pub fn at(root: &Utf8Path) -> Result<Self> {
        Ok(Self {
            root: root
                .canonicalize_utf8()
                .with_context(|| format!("can't open {root}"))?,
        })
    }

    /// Like [`Home::at`], for a folder that need not exist yet.
    pub fn planned(root: &Utf8Path) -> Result<Self> {
        let root = camino::absolute_utf8(root)?;
        let existing = root
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(&root);
        let rest = root.strip_prefix(existing)?.iter();
        if rest.clone().any(|name| name == "..") {
            bail!(Misuse(format!(
                "{root} goes up from a folder that isn't there; write it without `..`"
            )));
        }
        let mut home = Self::at(existing)?;
        home.root.extend(rest);
        Ok(home)
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// The form in which a path is shown and stored, so that a home can be moved. `root().join`
    /// undoes it.
    pub fn relative<'a>(&self, path: &'a Utf8Path) -> &'a Utf8Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// A path from the root, matched in any letter case.
    pub fn path(&self, relative: &str) -> Utf8PathBuf {
        let exact = self.root.join(relative);
        if exact.exists() {
            exact
        } else {
            relative
                .split('/')
                .fold(self.root.clone(), |dir, part| any_case(&dir, part))
        }
    }

    pub fn settings(&self) -> Utf8PathBuf {
        self.path(SETTINGS)
    }

    pub fn keys(&self) -> Utf8PathBuf {
        self.root.join(KEYS)
    }

    /// Git's folder is kept from agents: its hooks run as the owner, and its history holds every file.
    pub fn git(&self) -> Utf8PathBuf {
        self.root.join(".git")
    }

    pub fn agents(&self) -> Utf8PathBuf {
        self.path("agents")
    }

    pub fn personas(&self) -> Utf8PathBuf {
        self.path(PERSONAS)
    }

    pub fn shared(&self) -> Utf8PathBuf {
        self.path("shared")
    }

    pub fn global(&self) -> Utf8PathBuf {
        self.path("shared/global")
    }

    pub fn voice(&self) -> Utf8PathBuf {
        self.path("shared/global/VOICE.md")
    }

    pub fn broadcasts(&self) -> Utf8PathBuf {
        self.path("shared/context")
    }

    pub fn broadcast(&self) -> Utf8PathBuf {
        self.path("shared/context/interests.md")
    }

    /// The folders that every agent may read.
    pub fn commons(&self) -> [Utf8PathBuf; 6] {
        [
            self.global(),
            self.broadcasts(),
            self.mistakes(),
            self.skills(),
            self.personas(),
            self.projects(),
        ]
    }

    pub fn inboxes(&self) -> Utf8PathBuf {
        self.path("shared/handoffs")
    }

    pub fn inbox(&self, name: &Name) -> Utf8PathBuf {
        any_case(&self.inboxes(), name.as_str())
    }

    pub fn state(&self) -> Utf8PathBuf {
        self.root.join("state")
    }

    pub fn journals(&self) -> Utf8PathBuf {
        self.state().join("runs")
    }

    pub fn journal(&self, run: Id) -> Utf8PathBuf {
        self.journals().join(format!("{run}.jsonl"))
    }

    pub fn blobs(&self) -> Utf8PathBuf {
        self.root.join(BLOBS)
    }

    /// The copies of the places where commands can write, by which their changes are found.
    pub fn copies(&self) -> Utf8PathBuf {
        self.cache().join("copies")
    }

    pub fn copies_of(&self, place: Id) -> Utf8PathBuf {
        self.copies().join(format!("{place}.sqlite"))
    }

    /// What has been heard in a recording, so that it is paid for once.
    pub fn transcript(&self, blob: Id) -> Utf8PathBuf {
        self.cache().join(format!("transcripts/{blob}.txt"))
    }

    /// The pieces of files that are on their way from another host.
    pub fn pieces(&self) -> Utf8PathBuf {
        self.cache().join("pieces")
    }

    pub fn threads(&self) -> Utf8PathBuf {
        self.state().join("threads")
    }

    pub fn thread(&self, thread: Id) -> Utf8PathBuf {
        self.threads().join(format!("{thread}.jsonl"))
    }

    pub fn catalogue_of_threads(&self) -> Utf8PathBuf {
        self.cache().join("threads")
    }

    /// The plans, which the owner writes.
    pub fn projects(&self) -> Utf8PathBuf {
        self.path("shared/projects")
    }

    pub fn project_logs(&self) -> Utf8PathBuf {
        self.state().join("projects")
    }

    pub fn project_log(&self, name: &Name) -> Utf8PathBuf {
        self.project_logs().join(format!("{name}.jsonl"))
    }

    /// How far the owner's digests have got.
    pub fn digests(&self) -> Utf8PathBuf {
        self.state().join("digests.jsonl")
    }

    pub fn ledgers(&self) -> Utf8PathBuf {
        self.state().join("ledger")
    }

    pub fn ledger(&self, day: NaiveDate) -> Utf8PathBuf {
        self.ledgers().join(format!("{day}.jsonl"))
    }

    /// The days whose caps have applied.
    pub fn days(&self) -> Utf8PathBuf {
        self.state().join("days.jsonl")
    }

    pub fn ledger_summary(&self, day: NaiveDate) -> Utf8PathBuf {
        self.cache().join(format!("spend/{day}.jsonl"))
    }

    /// The page's sessions lie in the cache, so that neither git nor a backup brings an ended one back.
    pub fn sessions(&self) -> Utf8PathBuf {
        self.cache().join("page/sessions")
    }

    /// When the owner last looked at the page.
    pub fn last_visit(&self) -> Utf8PathBuf {
        self.cache().join("page/visit.json")
    }

    /// Where `serve` has opened the page, which the settings don't say if their port is 0.
    pub fn page_address(&self) -> Utf8PathBuf {
        self.cache().join("page/address.txt")
    }

    /// All that is in this folder can be made afresh.
    pub fn cache(&self) -> Utf8PathBuf {
        self.state().join("cache")
    }

    pub fn outages(&self) -> Utf8PathBuf {
        self.state().join("outages")
    }

    pub fn outage(&self, id: Id) -> Utf8PathBuf {
        self.outages().join(format!("{id}.json"))
    }

    pub fn refusals(&self, model: Id) -> Utf8PathBuf {
        self.cache().join(format!("refusals/{model}.json"))
    }

    /// What the worker knows about held letters, for the views.
    pub fn holds(&self) -> Utf8PathBuf {
        self.state().join("cache/holds.json")
    }

    /// When a tick last left each agent with open work.
    pub fn last_ticks(&self) -> Utf8PathBuf {
        self.state().join("cache/ticks.json")
    }

    /// When each cause for which work stands was first seen.
    pub fn sightings(&self) -> Utf8PathBuf {
        self.state().join("cache/sightings.json")
    }

    pub fn alerts(&self) -> Utf8PathBuf {
        self.state().join("alerts")
    }

    pub fn alert(&self, id: Id) -> Utf8PathBuf {
        self.alerts().join(format!("{id}.json"))
    }

    /// What waits for the owner's word.
    pub fn approvals(&self) -> Utf8PathBuf {
        self.state().join("approvals")
    }

    pub fn approval(&self, id: Id) -> Utf8PathBuf {
        self.approvals().join(format!("{id}.json"))
    }

    pub fn decisions(&self) -> Utf8PathBuf {
        self.state().join("decisions")
    }

    pub fn decision(&self, id: Id) -> Utf8PathBuf {
        self.decisions().join(format!("{id}.json"))
    }

    pub fn all_versions(&self) -> Utf8PathBuf {
        self.state().join("versions")
    }

    /// Where a file's earlier texts are kept.
    pub fn versions(&self, file: &Utf8Path) -> Utf8PathBuf {
        let real = file.canonicalize_utf8().unwrap_or_else(|_| file.to_owned());
        let names = self.relative(&real).iter().filter(|name| *name != "/");
        names.fold(self.all_versions(), |folder, name| any_case(&folder, name))
    }

    pub fn mistakes(&self) -> Utf8PathBuf {
        self.path("shared/mistakes")
    }

    pub fn owners_page(&self) -> Utf8PathBuf {
        self.path("shared/global/USER.md")
    }

    pub fn conversations(&self, agent: &Name) -> Utf8PathBuf {
        self.state().join(format!("conversations/{agent}"))
    }

    pub fn conversation(&self, agent: &Name, id: Id) -> Utf8PathBuf {
        self.conversations(agent).join(format!("{id}.jsonl"))
    }

    pub fn index(&self) -> Utf8PathBuf {
        self.state().join("cache/memory.sqlite")
    }

    #[cfg(feature = "local-embedder")]
    pub fn downloads(&self) -> Utf8PathBuf {
        self.state().join("cache/models")
    }

    pub fn skills(&self) -> Utf8PathBuf {
        self.path("shared/skills")
    }

    /// When an agent's skill last notified the owner.
    pub fn cooldown(&self, id: Id) -> Utf8PathBuf {
        self.state().join(format!("cooldowns/{id}.json"))
    }

    /// What the probe of an agent's heartbeat last found.
    pub fn reading(&self, agent: &Name) -> Utf8PathBuf {
        self.state().join(format!("probes/{agent}.json"))
    }

    /// What an agent's skill has been shown of the mail and the calendars.
    pub fn told(&self, id: Id) -> Utf8PathBuf {
        self.state().join(format!("probes/told/{id}.json"))
    }

    /// The tools that an MCP server last offered.
    pub fn catalogue(&self, server: &Name) -> Utf8PathBuf {
        self.state().join(format!("cache/mcp/{server}.json"))
    }

    pub fn chat_marks(&self, channel: &Name) -> Utf8PathBuf {
        self.state().join(format!("channels/{channel}.json"))
    }

    pub fn links(&self) -> Utf8PathBuf {
        self.state().join("links")
    }

    /// The health of a connection that `serve` keeps.
    pub fn link(&self, name: &Name) -> Utf8PathBuf {
        self.links().join(format!("{name}.json"))
    }

    pub fn bridge(&self) -> Utf8PathBuf {
        self.state().join("bridge")
    }

    pub fn bridge_marks(&self) -> Utf8PathBuf {
        self.state().join("bridge/marks.json")
    }

    /// This folder has a receipt for each letter that came over the bridge.
    pub fn receipts(&self) -> Utf8PathBuf {
        self.state().join("bridge/receipts")
    }

    pub fn receipt(&self, parcel: Id) -> Utf8PathBuf {
        self.receipts().join(format!("{parcel}.json"))
    }

    /// What has been sent to other hosts, and is not known to have arrived.
    pub fn unacknowledged_parcels(&self) -> Utf8PathBuf {
        self.state().join("bridge/outbox/unacknowledged")
    }

    /// The requests that other hosts have taken, and whose results have yet to come.
    pub fn unanswered_parcels(&self) -> Utf8PathBuf {
        self.state().join("bridge/outbox/unanswered")
    }

    /// Every other letter that has been sent to another host.
    pub fn settled_parcels(&self) -> Utf8PathBuf {
        self.state().join("bridge/outbox/settled")
    }

    pub fn requests_abroad(&self) -> Utf8PathBuf {
        self.state().join("bridge/requests")
    }

    pub fn request_abroad(&self, thread: Id) -> Utf8PathBuf {
        self.requests_abroad().join(format!("{thread}.json"))
    }

    /// Threads of which the other hosts have yet to hear.
    pub fn announcements(&self) -> Utf8PathBuf {
        self.state().join("bridge/announcements")
    }

    /// What came over the bridge and could not be read.
    pub fn unreadable_parcel(&self, id: Id) -> Utf8PathBuf {
        self.state().join(format!("bridge/unreadable/{id}"))
    }

    pub fn slot_logs(&self) -> Utf8PathBuf {
        self.state().join("schedule")
    }

    pub fn slot_log(&self, name: &str) -> Utf8PathBuf {
        self.slot_logs().join(format!("{name}.jsonl"))
    }

    pub fn trail(&self, id: Id) -> Utf8PathBuf {
        self.state().join(format!("trails/{id}.json"))
    }

    /// Every log in `state/` that has a spare.
    pub fn logs(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut logs = vec![
            self.days(),
            self.pauses(),
            self.permissions(),
            self.digests(),
        ];
        for folder in [
            self.journals(),
            self.threads(),
            self.ledgers(),
            self.slot_logs(),
            self.project_logs(),
        ] {
            logs.extend(store::list(&folder)?);
        }
        Ok(logs)
    }

    pub fn permissions(&self) -> Utf8PathBuf {
        self.state().join("permissions.jsonl")
    }

    pub fn marked_files(&self) -> Utf8PathBuf {
        self.state().join("outside.json")
    }

    pub fn pauses(&self) -> Utf8PathBuf {
        self.state().join("pauses.jsonl")
    }

    pub fn pauses_before_the_log(&self) -> Utf8PathBuf {
        self.state().join("paused.json")
    }

    /// A copy of the settings that the team last worked with.
    pub fn last_settings(&self) -> Utf8PathBuf {
        self.state().join("last-settings.toml")
    }

    pub fn web_token(&self) -> Utf8PathBuf {
        self.state().join("web-token")
    }

    pub fn imported(&self) -> Utf8PathBuf {
        self.state().join("imported.json")
    }

    /// The digests of the starter files that `init` has written here.
    pub fn starter_record(&self) -> Utf8PathBuf {
        self.state().join("starter.json")
    }

    pub fn last_tidied(&self) -> Utf8PathBuf {
        self.state().join("tidied.json")
    }

    /// Where the worker listens for hints.
    pub fn socket(&self) -> Utf8PathBuf {
        self.locks().join("worker.sock")
    }

    pub fn locks(&self) -> Utf8PathBuf {
        self.state().join("locks")
    }

    /// Lock files are not under `state/cache`, since deleting one that is held would let a second
    /// process in.
    pub fn lock(&self, name: &str) -> Utf8PathBuf {
        self.locks().join(format!("{name}.lock"))
    }
}

/// The entry of `folder` that has this name in any letter case, or where it would be made.
pub fn any_case(folder: &Utf8Path, name: &str) -> Utf8PathBuf {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return exact;
    }
    let wanted = name::fold(name);
    let entries = store::list(folder).unwrap_or_default();
    entries
        .into_iter()
        .find(|path| {
            path.file_name()
                .is_some_and(|found| name::fold(found) == wanted)
        })
        .unwrap_or(exact)
}

/// Expands a leading `~` to the user's own folder.
pub fn expand(typed: &str) -> Utf8PathBuf {
    if let Ok(rest) = Utf8Path::new(typed).strip_prefix("~")
        && let Some(own) = std::env::home_dir()
        && let Ok(own) = Utf8PathBuf::try_from(own)
    {
        return own.join(rest);
    }
    typed.into()
}

/// Whether a path that starts with this name starts at the home.
pub fn is_top_folder(name: &str) -> bool {
    ["shared", "agents", PERSONAS]
        .iter()
        .any(|top| top.eq_ignore_ascii_case(name))
}

pub fn is_markdown(path: &Utf8Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
