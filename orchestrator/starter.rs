//! The starter team, which `init` writes.

use camino::Utf8Path;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/starter.rs"));

/// Whether the starter team has a file at this path from the home.
pub fn has(path: &Utf8Path) -> bool {
    FILES.iter().any(|(known, _)| path == *known)
}
