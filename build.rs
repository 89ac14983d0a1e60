//! Embeds the starter team for `init` and `demo`.
//!
//! The repository's root is a working home, so the list is explicit: nothing that a team wrote
//! there may get in.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const AGENT_FILES: [&str; 5] = [
    "IDENTITY.md",
    "SOUL.md",
    "AGENTS.md",
    "MEMORY.md",
    "HEARTBEAT.md",
];
/// The folders from which every source file is taken, at any depth.
const FOLDERS: [&str; 3] = ["personas", "shared/global", "shared/skills"];
const SOURCE_EXTENSIONS: [&str; 6] = ["md", "py", "yaml", "json", "html", "css"];
/// Running a skill's trials leaves these in its folder.
const LEFTOVERS: [&str; 2] = ["evals/results.md", "evals/feedback.md"];
const BROADCAST: &str = "shared/context/interests.md";

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::from("&[\n");
    for path in starter_files()? {
        let content = starter_content(&path)?;
        writeln!(code, "({:?}, {content:?}),", path.to_string_lossy())?;
    }
    code.push(']');
    fs::write(Path::new(&env::var("OUT_DIR")?).join("starter.rs"), code)?;
    Ok(())
}

fn starter_files() -> io::Result<Vec<PathBuf>> {
    let mut files = vec![PathBuf::from("orchestrator.toml"), PathBuf::from(BROADCAST)];
    for agent in fs::read_dir("agents")? {
        let folder = agent?.path();
        for name in AGENT_FILES {
            let path = folder.join(name);
            if path.is_file() {
                files.push(path);
            }
        }
    }
    for folder in FOLDERS {
        add_sources(Path::new(folder), &mut files)?;
    }
    files.sort();
    Ok(files)
}

fn add_sources(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            add_sources(&path, files)?;
        } else if is_source(&path) {
            files.push(path);
        }
    }
    Ok(())
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
        && !LEFTOVERS.iter().any(|leftover| path.ends_with(leftover))
}

/// A file that agents write to is taken from git, so that what they wrote stays out of the binary.
fn starter_content(path: &Path) -> Result<String, String> {
    let is_written_by_agents = path == Path::new(BROADCAST) || path.ends_with("MEMORY.md");
    if is_written_by_agents && let Some(committed) = as_committed(path) {
        return Ok(committed);
    }
    println!("cargo::rerun-if-changed={}", path.display());
    fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
}

/// A file as git has it, where this is a checkout.
fn as_committed(path: &Path) -> Option<String> {
    let shown = Command::new("git")
        .arg("show")
        .arg(format!("HEAD:./{}", path.display()))
        .output()
        .ok()?;
    if !shown.status.success() {
        return None;
    }
    String::from_utf8(shown.stdout).ok()
}
