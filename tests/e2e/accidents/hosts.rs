//! A server or a host that goes back in time.
