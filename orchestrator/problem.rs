//! Errors that the owner can do something about.

use std::io::{self, ErrorKind};

/// Wrong usage or settings. A command that ends with one exits 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);

/// What keeps a request from its result, for a command that waits for that. The request is kept.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Held(pub String);

/// An error with its causes on one line, and the remedy if the file system is at fault.
pub fn explain(error: &anyhow::Error) -> String {
    match remedy(error) {
        Some(remedy) => format!("{error:#}. {remedy}; the work goes on at the next tick"),
        None => format!("{error:#}"),
    }
}

fn remedy(error: &anyhow::Error) -> Option<&'static str> {
    if is_disk_full(error) {
        return Some("Free some space");
    }
    match io_kind(error)? {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Some("Give this user access to it")
        }
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            Some("Move away the file that is in the way")
        }
        _ => None,
    }
}

pub fn is_disk_full(error: &anyhow::Error) -> bool {
    matches!(
        io_kind(error),
        Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
    )
}

/// The kind of the first I/O error among an error's causes.
pub fn io_kind(error: &anyhow::Error) -> Option<ErrorKind> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<io::Error>())
        .map(io::Error::kind)
}
