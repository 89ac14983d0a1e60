//! Durable writes. Nothing else syncs or renames.
//!
//! The promises rest on what journalling file systems give: a rename is atomic, also across a power
//! cut, and syncing a folder makes durable both the folder and every rename into it.

mod appended;
mod disk;
mod draft;
mod exact;
#[cfg(debug_assertions)]
mod faults;
mod files;
mod flag;
mod leftover;
mod listing;
mod lock;
mod log;
mod lost_lines;
mod records;
mod spare;
mod staged;
mod step;
mod version;

pub use appended::Appended;
pub use disk::{make_folder, never_make, remove_empty_folder, sync_name};
pub use draft::{DraftFile, DraftFolder, LOST_AND_FOUND};
pub use exact::{
    link as link_exact, make_folder as make_folder_exact, open as open_exact, publish_folder,
    remove as remove_exact, remove_empty_folder as remove_empty_folder_exact,
    rename as rename_exact, replace as replace_exact,
};
pub use files::{
    copy_folder, create, create_private, move_unsynced, replace, replace_if_unchanged,
    replace_unsynced, update,
};
pub use flag::Flag;
pub use leftover::Leftover;
pub use listing::{
    Stamp, entries, for_each_id_in, for_each_name_in, list, list_with_leftovers, stamp, stamp_of,
    walk,
};
pub use lock::Lock;
pub use log::{Line, Log, LogEntry};
pub use records::{json, json_in_pieces, load, load_cached, load_if_sound};
pub use spare::{
    fullest, has_spares, list_logs, live_logs, make_missing_spares, remove, restore_logs,
    shrink_old_spares,
};
pub use staged::Staged;
pub use version::{V1, V1Or2, decode};
