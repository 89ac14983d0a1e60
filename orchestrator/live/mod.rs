//! What other processes can learn from the worker and say to it, without being it.
//!
//! Nothing here has any authority. A hint only makes the worker look at the files sooner, and an
//! event only repeats what the files will show. So all of it may be lost, or missing.

mod address;
mod connection;
mod event;
mod holds;
mod hub;
mod presence;
mod ticks;

pub use address::SocketAddress;
pub use connection::{Business, Connection, Heard, Hint, Message, nudge};
pub use event::{Event, Finished, News};
pub use holds::Holds;
pub use hub::{Hub, Sink};
pub use presence::{Presence, Role};
pub use ticks::LastTicks;
