//! The list of problems that a status gathers.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::budget::Scope;
use crate::id::Id;
use crate::journal::Wait;
use crate::name::Name;
use crate::problem::explain;

/// In JSON, it is only its text.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Problem {
    /// The cause and the remedy, as the command line puts them.
    pub text: String,
    /// The same in parts, if it is about one piece of work.
    #[serde(skip)]
    pub case: Option<Case>,
}

#[derive(Clone)]
pub struct Case {
    pub subject: String,
    /// There is none unless a run has begun.
    pub thread: Option<Id>,
    pub cause: String,
    pub remedy: Option<Remedy>,
}

/// One of the owner's verbs, which would end a problem.
#[derive(Clone)]
pub enum Remedy {
    /// This failed letter can be sent again, or dismissed.
    Retry(Id),
    ExtendThread(Id),
    ExtendProject(Name),
}

#[derive(Default)]
pub struct Problems(Vec<Problem>);

impl Remedy {
    pub fn of(hold: &Wait) -> Option<Self> {
        let Wait::Cap(over) = hold else { return None };
        match &over.scope {
            Scope::Thread(thread) => Some(Self::ExtendThread(*thread)),
            Scope::Project(name) => Some(Self::ExtendProject(name.clone())),
            Scope::Day | Scope::AgentDay(_) | Scope::Routines => None,
        }
    }

    /// A hold in words that leave its remedy out, if that is one of these.
    pub fn cause_of(hold: &Wait) -> String {
        let in_short = match hold {
            Wait::Cap(over) if Self::of(hold).is_some() => over.cause_alone(),
            _ => None,
        };
        in_short.unwrap_or_else(|| hold.to_string())
    }
}

impl Problems {
    /// Adds a problem unless it is there already, since one cause may hold many letters.
    pub fn add(&mut self, problem: impl Into<Problem>) {
        let problem = problem.into();
        if self.0.iter().all(|known| known.text != problem.text) {
            self.0.push(problem);
        }
    }

    pub fn extend(&mut self, problems: impl IntoIterator<Item = impl Into<Problem>>) {
        self.0.extend(problems.into_iter().map(Into::into));
    }

    /// Returns what was read, or adds why it could not be. So nothing unreadable passes for empty.
    pub fn check<T>(&mut self, read: Result<T>) -> Option<T> {
        match read {
            Ok(value) => Some(value),
            Err(error) => {
                self.add(explain(&error));
                None
            }
        }
    }
}

impl From<Problems> for Vec<Problem> {
    fn from(problems: Problems) -> Self {
        problems.0
    }
}

impl From<String> for Problem {
    fn from(text: String) -> Self {
        Self { text, case: None }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
