//! The command line, as an owner uses it.

mod looking;
mod mending;
mod sending;
mod starting;

use crate::support::*;
