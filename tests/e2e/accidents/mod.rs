//! What happens to a home in an ordinary month.

mod answers;
mod backup;
mod clock;
mod copies;
mod everyday;
mod git;
mod history;
mod hosts;
mod money;
#[cfg(debug_assertions)]
mod month;
#[cfg(target_os = "linux")]
mod quotas;
mod settings;
mod silence;
