//! One thing that waits for the owner, and the list of all that do.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::background::Background;
use super::proposal::Proposal;
use super::question::Question;
use crate::clock::{self, Deadline, Time};
use crate::content::Attachment;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::journal::{Asked, State, Wanted};
use crate::mailbox::{Kind, Letter, Posted};
use crate::name::Name;
use crate::outside::Mark;
use crate::store::{self, Staged, V1Or2};
use crate::team::{Grant, Team};
use crate::text::{self, Subject};

/// A team that runs sees an approval's time run out much sooner than this. So one that is further
/// overdue has met a clock that was set, or a machine that was off.
const LATEST_EXPIRY: Duration = Duration::from_hours(14 * 24);

/// The longest that an approval may wait, so that its expiry is a date that can be written.
const LONGEST_WAIT: Duration = Duration::from_hours(24 * 365 * 100);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub v: V1Or2,
    pub id: Id,
    pub agent: Name,
    pub tool: String,
    /// The runtime's own account of what would be done: a headline, then the exact command or
    /// diff. For a question, it is the agent's own words.
    pub summary: String,
    pub thread: Id,
    pub asked_at: Time,
    pub expires_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// What a permission's pattern would be matched against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// The access that it asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    #[serde(default)]
    pub background: Background,
    /// On a copy: the host that asked, and that acts on the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Name>,
}

/// An approval as its own host keeps it while it waits.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenAsk {
    #[serde(flatten)]
    pub ask: Ask,
    /// The end of its wait, by this host's clock. A copy from another host has none.
    #[serde(default)]
    deadline: Option<Deadline>,
    /// The end of a second wait, which it gets if a wrong clock may have ended the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reprieve: Option<Deadline>,
}

impl Ask {
    /// An approval that waits from now, for as long as the settings say.
    pub fn new(team: &Team, id: Id, run: &State, tool: &str, summary: String) -> Self {
        let mut ask = Self::by(team, id, &run.start.agent, run.start.thread, tool, summary);
        ask.background.outside = run
            .binding_mark(&team.settings)
            .map(|mark| mark.source.clone());
        ask
    }

    /// Like [`Self::new`], for an ask that no run makes.
    pub fn by(team: &Team, id: Id, agent: &Name, thread: Id, tool: &str, summary: String) -> Self {
        let settings = &team.settings;
        let now = clock::now();
        Self {
            v: V1Or2::One,
            id,
            agent: agent.clone(),
            tool: tool.to_owned(),
            summary: settings.secrets.mask(summary),
            thread,
            asked_at: now,
            expires_at: now + settings.limits.approval_wait.min(LONGEST_WAIT),
            proposal: None,
            question: None,
            subject: None,
            grant: None,
            background: Background::default(),
            host: None,
        }
    }

    pub fn without_expiry(self) -> Self {
        Self {
            expires_at: self.asked_at + LONGEST_WAIT,
            ..self
        }
    }

    /// When its time is up, unless it waits for as long as the owner takes.
    pub fn deadline(&self) -> Option<Time> {
        (self.expires_at < self.asked_at + LONGEST_WAIT).then_some(self.expires_at)
    }

    /// Stages its file and the letter to the owner. Both appear once the run has journalled them.
    pub fn stage(&self, team: &Team) -> Result<(Staged, Posted)> {
        self.stage_with(team, Vec::new())
    }

    /// Like [`Self::stage`], with files for the owner to look at before they answer.
    pub fn stage_with(
        &self,
        team: &Team,
        attachments: Vec<Attachment>,
    ) -> Result<(Staged, Posted)> {
        let home = &team.home;
        let id = self.id;
        let how_to_answer = if self.is_question() {
            format!("Run `orchestrator answer {id} TEXT`")
        } else {
            format!(
                "Run `orchestrator approve {id}` or `orchestrator deny {id}`, with a note if you \
                 like"
            )
        };
        let body = self.words(team, &self.offers(), &how_to_answer);
        let letter = Letter {
            thread: Some(self.thread),
            attachments,
            ..Letter::bare(Kind::Notice, Name::runtime(), Name::owner(), body).stamped(id)
        };
        let letter = letter.marked(self.mark().as_ref());
        let open = OpenAsk {
            ask: self.clone(),
            deadline: Some(Deadline::at(self.expires_at)),
            reprieve: None,
        };
        let file = Staged::write(home.root(), &home.approval(id), id, store::json(&open)?)?;
        Ok((file, Posted::stage(home, id, &letter)?))
    }

    /// What the owner is sent. The agent's part is indented, so that no line of it can pass for ours.
    pub fn words(&self, team: &Team, offers: &[String], how_to_answer: &str) -> String {
        let agent = &self.agent;
        let (asks, otherwise) = match (&self.question, &self.proposal) {
            (Some(question), _) => match &question.default {
                Some(default) => ("asks you", format!("it takes “{default}”")),
                None => ("asks you", "it goes on without one".into()),
            },
            (None, Some(_)) => ("proposes this", "it is denied".into()),
            (None, None) => ("waits for your approval", "it is denied".into()),
        };
        let indented = |text: &str| format!("    {}", text.replace('\n', "\n    "));
        let mut paragraphs = vec![format!("{agent} {asks}:"), indented(&self.in_full())];
        for (title, items) in self.background.parts() {
            paragraphs.push(title.into());
            paragraphs.extend(items.iter().map(|item| indented(item)));
        }
        paragraphs.extend_from_slice(offers);
        paragraphs.push(match self.deadline() {
            Some(time) => {
                let deadline = clock::shown(time, team.settings.timezone);
                format!("{how_to_answer}. With no answer by {deadline}, {otherwise}.")
            }
            None => format!("{how_to_answer}. It waits until you do."),
        });
        paragraphs.join("\n\n")
    }

    /// The summary, with a question's options.
    pub fn in_full(&self) -> String {
        let mut lines = vec![self.summary.trim_end().to_owned()];
        lines.extend(self.question.iter().flat_map(Question::listed_options));
        lines.join("\n")
    }

    /// One line on what waits, with the command that approves or answers it.
    pub fn offer(&self) -> String {
        let Self { id, agent, .. } = self;
        let headline = self.headline();
        if self.is_question() {
            return format!("{agent} asks “{headline}”: `orchestrator answer {id} TEXT`");
        }
        format!("{agent} asks to {headline}: `orchestrator approve {id}`")
    }

    pub fn is_question(&self) -> bool {
        self.question.is_some()
    }

    /// Whether the summary's later lines are a diff, which the runtime made.
    pub fn shows_a_diff(&self) -> bool {
        self.proposal.is_some() || ["write", "edit"].contains(&self.tool.as_str())
    }

    /// The headline, with the command or the address that a call is about.
    pub fn headline_with_subject(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{}: {}", self.headline(), text::gist(subject.text(), 80)),
            None => self.headline(),
        }
    }

    pub fn headline(&self) -> String {
        text::gist(self.first_line(), 100)
    }

    pub(super) fn first_line(&self) -> &str {
        self.summary.lines().next().unwrap_or_default()
    }

    /// Whether outside text may have led to it.
    pub(super) fn is_marked(&self) -> bool {
        self.background.outside.is_some()
    }

    /// The mark for a letter that quotes it.
    pub(super) fn mark(&self) -> Option<Mark> {
        self.background.outside.as_ref().map(Mark::new)
    }
}

impl From<&Ask> for Asked {
    fn from(ask: &Ask) -> Self {
        let wanted = match &ask.question {
            Some(question) => Wanted::Answer {
                default: question.default.clone(),
            },
            None => Wanted::Approval,
        };
        Self {
            id: ask.id,
            headline: ask.headline(),
            digest: Digest::of(&ask.summary),
            wanted,
            is_marked: ask.is_marked(),
        }
    }
}

impl OpenAsk {
    pub fn has_expired(&self) -> bool {
        self.is_overdue()
            && match &self.reprieve {
                Some(reprieve) => reprieve.has_passed(),
                None => !self.may_have_met_a_wrong_clock(),
            }
    }

    /// Starts the second wait when it is due, and forgets it once the clock has been set right.
    /// Returns whether that changed anything.
    pub fn update_reprieve(&mut self) -> bool {
        let had_one = self.reprieve.is_some();
        if !self.is_overdue() {
            self.reprieve = None;
        } else if !had_one && self.may_have_met_a_wrong_clock() {
            let wait = self.ask.expires_at - self.ask.asked_at;
            self.reprieve = Some(Deadline::at(clock::now() + wait));
        }
        self.reprieve.is_some() != had_one
    }

    fn is_overdue(&self) -> bool {
        match &self.deadline {
            Some(deadline) => deadline.has_passed(),
            None => clock::now() >= self.ask.expires_at,
        }
    }

    fn may_have_met_a_wrong_clock(&self) -> bool {
        let is_sure = match &self.deadline {
            Some(deadline) => deadline.is_sure(),
            None => clock::is_simulated(),
        };
        !is_sure || clock::since(self.ask.expires_at) > LATEST_EXPIRY
    }
}

/// The asks that can still be answered, oldest first. A damaged file is an `Err` in the list,
/// so that it hides no other.
pub fn pending(home: &Home) -> Result<Vec<Result<Ask>>> {
    let mut pending = Vec::new();
    for path in store::list(&home.approvals())? {
        match store::load::<OpenAsk>(&path) {
            Ok(Some(open)) => {
                if !open.has_expired() && !home.decision(open.ask.id).exists() {
                    pending.push(Ok(open.ask));
                }
            }
            Ok(None) => {}
            Err(error) => pending.push(Err(error)),
        }
    }
    Ok(pending)
}

/// The pending asks that can be read. `status` reports the rest.
pub fn readable(home: &Home) -> Result<impl Iterator<Item = Ask> + use<>> {
    Ok(pending(home)?.into_iter().flatten())
}

/// The pending asks that wait for a yes or a no.
pub fn approvals(home: &Home) -> Result<impl Iterator<Item = Ask> + use<>> {
    Ok(readable(home)?.filter(|ask| !ask.is_question()))
}

pub fn questions(home: &Home) -> Result<impl Iterator<Item = Ask> + use<>> {
    Ok(readable(home)?.filter(Ask::is_question))
}
