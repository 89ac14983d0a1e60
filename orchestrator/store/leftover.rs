//! The one rule for what editors, file sync and storage boxes leave among a home's files.
//!
//! It goes by name, and only by marks that a program makes. `report (1).md` and `plan copy.md` may
//! well be what a person meant, so they are files like any other.

const TEMPORARY_ENDINGS: [&str; 7] = [
    "~",
    ".tmp",
    ".swp",
    ".swo",
    ".part",
    ".partial",
    ".crdownload",
];
/// A number may follow, as in `.save.1` and `.bak2`.
const BACKUP_ENDINGS: [&str; 8] = [
    ".bak", ".bkp", ".old", ".orig", ".rej", ".save", ".bak.md", ".orig.md",
];
/// What starts the mark in the name of a conflict copy.
const CONFLICT_MARKS: [&str; 7] = [
    // Syncthing
    ".sync-conflict-",
    // Dropbox
    " (case conflict",
    " (selective sync conflict",
    // Seafile
    " (sfconflict ",
    // pCloud
    " (conflicted",
    " [conflicted",
    // Unison
    " (conflict_on_",
];
const SYSTEM_NAMES: [&str; 12] = [
    "@eadir",
    "@recycle",
    "@recently-snapshot",
    "#recycle",
    "#snapshot",
    "__macosx",
    "icon\r",
    "$recycle.bin",
    "system volume information",
    "thumbs.db",
    "desktop.ini",
    "lost+found",
];

/// A file or folder that is never a letter, a prompt, an agent, a persona, a skill, a note or a
/// record. `of` is how the original's name starts, in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leftover {
    /// One of two versions that were written at once. It may hold what the original lacks.
    Conflict { of: String },
    /// An earlier version.
    Backup { of: String },
    /// It is being written, or belongs to a file that is open.
    Temporary,
    /// An operating system or a storage box keeps its own data there.
    System,
}

impl Leftover {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        if is_temporary(&name) {
            return Some(Self::Temporary);
        }
        if SYSTEM_NAMES.contains(&name.as_str()) || name.ends_with(":zone.identifier") {
            return Some(Self::System);
        }
        if let Some(of) = before_conflict_mark(&name) {
            return Some(Self::Conflict { of: of.into() });
        }
        let of = before_backup_mark(&name)?;
        Some(Self::Backup { of: of.into() })
    }

    /// Whether this may be a copy of the file that has this name.
    pub fn may_stem_from(&self, name: &str) -> bool {
        let (Self::Conflict { of } | Self::Backup { of }) = self else {
            return false;
        };
        let name = name.to_lowercase();
        name.strip_prefix(of.as_str())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

fn is_temporary(name: &str) -> bool {
    let is_of_emacs = name.starts_with('#') && name.ends_with('#');
    let is_of_office = name.starts_with("~$");
    is_of_emacs || is_of_office || TEMPORARY_ENDINGS.iter().any(|end| name.ends_with(end))
}

fn before_backup_mark(name: &str) -> Option<&str> {
    let name = without_number(name);
    BACKUP_ENDINGS.iter().find_map(|end| name.strip_suffix(end))
}

fn before_conflict_mark(name: &str) -> Option<&str> {
    // Most names are ids and dates, and a folder can hold very many of them.
    if !name.contains("conflict") {
        return None;
    }
    // Dropbox and Nextcloud may put a person's or a device's name first within the brackets.
    if let Some((start, _)) = name.split_once("conflicted copy")
        && let Some((original, _)) = start.rsplit_once(" (")
    {
        return Some(original);
    }
    if let Some((original, _)) = CONFLICT_MARKS.iter().find_map(|mark| name.split_once(mark)) {
        return Some(original);
    }
    // ownCloud writes `name_conflict-20261226-101010`.
    if let Some((original, date)) = name.split_once("_conflict-")
        && date.bytes().take_while(u8::is_ascii_digit).count() == 8
    {
        return Some(original);
    }
    // Synology Drive writes `name_DEVICE_Dec-26-101010-2026_Conflict`.
    if let Some((start, _)) = name.rsplit_once("_conflict")
        && let Some((start, date)) = start.rsplit_once('_')
        && date.matches('-').count() == 3
        && date.ends_with(|c: char| c.is_ascii_digit())
    {
        return start.rsplit_once('_').map(|(original, _device)| original);
    }
    // This is our own mark, and rclone's.
    without_number(name).strip_suffix(".conflict")
}

fn without_number(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches('.')
}
