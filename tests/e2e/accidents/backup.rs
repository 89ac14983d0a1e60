//! Backups of a busy home, and restoring them.
