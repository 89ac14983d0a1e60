//! Fuzzes the readers of both providers' event streams. Run it with `fuzz/run`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| orchestrator::properties::event_stream(bytes));
