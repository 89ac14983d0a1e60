//! What becomes of a line in a chat that is no command. It answers a question, asks about an
//! approval, or is a request.

use anyhow::Result;

use super::chat::{Chat, Partners, Shown};
use super::command::addressee;
use super::outcome::Outcome;
use super::respell::in_chat_form;
use super::verb::{Verb, apply};
use super::verbs::answer::{Answer, only_question};
use super::verbs::ask_back::AskBack;
use super::verbs::steer::SteerThread;
use crate::asks::{self, Ask};
use crate::id::Id;
use crate::name::Name;
use crate::outside::Mark;
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::team::Agent;
use crate::text;

/// The most bytes of a quoted message that go with a request.
const LARGEST_QUOTE: usize = 16 << 10;
/// A message that comes again has answered one of the latest questions, if any.
const LATEST_SHOWN: usize = 10;

/// An earlier message of a chat, to which a new one replies.
pub struct Quote {
    pub text: String,
    pub author: Author,
    /// The approval or the question that it put.
    pub ask: Option<Id>,
    /// Every message in a thread replies to the first, whatever it is about.
    pub is_threads_start: bool,
    pub outside: Option<Mark>,
}

pub enum Author {
    Agent(Name),
    Runtime,
    /// It went to this agent, if that is known.
    Owner(Option<Name>),
    Stranger,
}

impl<'a> Chat<'a> {
    /// The outcome's text is the whole reply. It is empty if only an agent is to answer.
    pub fn say(&self, line: &str) -> Result<Outcome> {
        // What is passed on is not the owner's own answer, and no answer can carry a file.
        if self.outside.is_some() || !self.attachments.is_empty() {
            return self.request(line);
        }
        if self.has_decided(line)? {
            return Ok(Outcome::default());
        }
        match &self.quote {
            Some(Quote { ask: Some(ask), .. }) => self.reply_to_ask(*ask, line),
            Some(quote) if !quote.is_threads_start => self.request(line),
            _ => self.answer_or_request(line),
        }
    }

    /// Takes the new text of a message. `earlier` is the work that its old text set going.
    pub fn correct(&self, line: &str, earlier: Option<&Exchange>) -> Result<Outcome> {
        // What is passed on is not the owner's own correction.
        let Some(earlier) = earlier.filter(|_| self.outside.is_none()) else {
            return self.request(line);
        };
        let steer = SteerThread {
            id: earlier.thread().to_string(),
            text: line.into(),
        };
        match self.apply(line, &steer) {
            Ok(outcome) => Ok(Outcome {
                text: String::new(),
                ..outcome
            }),
            // That work has ended.
            Err(error) if error.is::<Misuse>() => {
                self.request_to(self.agent_named(&earlier.letter.to), line)
            }
            Err(error) => Err(error),
        }
    }

    /// A line answers the only open question, unless that is about other work and the talk has moved on.
    fn answer_or_request(&self, line: &str) -> Result<Outcome> {
        let is_in_view = |question: &Ask| {
            let first = Exchange::begun(self.team, question.thread).ok().flatten();
            let is_about_this_chat = first.is_some_and(|first| {
                self.has_asked(&first.letter) && first.letter.to == self.agent.name
            });
            let is_unburied = |shown: &Shown| shown.ask == question.id && !shown.is_buried;
            is_about_this_chat || self.shown.iter().any(is_unburied)
        };
        let Some(question) = only_question(self, self.named_in(line))?.filter(is_in_view) else {
            return self.request(line);
        };
        let answer = Answer {
            id: question.id.to_string(),
            text: line.into(),
        };
        let mut outcome = self.apply(line, &answer)?;
        outcome.text += " If that was no answer, send it again.";
        Ok(outcome)
    }

    fn reply_to_ask(&self, asked: Id, line: &str) -> Result<Outcome> {
        let id = asked.to_string();
        let text = line.into();
        match asks::readable(&self.team.home)?.find(|ask| ask.id == asked) {
            Some(ask) if ask.is_question() => self.apply(line, &Answer { id, text }),
            Some(Ask { proposal: None, .. }) => self.apply(line, &AskBack { id, text }),
            Some(proposal) => self.request_to(self.agent_named(&proposal.agent), line),
            None => self.request_about_settled(asked, line),
        }
    }

    /// Sends a line to the agent that it names, or whose message it quotes, or else to the chat's own.
    pub fn request(&self, line: &str) -> Result<Outcome> {
        let speaker = match self.quote.as_ref().map(|quote| &quote.author) {
            Some(Author::Agent(name) | Author::Owner(Some(name))) => self.agent_named(name),
            _ => self.agent,
        };
        self.request_to(self.named_in(line).unwrap_or(speaker), line)
    }

    fn request_to(&self, agent: &Agent, line: &str) -> Result<Outcome> {
        let text = match &self.quote {
            Some(quote) => format!("{line}\n\n{}", quote.for_model(&agent.name)),
            None => line.into(),
        };
        Ok(Outcome::default().continuing(self.ask_with(agent, &text, line)?))
    }

    fn request_about_settled(&self, asked: Id, line: &str) -> Result<Outcome> {
        let Some(settled) = asks::settled(&self.team.home, asked)? else {
            return self.request(line);
        };
        let agent = self.agent_named(&settled.ask.agent);
        let text = format!(
            "That {}, so your message goes to {} as a new one.",
            settled.fate, agent.name
        );
        Ok(Outcome {
            text,
            ..self.request_to(agent, line)?
        })
    }

    fn apply(&self, line: &str, verb: &dyn Verb) -> Result<Outcome> {
        let mut outcome = apply(self.team, self.caller(line), verb)?;
        outcome.text = in_chat_form(&outcome.text, self.prefix);
        Ok(outcome)
    }

    /// Whether this very message has answered a question before, and has only come again.
    fn has_decided(&self, line: &str) -> Result<bool> {
        let message = self.caller(line).message();
        let latest = self
            .shown
            .iter()
            .rev()
            .take(LATEST_SHOWN)
            .map(|shown| shown.ask);
        for id in latest.chain(self.quote.as_ref().and_then(|quote| quote.ask)) {
            if asks::settled(&self.team.home, id)?.is_some_and(|it| it.message == message) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn named_in<'b>(&'b self, line: &'b str) -> Option<&'b Agent> {
        let (agent, _) = addressee(self.team, line)?;
        (self.partners == Partners::WholeTeam).then_some(agent)
    }

    /// An agent may have been removed since it spoke.
    fn agent_named(&self, name: &Name) -> &'a Agent {
        self.team.agent(name).unwrap_or(self.agent)
    }
}

impl Quote {
    pub fn new(text: String, author: Author) -> Self {
        let outside = matches!(author, Author::Stranger)
            .then(|| Mark::with_links_of("someone else's message", &text));
        Self {
            text,
            author,
            outside,
            ask: None,
            is_threads_start: false,
        }
    }

    fn for_model(&self, reader: &Name) -> String {
        let words = text::head(&self.text, LARGEST_QUOTE).trim();
        let whose = match &self.author {
            Author::Agent(name) if name == reader => "your message".into(),
            Author::Agent(name) => format!("this message of {name}'s"),
            Author::Runtime => "this notice".into(),
            Author::Owner(_) => "their own earlier message".into(),
            Author::Stranger => {
                let message = text::outside("someone else's message", words);
                return format!("[They are replying to this:]\n{message}");
            }
        };
        format!(
            "[They are replying to {whose}:]\n> {}",
            words.replace('\n', "\n> ")
        )
    }
}
