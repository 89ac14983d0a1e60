//! The copies that editors, file sync and storage boxes leave in a home.
