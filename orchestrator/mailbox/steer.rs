//! The owner's corrections to a thread. This type is a stored format.

use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::content::Picture;
use crate::id::Id;
use crate::name::Name;
use crate::outside::Mark;

/// Words that the owner has added to work that is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steer {
    pub id: Id,
    pub at: Time,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
    /// The agent that has put them in its own words, if one has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relayed_by: Option<Name>,
    /// With this they change nothing, and only ask about this approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Mark>,
}

pub(super) fn contains(steers: &[Steer], id: Id) -> bool {
    steers.iter().any(|steer| steer.id == id)
}

/// Adds those of the `heard` steers that are not known yet.
pub(super) fn add_new(known: &mut Vec<Steer>, mut heard: Vec<Steer>) {
    heard.retain(|steer| !contains(known, steer.id));
    known.extend(heard);
}
