//! What agents remember. It is all files that the owner can edit; the index over them is only a
//! cache.

mod blend;
pub mod conversation;
mod corpus;
mod dates;
mod document;
mod embedder;
mod index;
#[cfg(feature = "local-embedder")]
mod local;
pub mod mistakes;
pub mod notes;
pub mod passage;
mod pieces;
mod rank;
mod refresh;
pub mod said;
mod search;
mod source;
mod terms;
mod vectors;
pub mod versions;
mod walk;

pub use dates::DateRange;
pub use rank::{HITS_IN_A_PAGE, Hit};
pub use search::{Found, Search};
pub use source::Kind;
