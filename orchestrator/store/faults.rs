//! Faults for the crash tests. Release builds don't contain this module.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ORCHESTRATOR_TEST_KILL_AT=N` | The process is killed just before its Nth step, counted from 0. |
//! | `ORCHESTRATOR_TEST_FULL_AT=N` | From the Nth step on, the disk is full. |
//! | `ORCHESTRATOR_TEST_RECORD=FILE` | Each step that succeeds is appended to the file, as a line of JSON with any text that it destroyed. |

use std::env;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustix::process::{Signal, getpid, kill_process};

use super::step::Step;

struct Plan {
    taken: usize,
    kill_at: Option<usize>,
    full_at: Option<usize>,
    record: Option<File>,
}

static PLAN: LazyLock<Option<Mutex<Plan>>> = LazyLock::new(|| {
    let number = |variable| env::var(variable).ok()?.parse().ok();
    let kill_at = number("ORCHESTRATOR_TEST_KILL_AT");
    let full_at = number("ORCHESTRATOR_TEST_FULL_AT");
    let record = env::var_os("ORCHESTRATOR_TEST_RECORD");
    let record = record.and_then(|path| File::options().append(true).create(true).open(path).ok());
    if kill_at.is_none() && full_at.is_none() && record.is_none() {
        return None;
    }
    Some(Mutex::new(Plan {
        taken: 0,
        kill_at,
        full_at,
        record,
    }))
});

/// Takes a step by making its call, unless the plan has a fault for it.
pub fn around<T>(step: &Step<'_>, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let Some(plan) = PLAN.as_ref() else {
        return call();
    };
    // The lock is held across the call, so that the record has the true order and no step is half
    // taken at a kill.
    let mut plan = plan.lock().unwrap_or_else(PoisonError::into_inner);
    if plan.kill_at == Some(plan.taken) {
        kill_process(getpid(), Signal::KILL)?;
    }
    let is_full = plan.full_at.is_some_and(|first| plan.taken >= first);
    plan.taken += 1;
    if is_full && needs_space(step) {
        return Err(ErrorKind::StorageFull.into());
    }
    let mut line = serde_json::to_value(step)?;
    if let Step::Rename { path, .. } | Step::Remove { path } = step {
        line["replaced"] = fs::read_to_string(path).ok().into();
    }
    let done = call()?;
    if let Some(record) = &mut plan.record {
        record.write_all(format!("{line}\n").as_bytes())?;
    }
    Ok(done)
}

fn needs_space(step: &Step<'_>) -> bool {
    matches!(
        step,
        Step::MakeFolder { .. } | Step::Create { .. } | Step::Write { .. } | Step::Rename { .. }
    )
}
