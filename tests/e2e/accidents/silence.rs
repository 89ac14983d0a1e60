//! Work that stands still, whatever the cause.
