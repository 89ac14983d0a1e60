//! A power cut, simulated from the record of a process's steps: whatever was not synced may be
//! lost.
//!
//! A file's data is durable once the file is synced. A change of name is durable once the folder
//! that holds the new name is synced, and then so are the file's earlier names and the folders
//! above it.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Text;

#[derive(Default)]
struct Data {
    written: u64,
    synced: u64,
}

struct Change {
    step: Value,
    path: PathBuf,
    /// Which file it happened to, whatever its name.
    file: usize,
    is_durable: bool,
}

/// Undoes the steps in `record` that were not yet durable. With no seed, all of them are lost.
/// With a seed, some survive, and files end in torn lines or zeros.
pub fn cut(record: &Path, seed: Option<u64>) {
    let mut chance = seed.map(fastrand::Rng::with_seed);
    let mut names = HashMap::<PathBuf, usize>::new();
    let mut files = Vec::<Data>::new();
    let mut changes = Vec::<Change>::new();
    for line in fs::read_to_string(record).unwrap_or_default().lines() {
        let step: Value = serde_json::from_str(line).unwrap();
        let path = PathBuf::from(step.text("path"));
        // Two lanes can both find a log missing, and then the second only opens what the first has made.
        if step["step"] == "create" && names.contains_key(&path) {
            continue;
        }
        let known_as = step["from"].as_str().map_or(path.clone(), PathBuf::from);
        let file = *names.entry(known_as.clone()).or_insert_with(|| {
            files.push(Data::default());
            files.len() - 1
        });
        let data = &mut files[file];
        match step.text("step") {
            "write" => data.written += step["bytes"].as_u64().unwrap(),
            "truncate" => data.written = step["length"].as_u64().unwrap(),
            "sync" => data.synced = data.written,
            "sync_folder" => {
                for change in &mut changes {
                    let is_in_folder = change.path.parent() == Some(&path);
                    let is_above_folder = path.starts_with(&change.path);
                    change.is_durable |= is_in_folder || is_above_folder;
                }
            }
            kind => {
                names.remove(&known_as);
                if kind != "remove" {
                    names.insert(path.clone(), file);
                }
                changes.push(Change {
                    step,
                    path,
                    file,
                    is_durable: false,
                });
            }
        }
    }
    // The logs' spares are never synced. With a seed, they may be all that was written in time.
    if !chance.as_mut().is_some_and(fastrand::Rng::bool) {
        let states = names.keys().flat_map(|path| path.ancestors());
        for state in states.filter(|folder| folder.ends_with("state")) {
            let _ = fs::remove_dir_all(state.join("cache/spares"));
        }
    }
    let mut unsynced: Vec<_> = names
        .iter()
        .filter(|(_, file)| files[**file].synced < files[**file].written)
        .collect();
    unsynced.sort();
    for (path, file) in unsynced {
        let Data { written, synced } = &files[*file];
        let file = File::options().write(true).open(path).unwrap();
        let kept = match &mut chance {
            Some(chance) => chance.u64(synced..=written),
            None => *synced,
        };
        file.set_len(kept).unwrap();
        if chance.as_mut().is_some_and(fastrand::Rng::bool) {
            // The length reached the disk and the data did not, so the rest is zeros.
            file.set_len(*written).unwrap();
        }
    }
    // Changes are undone from the last. Once one survives, so do the earlier ones of its file.
    let mut settled = HashSet::new();
    for Change {
        step,
        path,
        file,
        is_durable,
    } in changes.into_iter().rev()
    {
        if is_durable || settled.contains(&file) || chance.as_mut().is_some_and(fastrand::Rng::bool)
        {
            settled.insert(file);
            continue;
        }
        match step.text("step") {
            "make_folder" => {
                // A folder stays if something in it has survived.
                let _ = fs::remove_dir(&path);
            }
            "create" => fs::remove_file(&path).unwrap(),
            "rename" => fs::rename(&path, step.text("from")).unwrap(),
            _ => {}
        }
        if let Some(old) = step["replaced"].as_str() {
            fs::write(&path, old).unwrap();
        }
    }
}
