//! Settings that have been emptied.
