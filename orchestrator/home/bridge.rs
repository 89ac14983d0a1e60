//! What the bridge to other hosts keeps in `state/bridge/`.

use camino::Utf8PathBuf;

use super::Home;
use crate::id::Id;

impl Home {
    pub fn bridge(&self) -> Utf8PathBuf {
        self.state().join("bridge")
    }

    pub fn bridge_marks(&self) -> Utf8PathBuf {
        self.bridge().join("marks.json")
    }

    /// This folder has a receipt for each letter that came over the bridge.
    pub fn receipts(&self) -> Utf8PathBuf {
        self.bridge().join("receipts")
    }

    pub fn receipt(&self, parcel: Id) -> Utf8PathBuf {
        self.receipts().join(format!("{parcel}.json"))
    }

    /// What has been sent to other hosts, and is not known to have arrived.
    pub fn unacknowledged_parcels(&self) -> Utf8PathBuf {
        self.bridge().join("outbox/unacknowledged")
    }

    /// The requests that other hosts have taken, and whose results have yet to come.
    pub fn unanswered_parcels(&self) -> Utf8PathBuf {
        self.bridge().join("outbox/unanswered")
    }

    /// Every other letter that has been sent to another host.
    pub fn settled_parcels(&self) -> Utf8PathBuf {
        self.bridge().join("outbox/settled")
    }

    pub fn requests_abroad(&self) -> Utf8PathBuf {
        self.bridge().join("requests")
    }

    pub fn request_abroad(&self, thread: Id) -> Utf8PathBuf {
        self.requests_abroad().join(format!("{thread}.json"))
    }

    /// Threads of which the other hosts have yet to hear.
    pub fn announcements(&self) -> Utf8PathBuf {
        self.bridge().join("announcements")
    }

    /// What came over the bridge and could not be read.
    pub fn unreadable_parcel(&self, id: Id) -> Utf8PathBuf {
        self.bridge().join(format!("unreadable/{id}"))
    }
}
