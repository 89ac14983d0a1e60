//! Fuzzes the front-matter parser. Run it with `fuzz/run`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| orchestrator::properties::front_matter(bytes));
