//! The list of problems that a status gathers.

use anyhow::Result;

use crate::problem::explain;

#[derive(Default)]
pub struct Problems(Vec<String>);

impl Problems {
    /// Adds a problem unless it is there already, since one cause may hold many letters.
    pub fn add(&mut self, problem: String) {
        if !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    pub fn extend(&mut self, problems: impl IntoIterator<Item = String>) {
        self.0.extend(problems);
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

impl From<Problems> for Vec<String> {
    fn from(problems: Problems) -> Self {
        problems.0
    }
}
