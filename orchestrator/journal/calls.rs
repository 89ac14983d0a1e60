//! Looking back over journals: the runs of a thread, and the calls that each has made.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{Answer, Entry, History, Reach};
use crate::clock::Time;
use crate::home::Home;
use crate::id::Id;
use crate::mailbox::Thread;
use crate::model::Call;

/// A call that has its outcome.
pub struct MadeCall<'a> {
    pub at: Time,
    pub call: &'a Call,
    pub answer: &'a Answer,
    pub way: Way,
}

/// How far a call got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// The runtime answered it, or another run did.
    Within,
    /// It asked the owner, and was not approved.
    Unapproved,
    /// It was a command or a request.
    Errand(Option<Reach>),
}

impl History {
    /// Every run of a thread that this host has, each before those that it caused.
    pub fn of_thread(home: &Home, thread: Id) -> Result<Vec<Self>> {
        let mut to_read = Thread::read(home, thread)?.arrivals;
        to_read.push(thread);
        let mut seen = HashSet::new();
        let mut runs = Vec::new();
        while let Some(id) = to_read.pop() {
            if seen.insert(id)
                && let Some(run) = Self::read(home, id)?
            {
                let caused = run
                    .lines
                    .iter()
                    .rev()
                    .filter_map(|line| line.entry.caused());
                to_read.extend(caused);
                runs.push(run);
            }
        }
        Ok(runs)
    }

    /// Its calls in the order of their outcomes, also those from before a summary.
    pub fn calls(&self) -> Vec<MadeCall<'_>> {
        let mut made = Vec::new();
        let mut step = [].as_slice();
        let mut ways = HashMap::new();
        for line in &self.lines {
            match &line.entry {
                Entry::Replied { reply, .. } => step = &reply.calls,
                Entry::Asked { call, question, .. } if !question.is_question() => {
                    ways.insert(*call, Way::Unapproved);
                }
                Entry::Approved { call, .. } => _ = ways.remove(call),
                Entry::Begun { call, reach, .. } => _ = ways.insert(*call, Way::Errand(*reach)),
                Entry::Answered { call, answer } => {
                    let way = ways.remove(call).unwrap_or(Way::Within);
                    made.extend(step.get(*call).map(|call| MadeCall {
                        at: line.at,
                        call,
                        answer,
                        way,
                    }));
                }
                _ => {}
            }
        }
        made
    }
}

impl MadeCall<'_> {
    /// The tool with its whole command, or else with all of its arguments.
    pub fn in_full(&self) -> String {
        let Call {
            tool, arguments, ..
        } = self.call;
        match arguments["command"].as_str() {
            Some(command) => format!("{tool} {command}"),
            None => format!("{tool} {arguments}"),
        }
    }
}
