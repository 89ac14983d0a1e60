//! Git, editors and moves that replace a home's files under it.
