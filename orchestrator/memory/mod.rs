//! What agents remember. It is all files that the owner can edit; the index over them is only a
//! cache.

pub mod conversation;
mod corpus;
mod embedder;
mod index;
#[cfg(feature = "local-embedder")]
mod local;
pub mod mistakes;
pub mod notes;
pub mod passage;
mod rank;
mod search;
mod terms;
pub mod versions;

pub use search::{Found, Search};
