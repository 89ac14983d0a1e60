//! Embeds the starter team for `init` and `demo`.
//!
//! The repository's root is a working home, so the list is explicit: nothing that a team wrote
//! there may get in.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const AGENT_FILES: [&str; 5] = [
    "IDENTITY.md",
    "SOUL.md",
    "AGENTS.md",
    "MEMORY.md",
    "HEARTBEAT.md",
];
const SOURCES: [&str; 6] = ["md", "py", "yaml", "json", "html", "css"];
const LEFTOVERS: [&str; 2] = ["evals/results.md", "evals/feedback.md"];
const BROADCAST: &str = "shared/context/interests.md";

fn main() -> Result<(), Box<dyn Error>> {
    let mut files = vec![PathBuf::from("orchestrator.toml"), PathBuf::from(BROADCAST)];
    for agent in entries("agents")? {
        files.extend(
            AGENT_FILES
                .iter()
                .map(|name| agent.join(name))
                .filter(|path| path.is_file()),
        );
    }
    let mut folders = vec![
        PathBuf::from("personas"),
        PathBuf::from("shared/global"),
        PathBuf::from("shared/skills"),
    ];
    while let Some(folder) = folders.pop() {
        println!("cargo::rerun-if-changed={}", folder.display());
        let (inner, plain): (Vec<_>, Vec<_>) = entries(&folder)?
            .into_iter()
            .partition(|path| path.is_dir());
        folders.extend(inner);
        let is_source = |path: &PathBuf| {
            path.extension()
                .is_some_and(|end| SOURCES.iter().any(|known| end == *known))
        };
        files.extend(
            plain
                .into_iter()
                .filter(|path| is_source(path) && !LEFTOVERS.iter().any(|it| path.ends_with(it))),
        );
    }
    files.sort();
    let mut source = String::from("&[\n");
    for path in &files {
        let is_written_by_agents = path == Path::new(BROADCAST) || path.ends_with("MEMORY.md");
        let content = match is_written_by_agents.then(|| as_committed(path)).flatten() {
            Some(committed) => committed,
            None => {
                println!("cargo::rerun-if-changed={}", path.display());
                fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?
            }
        };
        writeln!(source, "({:?}, {content:?}),", path.to_string_lossy())?;
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("starter.rs"),
        source + "]",
    )?)
}

fn entries(folder: impl AsRef<Path>) -> std::io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}

/// A file as git has it, where this is a checkout.
fn as_committed(path: &Path) -> Option<String> {
    let shown = Command::new("git")
        .arg("show")
        .arg(format!("HEAD:./{}", path.display()))
        .output()
        .ok()?;
    shown
        .status
        .success()
        .then(|| String::from_utf8(shown.stdout).ok())
        .flatten()
}
