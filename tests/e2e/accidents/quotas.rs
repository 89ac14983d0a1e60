//! Commands that take too many processes, or too much memory or disk.
