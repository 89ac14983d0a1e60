//! Obeying a command. None calls a model, but for the summary that `/new` makes.

use anyhow::{Result, bail};

use super::hearing::Heard;
use super::service::Message;
use crate::approvals::{self, Approval, Verdict};
use crate::id::Id;
use crate::memory::conversation::{Conversation, NEW};
use crate::problem::Misuse;
use crate::report::status::{AgentStatus, Status};
use crate::team::Agent;
use crate::worker::{Command, owner};

impl<'a> Heard<'a> {
    pub(super) fn obey(
        &self,
        command: Command,
        rest: &str,
        named: Option<&'a Agent>,
        prefix: char,
    ) -> Result<()> {
        match command {
            Command::New => self.start_afresh(named, rest),
            Command::Status => self.reply(&self.status(prefix)?),
            Command::Decide(verdict) => self.decide(verdict, rest, named, prefix),
            Command::Help => {
                let names: Vec<_> = self
                    .team
                    .agents
                    .iter()
                    .map(|agent| agent.name.as_str())
                    .collect();
                self.reply(&format!(
                    "What you write here goes to {}. For another agent, start with its name: \
                     {}.\n\n{prefix}new starts afresh, {prefix}status shows the team, and \
                     {prefix}approve and {prefix}deny answer what an agent asks. This chat's id \
                     is {}.",
                    self.agent(None)?.name,
                    names.join(", "),
                    self.message.address.chat
                ))
            }
        }
    }

    /// With the agent named, or else with everyone who has talked here.
    fn start_afresh(&self, named: Option<&'a Agent>, next: &str) -> Result<()> {
        let has_talked = |agent: &&Agent| {
            let talk = Conversation::of(&self.team.home, &self.request(agent, NEW));
            named.is_none()
                && talk
                    .and_then(|talk| talk.messages().ok())
                    .is_some_and(|said| !said.is_empty())
        };
        let usual = self.agent(named)?;
        let talkers = self
            .team
            .agents
            .iter()
            .filter(has_talked)
            .collect::<Vec<_>>();
        if talkers.is_empty() {
            vec![usual]
        } else {
            talkers
        }
        .iter()
        .try_for_each(|agent| self.ask(agent, NEW))?;
        if next.is_empty() {
            Ok(())
        } else {
            self.ask(usual, next)
        }
    }

    fn status(&self, prefix: char) -> Result<String> {
        let status = Status::of(self.team)?;
        let busy = |agent: &AgentStatus| {
            let counts = [
                (agent.running, "running"),
                (agent.waiting, "waiting"),
                (agent.pending, "pending"),
            ];
            let counts = counts
                .into_iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, what)| format!("{number} {what}"));
            let parts: Vec<_> = agent
                .paused
                .then(|| "paused".into())
                .into_iter()
                .chain(counts)
                .collect();
            (!parts.is_empty()).then(|| format!("{}: {}", agent.name, parts.join(", ")))
        };
        let mut lines: Vec<_> = status.agents.iter().filter_map(busy).collect();
        lines.extend(lines.is_empty().then(|| "Every agent is idle.".into()));
        lines.push(format!(
            "Spent today: {} of {}.",
            status.spent_today_usd, status.day_cap_usd
        ));
        lines.extend(
            self.pending()?
                .iter()
                .map(|approval| offer(approval, prefix)),
        );
        lines.extend(
            status
                .problems
                .iter()
                .map(|problem| format!("\nProblem: {problem}")),
        );
        Ok(lines.join("\n"))
    }

    fn decide(
        &self,
        verdict: Verdict,
        words: &str,
        named: Option<&Agent>,
        prefix: char,
    ) -> Result<()> {
        // Whatever may name an approval must not become the note of another one.
        let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let first = first.trim_matches(|c: char| !c.is_alphanumeric());
        let whole_id = words
            .split(|c: char| !c.is_ascii_alphanumeric())
            .find_map(|word| word.parse::<Id>().ok());
        let is_like_id = first.chars().all(|c| c.is_ascii_alphanumeric())
            && first.chars().any(|c| c.is_ascii_digit());
        let (id, note) = match (whole_id, self.team.find(first)) {
            _ if is_like_id && first.len() > 10 => (first.into(), rest),
            (Some(id), _) => (id.to_string(), words),
            (None, Ok(agent)) => (self.meant(Some(agent), prefix)?.to_string(), rest),
            _ if is_like_id => (first.into(), rest),
            _ => (self.meant(named, prefix)?.to_string(), words),
        };
        let approval = owner::decide(self.team, &id, verdict, note)
            .map_err(|error| Misuse(format!("{error:#}")))?;
        let done = if verdict == Verdict::Approved {
            "Approved"
        } else {
            "Denied"
        };
        self.reply(&format!(
            "{done}: {}, to {}.",
            approval.agent,
            approval.headline()
        ))
    }

    /// The one approval that the sender can have been looking at: shown in this chat or thread, and
    /// before they wrote.
    fn meant(&self, named: Option<&Agent>, prefix: char) -> Result<Id> {
        let Message {
            address,
            sender,
            sent_at,
            ..
        } = self.message;
        let pending = self.pending()?;
        let mut shown = self.station.book.read()?.shown;
        shown.retain(|it| {
            [&address.chat, sender].contains(&&it.address.chat)
                && it.at.timestamp() <= sent_at.timestamp()
        });
        shown.retain(|it| address.thread.is_none() || it.address == *address);
        let fits = |approval: &&Approval| {
            shown.iter().any(|it| it.approval == approval.id)
                && named.is_none_or(|agent| agent.name == approval.agent)
        };
        match *pending.iter().filter(fits).collect::<Vec<_>>() {
            [only] => Ok(only.id),
            _ if pending.is_empty() => bail!(Misuse("nothing waits for your word".into())),
            _ => bail!(Misuse(format!(
                "say which, by its id{}",
                pending
                    .iter()
                    .map(|it| format!(".\n{}", offer(it, prefix)))
                    .collect::<String>()
            ))),
        }
    }

    fn pending(&self) -> Result<Vec<Approval>> {
        Ok(approvals::readable(&self.team.home)?.collect())
    }
}

fn offer(approval: &Approval, prefix: char) -> String {
    format!(
        "\n{} asks to {}: {prefix}approve {}",
        approval.agent,
        approval.headline(),
        approval.id
    )
}
