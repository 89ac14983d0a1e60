//! `questions` and `answer`.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::asks::{self, Ask, Verdict, Word};
use crate::clock;
use crate::live::nudge;
use crate::mailbox::Letter;
use crate::memory::conversation;
use crate::name::Name;
use crate::owner::verb::{AnyVerb, Context, Rules, Syntax, Verb};
use crate::owner::words::{first_word, is_copied_id, say_which};
use crate::owner::{Caller, Chat, Outcome};
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::find;
use crate::steering::LARGEST_STEER;
use crate::team::{Agent, Team};

pub(super) const QUESTIONS: Syntax = Syntax {
    names: &["questions"],
    help: "shows what agents have asked you",
    verb: |_, _| Ok(Box::new(Questions)),
};

pub(super) const ANSWER: Syntax = Syntax {
    names: &["answer"],
    help: "[ID] TEXT answers one; so does a plain reply to it",
    verb: |command, chat| parse(chat, command.named, command.rest),
};

pub struct Questions;

impl Verb for Questions {
    fn rules(&self) -> Rules {
        Rules::FOR_LOOKING
    }

    fn run(&self, Context { team, .. }: Context<'_>) -> Result<Outcome> {
        let questions: Vec<_> = asks::questions(&team.home)?.collect();
        let mut paragraphs: Vec<_> = questions.iter().map(|it| describe(team, it)).collect();
        paragraphs.push(if questions.is_empty() {
            "No question waits for you.".into()
        } else {
            "Answer with `orchestrator answer ID TEXT`.".into()
        });
        let json = questions.iter().map(as_json).collect();
        Ok(Outcome::new(json, paragraphs.join("\n\n")))
    }
}

pub struct Answer {
    pub id: String,
    pub text: String,
}

impl Verb for Answer {
    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        let home = &team.home;
        let id = find::question(home, &self.id)?;
        let text = team.settings.secrets.mask(self.text.trim());
        if text.is_empty() || text.len() > LARGEST_STEER {
            bail!(Misuse("give an answer, of at most 64 KiB".into()));
        }
        let open = asks::questions(home)?.find(|ask| ask.id == id);
        let answer = match open.as_ref().and_then(|ask| ask.question.as_ref()) {
            Some(question) => question.meaning_of(&text).to_owned(),
            None => text,
        };
        let ask = asks::decide(
            team,
            id,
            Word {
                note: Some(answer.clone()),
                ..Verdict::Answered.into()
            },
            caller.message(),
        )?;
        nudge(home, Some(ask.thread));
        let agent = &ask.agent;
        let text = match caller {
            Caller::CommandLine => {
                format!("Answered. {agent} goes on at the next tick, or at once under `serve`.")
            }
            _ => format!("Answered: {agent}, on “{}”.", ask.headline()),
        };
        let json = json!({"id": id, "agent": agent, "thread": ask.thread, "answer": answer});
        Ok(Outcome::new(json, text).continuing(ask.thread))
    }
}

/// Reads the words after `/answer`. With no id, they are for the one question that the chat has.
fn parse<'a>(chat: &Chat<'a>, named: Option<&Agent>, words: &str) -> Result<AnyVerb<'a>> {
    let home = &chat.team.home;
    let open: Vec<_> = asks::questions(home)?.collect();
    let mut known = asks::all_ids(home)?;
    known.extend(open.iter().map(|question| question.thread));
    let (first, rest) = first_word(words);
    let is_id = known.iter().any(|id| find::is_ending(first, *id));
    if is_id || (is_copied_id(first) && !rest.is_empty()) {
        let id = first.into();
        return Ok(Box::new(Answer {
            id,
            text: rest.into(),
        }));
    }
    let quoted = chat.quote.as_ref().and_then(|quote| quote.ask);
    let Some(id) = quoted.or(only_question(chat, named)?.map(|question| question.id)) else {
        if open.is_empty() {
            bail!(Misuse("no question waits for you".into()));
        }
        bail!(say_which(&open));
    };
    let id = id.to_string();
    Ok(Box::new(Answer {
        id,
        text: words.into(),
    }))
}

/// The open question that the chat has been shown, of this agent's if one was named, unless there
/// are several.
pub fn only_question(chat: &Chat<'_>, named: Option<&Agent>) -> Result<Option<Ask>> {
    let mut shown: Vec<_> = asks::questions(&chat.team.home)?
        .filter(|question| chat.shown.iter().any(|shown| shown.ask == question.id))
        .filter(|question| named.is_none_or(|agent| agent.name == question.agent))
        .collect();
    Ok(shown.pop().filter(|_| shown.is_empty()))
}

/// What waits for the owner in the threads that they began with an agent in this conversation.
pub fn asked_in(team: &Team, agent: &Name, conversation: &str) -> Result<Vec<Ask>> {
    let belongs = |ask: &Ask| {
        let first = Exchange::begun(team, ask.thread).ok().flatten();
        first.is_some_and(|Exchange { letter, .. }| {
            letter.from.is_owner() && letter.to == *agent && letter.is_in(conversation)
        })
    };
    Ok(asks::readable(&team.home)?.filter(belongs).collect())
}

/// The only question that is open in the letter's conversation, if the letter is a plain message.
pub fn question_answered_by(team: &Team, letter: &Letter) -> Result<Option<Ask>> {
    let is_plain = letter.from.is_owner()
        && letter.persona.is_none()
        && letter.repo.is_none()
        && letter.attachments.is_empty()
        && !conversation::asks_to_restart(letter);
    let Some(conversation) = letter.conversation.as_ref().filter(|_| is_plain) else {
        return Ok(None);
    };
    let mut questions = asked_in(team, &letter.to, conversation)?;
    questions.retain(Ask::is_question);
    Ok(questions.pop().filter(|_| questions.is_empty()))
}

fn describe(team: &Team, question: &Ask) -> String {
    let Ask { id, agent, .. } = question;
    let until = question.deadline().map_or("you answer".into(), |time| {
        clock::shown(time, team.settings.timezone)
    });
    let text = question.in_full().replace('\n', "\n  ");
    format!("{id}  {agent} asks, until {until}\n  {text}")
}

fn as_json(ask: &Ask) -> Value {
    let question = ask.question.as_ref();
    json!({
        "id": ask.id,
        "agent": ask.agent,
        "thread": ask.thread,
        "question": ask.summary,
        "options": question.map(|question| &question.options),
        "default": question.map(|question| &question.default),
        "asked_at": ask.asked_at,
        "expires_at": ask.expires_at,
    })
}
