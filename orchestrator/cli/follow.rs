//! Showing one request's thread as it happens: each step once, and the answer as it is written.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::narration;
use super::out::Out;
use crate::clock;
use crate::id::Id;
use crate::journal::History;
use crate::live::{Event, News};
use crate::mailbox::Thread;
use crate::name::Name;
use crate::report::steps;
use crate::report::trace::{Trace, TracedRun};
use crate::schedule::silence;
use crate::team::Team;

/// Without the worker's events, the journals are read this often.
const READ_AGAIN: Duration = Duration::from_millis(100);

/// How much of a thread is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    Everything,
    /// Its earlier steps have been shown before.
    NewSteps,
    /// Another thread has the screen.
    Nothing,
}

pub struct Follower<'a> {
    team: &'a Team,
    request: Id,
    out: Out,
    /// Whether steps are only noted as shown, and nothing is printed.
    is_mute: bool,
    /// The last line of each run's journal that has been shown.
    shown: HashMap<Id, usize>,
    last_read: Option<Instant>,
    /// What has been printed of the request's latest reply.
    written: String,
    /// Steps that came while a reply was being printed. They follow it, so as not to break it up.
    held_back: Option<Vec<String>>,
}

impl<'a> Follower<'a> {
    pub fn new(team: &'a Team, request: Id, showing: Showing, out: Out) -> Self {
        let mut follower = Self {
            team,
            request,
            out,
            is_mute: true,
            shown: HashMap::new(),
            last_read: None,
            written: String::new(),
            held_back: None,
        };
        if showing == Showing::NewSteps {
            follower.catch_up();
        }
        // A request that has joined a run which has ended only gets the result of that.
        let joined = Thread::joined_by(&team.home, request).ok().flatten();
        follower.is_mute = showing == Showing::Nothing
            || joined.is_some_and(|run| History::has_ended(&team.home, run));
        follower
    }

    pub fn show(&mut self, event: &Event) {
        let Some(agent) = &event.agent else { return };
        match &event.news {
            News::Text { run, text } if *run == self.request => self.write(text),
            News::Step {
                run,
                line,
                persona,
                text,
                ..
            } => self.step(
                agent,
                *run,
                *line,
                &narration::said_by(persona.as_deref(), text),
            ),
            news => {
                if let Some(text) = narration::words(news) {
                    self.print(narration::line(self.team, agent, &text));
                }
            }
        }
    }

    /// Shows the steps that were taken before this process was listening. Returns false if the
    /// journals were read only a moment ago.
    pub fn catch_up(&mut self) -> bool {
        if self
            .last_read
            .is_some_and(|read| read.elapsed() < READ_AGAIN)
        {
            return false;
        }
        self.last_read = Some(clock::instant());
        // A journal that can't be read is reported when the wait ends.
        if let Ok(Trace { run: Some(run), .. }) = Trace::of(self.team, self.request) {
            self.show_past(&run);
        }
        true
    }

    /// Ends the last line, and returns how many bytes of this answer have been printed. The runtime
    /// may have added a paragraph to what the model wrote.
    pub fn finish(mut self, answer: Option<&str>) -> usize {
        self.end_reply();
        let written = self.written.trim();
        let starts_answer = |start: &&str| {
            let rest = answer.and_then(|answer| answer.strip_prefix(start));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("\n\n"))
        };
        let starts = [written, silence::without_sign_off(written)];
        starts.into_iter().find(starts_answer).map_or(0, str::len)
    }

    fn show_past(&mut self, run: &TracedRun) {
        for step in &run.steps {
            self.step(
                &run.agent,
                run.id,
                step.line,
                &narration::said_by(run.persona.as_deref(), &step.text),
            );
            if let Some(caused) = &step.run {
                self.show_past(caused);
            }
        }
    }

    fn step(&mut self, agent: &Name, run: Id, line: usize, text: &str) {
        let last_shown = self.shown.entry(run).or_default();
        if line <= *last_shown {
            return;
        }
        *last_shown = line;
        let text = if run == self.request {
            self.end_reply();
            steps::without_quotation(text, &self.written)
        } else {
            text
        };
        self.print(narration::line(self.team, agent, text));
    }

    fn print(&mut self, line: String) {
        if self.is_mute {
            return;
        }
        match &mut self.held_back {
            Some(lines) => lines.push(line),
            None => self.out.progress(&line),
        }
    }

    fn write(&mut self, text: &str) {
        if self.is_mute || !self.out.is_for_a_person() {
            return;
        }
        if self.held_back.is_none() {
            self.held_back = Some(Vec::new());
            self.written.clear();
            self.out.stream("\n");
        }
        let text = if self.written.is_empty() {
            text.trim_start()
        } else {
            text
        };
        self.written.push_str(text);
        self.out.stream(text);
    }

    fn end_reply(&mut self) {
        let Some(lines) = self.held_back.take() else {
            return;
        };
        self.out.stream(if self.written.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        });
        for line in lines {
            self.out.progress(&line);
        }
    }
}
