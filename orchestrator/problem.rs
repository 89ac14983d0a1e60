//! Errors that the owner can mend by changing a command or the settings.

/// Wrong usage or settings. A command that ends with one exits 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(pub String);

/// An error with its causes on one line, and the remedy if the file system is at fault.
pub fn explain(error: &anyhow::Error) -> String {
    use std::io::ErrorKind::{AlreadyExists, NotADirectory, PermissionDenied, ReadOnlyFilesystem};
    let remedy = match io_kind(error) {
        _ if is_disk_full(error) => ". Free some space; the work goes on at the next tick",
        Some(PermissionDenied | ReadOnlyFilesystem) => {
            ". Give this user access to it; the work goes on at the next tick"
        }
        Some(NotADirectory | AlreadyExists) => {
            ". Move away the file that is in the way; the work goes on at the next tick"
        }
        _ => "",
    };
    format!("{error:#}{remedy}")
}

pub fn is_disk_full(error: &anyhow::Error) -> bool {
    matches!(
        io_kind(error),
        Some(std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded)
    )
}

pub fn io_kind(error: &anyhow::Error) -> Option<std::io::ErrorKind> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<std::io::Error>())
        .map(std::io::Error::kind)
}
