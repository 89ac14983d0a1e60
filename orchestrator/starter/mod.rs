//! The starter team: the files that `init` writes, and how to tell that nobody has edited one.

mod originals;
mod update;
mod watch_lines;
mod write;

use anyhow::{Context, Result};
use camino::Utf8Path;

pub use originals::Originals;
pub use update::{Difference, Reason, Update};
pub use write::{Written, write};

use crate::home::{IGNORED, SETTINGS};

/// The repository's starter team, by path from the home. `build.rs` chooses the files.
const TEAM: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/starter.rs"));
/// In the starter settings, what follows this line is the choice of models.
const MODELS_FOLLOW: &str = "# Models\n";

/// Each file of this release's starter, with its text.
fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    TEAM.iter().copied().chain([(".gitignore", IGNORED)])
}

/// Whether the starter team has a file at this path from the home.
pub fn has(path: &Utf8Path) -> bool {
    TEAM.iter().any(|(known, _)| path == *known)
}

/// The starter settings, with `sections` in place of their own choice of models.
fn with_models(settings: &str, sections: &str) -> Result<String> {
    let (start, _) = settings
        .split_once(MODELS_FOLLOW)
        .context("the starter settings name no models")?;
    Ok(format!("{start}{MODELS_FOLLOW}{sections}"))
}

/// Splits settings into what the starter fixes, and the models that `init` fills in from its options.
/// Gives `None` if anything but models has been added at the end.
fn split_at_models(settings: &str) -> Option<(&str, &str)> {
    let (start, models) = settings.split_once(MODELS_FOLLOW)?;
    let tables: toml::Table = models.parse().ok()?;
    let is_about_models = |key: &String| ["providers", "tiers", "prices"].contains(&key.as_str());
    tables
        .keys()
        .all(is_about_models)
        .then_some((start, models))
}

/// The part of a file's text that is the same in every new home.
fn fixed_part<'a>(path: &str, text: &'a str) -> &'a str {
    if path != SETTINGS {
        return text;
    }
    split_at_models(text).map_or(text, |(start, _)| start)
}
