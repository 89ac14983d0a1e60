//! Homes with a long past.
