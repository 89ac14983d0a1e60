//! The records in `state/`, and its locks.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDate;

use super::{BLOBS, Home, any_case};
use crate::id::Id;
use crate::name::Name;
use crate::store;

impl Home {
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

    pub fn threads(&self) -> Utf8PathBuf {
        self.state().join("threads")
    }

    pub fn thread(&self, thread: Id) -> Utf8PathBuf {
        self.threads().join(format!("{thread}.jsonl"))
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

    pub fn outages(&self) -> Utf8PathBuf {
        self.state().join("outages")
    }

    pub fn outage(&self, id: Id) -> Utf8PathBuf {
        self.outages().join(format!("{id}.json"))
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

    pub fn conversations(&self, agent: &Name) -> Utf8PathBuf {
        self.state().join(format!("conversations/{agent}"))
    }

    pub fn conversation(&self, agent: &Name, id: Id) -> Utf8PathBuf {
        self.conversations(agent).join(format!("{id}.jsonl"))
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

    /// What a chat channel has heard, forwarded and sent.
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

    /// A log for each routine, with a line for every slot.
    pub fn slot_logs(&self) -> Utf8PathBuf {
        self.state().join("schedule")
    }

    pub fn slot_log(&self, name: &str) -> Utf8PathBuf {
        self.slot_logs().join(format!("{name}.jsonl"))
    }

    /// How a file looked before a heartbeat or upkeep wrote it.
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

    /// Where 0.1.0 kept the pauses.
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

    /// What an import has brought.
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
