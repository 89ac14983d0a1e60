//! A cheap way to tell that the views may show something new, where no run has taken a step.

use crate::mailbox::Inbox;
use crate::store::{self, Stamp};
use crate::team::Team;

/// The stamps of the places that change when a letter moves, the owner decides, or a link fails.
#[derive(PartialEq, Eq)]
pub struct Glance(Vec<Option<Stamp>>);

impl Glance {
    pub fn at(team: &Team) -> Self {
        let home = &team.home;
        let mut places = vec![
            home.approvals(),
            home.decisions(),
            home.pauses(),
            home.permissions(),
            home.holds(),
            home.outages(),
            home.links(),
            home.threads(),
            home.projects(),
        ];
        let inboxes = Inbox::all(home).unwrap_or_default();
        places.extend(inboxes.iter().flat_map(Inbox::folders_in_use));
        Self(places.iter().map(|place| store::stamp(place)).collect())
    }
}
