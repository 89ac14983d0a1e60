//! What a tick did.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::journal::Wait;
use crate::live::{Event, Finished, News};
use crate::money::Usd;
use crate::name::Name;

#[derive(Default, Serialize)]
pub struct Summary {
    pub finished: Vec<Finished>,
    pub refused: Vec<Refusal>,
    pub duplicates: usize,
    pub model_calls: usize,
    pub cost_usd: Usd,
    /// Why work was left waiting, each with its remedy.
    pub held: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// Agents whose inboxes another process is working.
    pub busy: Vec<Name>,
    /// Agents that have work, and are paused.
    pub paused: Vec<Name>,
    /// A line for each run that waits for the owner's approval.
    pub asking: Vec<String>,
    /// A line for each job's slot that did not run.
    pub skipped: Vec<String>,
    pub interrupted: bool,
    /// What is wrong with the settings, among `held`.
    #[serde(skip)]
    pub misuses: Vec<String>,
    /// Whether any run has taken a step.
    #[serde(skip)]
    pub has_stepped: bool,
    /// Whether a run failed that the owner had not cancelled.
    #[serde(skip)]
    has_failure: bool,
}

#[derive(Serialize)]
pub struct Refusal {
    pub agent: Name,
    pub file: String,
    pub cause: String,
}

impl Summary {
    pub fn is_fine(&self) -> bool {
        !self.interrupted && !self.has_failure && self.refused.is_empty() && self.held.is_empty()
    }

    pub fn note(&mut self, event: Event) {
        match event.news {
            News::Accepted { busy } => self.busy = busy,
            News::Step {
                cost_usd: Some(cost),
                ..
            } => {
                self.model_calls += 1;
                self.cost_usd += cost;
            }
            News::Finished { letter, is_failure } => {
                self.finished.push(*letter);
                self.has_failure |= is_failure;
            }
            News::Refused { file, cause } => self
                .refused
                .extend(event.agent.map(|agent| Refusal { agent, file, cause })),
            News::Duplicate { .. } => self.duplicates += 1,
            News::Skipped(line) => self.skipped.push(line),
            News::Warning(text) => {
                if !self.warnings.contains(&text) {
                    self.warnings.push(text);
                }
            }
            News::Problem { text, is_misuse } => {
                if is_misuse {
                    self.misuses.push(text.clone());
                }
                self.held.insert(text);
            }
            News::Done { holds } => {
                for (agent, hold) in holds {
                    self.note_hold(agent, &hold);
                }
            }
            News::Step { .. } => self.has_stepped = true,
            News::Text { .. } | News::Told(_) | News::Held(_) | News::Reloaded => {}
        }
    }

    pub fn note_problem(&mut self, problem: &anyhow::Error) {
        self.note(News::problem(problem).into());
    }

    fn note_hold(&mut self, agent: Name, hold: &Wait) {
        match hold {
            Wait::Paused(_) => self.paused.push(agent),
            Wait::Owner(_) => self.asking.push(format!("{agent} {hold}")),
            _ => {
                self.held.insert(hold.to_string());
            }
        }
    }
}
