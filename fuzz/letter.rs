//! Fuzzes the letter parser. Run it with `fuzz/run`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| orchestrator::properties::letter(bytes));
