//! Clocks that fall back, jump ahead or change their zone.
