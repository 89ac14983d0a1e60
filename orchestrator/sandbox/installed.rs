//! Programs on the `PATH` that really lie elsewhere, as those of pipx, uv and npm do.
//!
//! Only a program's code is opened, and never the whole folder around it. That may be a project with a
//! `.env`, or hold an installer's record with the password of an index.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::system::{BESIDE_BIN, owners_folder};

/// The distribution's own programs, which are many, and lead to nothing that an owner has installed.
const DISTRIBUTIONS_FOLDERS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// The file that makes a folder a Python environment.
const PYTHON_SETTINGS: &str = "pyvenv.cfg";
const NODE_PACKAGES: &str = "node_modules";
/// The kernel reads no more of a script's first line.
const LONGEST_FIRST_LINE: u64 = 256;
const LONGEST_PYTHON_SETTINGS: u64 = 8 << 10;

/// The paths that the programs in these folders need in order to run. `is_owners` says whether no agent
/// could have changed a path, or a link on the way to it.
pub fn needs(folders: &[Utf8PathBuf], is_owners: &dyn Fn(&Utf8Path) -> bool) -> Vec<Utf8PathBuf> {
    let mut programs: Vec<_> = folders.iter().flat_map(|it| entries_of(it)).collect();
    let mut seen = BTreeSet::new();
    let mut needs = BTreeSet::new();
    while let Some(program) = programs.pop() {
        if !seen.insert(program.clone()) || !is_program(&program) {
            continue;
        }
        let is_on_path = folders.iter().any(|it| program.parent() == Some(it));
        let next = link_target(&program).or_else(|| interpreter(&program));
        // The folders on the `PATH` are open already, and most of their programs lead nowhere else.
        if is_on_path && next.as_ref().is_none_or(|next| seen.contains(next)) {
            continue;
        }
        if !is_owners(&program) {
            continue;
        }
        programs.extend(next);
        if !is_on_path {
            programs.extend(pythons_of(&program));
            needs.extend(code_around(&program));
            needs.insert(program);
        }
    }
    needs.into_iter().filter(|path| is_owners(path)).collect()
}

fn entries_of(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    if DISTRIBUTIONS_FOLDERS.contains(&folder.as_str()) {
        return Vec::new();
    }
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    entries.map(|entry| entry.into_path()).collect()
}

/// A link to a key, a document or a folder opens nothing.
fn is_program(path: &Utf8Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Follows one link only, since each step on the way must be there in the sandbox too.
fn link_target(link: &Utf8Path) -> Option<Utf8PathBuf> {
    let target = link.read_link_utf8().ok()?;
    let mut path = link.parent()?.to_owned();
    for part in target.components() {
        match part {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => path = path.join("..").canonicalize_utf8().ok()?,
            _ => path.push(part),
        }
    }
    Some(path)
}

/// The program that a script's first line names.
fn interpreter(script: &Utf8Path) -> Option<Utf8PathBuf> {
    let start = start_of(script, LONGEST_FIRST_LINE)?;
    let named = start.strip_prefix("#!")?.split_whitespace().next()?;
    Some(Utf8PathBuf::from(named)).filter(|path| path.is_absolute())
}

/// The Python of the environment that a program is in, and the one from which that was made.
fn pythons_of(program: &Utf8Path) -> Vec<Utf8PathBuf> {
    let Some(prefix) = prefix_of(program) else {
        return Vec::new();
    };
    let Some(settings) = start_of(&prefix.join(PYTHON_SETTINGS), LONGEST_PYTHON_SETTINGS) else {
        return Vec::new();
    };
    let origin = settings.lines().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        (key.trim() == "home").then(|| Utf8Path::new(value.trim()).join("python3"))
    });
    let pythons = origin.into_iter().chain([prefix.join("bin/python")]);
    pythons.filter(|path| path.is_absolute()).collect()
}

/// The folders that hold the rest of a program's code.
fn code_around(program: &Utf8Path) -> Vec<Utf8PathBuf> {
    // The outermost, since some installers put a package's dependencies beside it.
    let above = program.ancestors();
    if let Some(packages) = above.filter(|it| it.ends_with(NODE_PACKAGES)).last() {
        return parts_of(packages.parent().unwrap_or(packages), &[NODE_PACKAGES]);
    }
    let Some(prefix) = prefix_of(program) else {
        return Vec::new();
    };
    // With nothing beside it, `bin` is just a folder of unrelated programs.
    if !BESIDE_BIN.iter().any(|name| prefix.join(name).exists()) {
        return Vec::new();
    }
    let mut names = Vec::from(BESIDE_BIN);
    names.push("bin");
    if prefix.join(PYTHON_SETTINGS).is_file() {
        names.push("share");
    }
    parts_of(prefix, &names)
}

/// The folder in whose `bin` a program lies, unless that is one where the owner keeps all kinds of things.
fn prefix_of(program: &Utf8Path) -> Option<&Utf8Path> {
    let bin = program.parent().filter(|folder| folder.ends_with("bin"))?;
    let prefix = bin.parent()?;
    let real = prefix.canonicalize_utf8().ok()?;
    let is_shared = owners_folder().starts_with(&real) || real.ends_with(".local");
    (!is_shared).then_some(prefix)
}

/// These entries of a folder. One that is a link counts only if it leads to another of them.
fn parts_of(folder: &Utf8Path, names: &[&str]) -> Vec<Utf8PathBuf> {
    let Ok(real_folder) = folder.canonicalize_utf8() else {
        return Vec::new();
    };
    let stays_among_them = |part: &Utf8PathBuf| {
        part.canonicalize_utf8()
            .is_ok_and(|real| names.iter().any(|name| real == real_folder.join(name)))
    };
    let parts = names.iter().map(|name| folder.join(name));
    parts.filter(stays_among_them).collect()
}

fn start_of(file: &Utf8Path, most_bytes: u64) -> Option<String> {
    // Opening a named pipe would wait for ever.
    let file = file.is_file().then(|| File::open(file))?.ok()?;
    let mut bytes = Vec::new();
    file.take(most_bytes).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
