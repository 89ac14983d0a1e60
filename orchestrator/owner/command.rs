//! The commands of every chat: how they are typed, and how they are answered.

use anyhow::{Result, bail};

use super::slip::is_slip_for;
use super::verb::{Rules, Syntax, apply};
use super::verbs::COMMANDS;
use super::{Chat, Outcome, in_chat_form};
use crate::problem::Misuse;
use crate::report::find;
use crate::team::{Agent, Team};

/// Slack keeps `/` for itself.
const PREFIXES: [char; 2] = ['/', '!'];
const PUNCTUATION: [char; 8] = ['.', ',', '!', ':', ';', '。', '，', '！'];
pub(super) const AFTER_A_NAME: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const HELP: &str = "help";

/// A typed line that is not a request.
pub struct Command<'a> {
    line: &'a str,
    /// None for `/help`, and for a word that is no command. Both are answered with the help.
    syntax: Option<&'static Syntax>,
    /// The agent whose name came before it, as in `tacitus /stop`.
    pub(super) named: Option<&'a Agent>,
    /// All that follows its name.
    pub(super) rest: &'a str,
}

impl<'a> Command<'a> {
    /// None if the line is a request.
    pub fn parse(team: &'a Team, line: &'a str) -> Option<Self> {
        let line = line.trim();
        let (named, text) = match addressee(team, line) {
            Some((agent, rest)) => (Some(agent), rest),
            None => (None, line),
        };
        let (word, rest) = split_word(text)?;
        let syntax = syntax_of(&word);
        let is_lone_word = rest.is_empty() && word.chars().all(char::is_alphabetic);
        let is_slip = || {
            let mut names = COMMANDS.iter().flat_map(|syntax| syntax.names);
            names.any(|name| is_slip_for(name, &word, rest, team))
        };
        let is_command = syntax.is_some() || word == HELP || is_lone_word || is_slip();
        is_command.then_some(Self {
            line,
            syntax,
            named,
            rest,
        })
    }

    pub fn help() -> Self {
        Self {
            line: "",
            syntax: None,
            named: None,
            rest: "",
        }
    }

    /// The name of the verb with which a text starts, if it does.
    pub fn name_in(text: &str) -> Option<&'static str> {
        let (word, _) = split_word(text)?;
        syntax_of(&word).map(|syntax| syntax.names[0])
    }

    /// The name of its verb. None if it asks for help.
    pub fn name(&self) -> Option<&'static str> {
        self.syntax.map(|syntax| syntax.names[0])
    }

    /// The rules of the verb that it would apply in this chat.
    pub fn rules(&'a self, chat: &'a Chat<'a>) -> Result<Rules> {
        match self.syntax {
            Some(syntax) => Ok((syntax.verb)(self, chat)?.rules()),
            None => Ok(Rules::FOR_LOOKING),
        }
    }

    /// The outcome's text is the whole reply, as this chat is to show it.
    pub fn obey(&'a self, chat: &'a Chat<'a>) -> Result<Outcome> {
        let Some(syntax) = self.syntax else {
            return Ok(Outcome {
                text: help(chat),
                ..Outcome::default()
            });
        };
        let verb = (syntax.verb)(self, chat)?;
        let mut outcome = apply(chat.team, chat.caller(self.line), &*verb)?;
        for problem in &outcome.problems {
            outcome.text += &format!("\n\nProblem: {problem}");
        }
        outcome.text = in_chat_form(&outcome.text, chat.prefix);
        Ok(outcome)
    }

    /// Like [`Command::obey`], where an error is just another reply. It is empty after `/new`.
    pub fn reply(&'a self, chat: &'a Chat<'a>) -> Outcome {
        self.obey(chat)
            .unwrap_or_else(|error| Outcome::not_done(&error, chat.prefix))
    }

    /// The words after its name, without the quotes and punctuation that come with pasting.
    pub(super) fn argument(&self) -> &'a str {
        self.rest
            .trim_end_matches(PUNCTUATION)
            .trim_matches(['`', '"', '\''])
    }

    /// The id that was typed, or else the one that means the owner's last request.
    pub(super) fn id(&self) -> Result<String> {
        match (self.argument(), self.named) {
            // The latest request may well be another agent's.
            ("", Some(agent)) => bail!(Misuse(format!(
                "give the id of the request to {}, or leave out the name to mean your last one",
                agent.name
            ))),
            ("", None) => Ok(find::LAST.into()),
            (id, _) => Ok(id.into()),
        }
    }
}

/// The agent with whose name a line starts, and the rest of the line.
pub(super) fn addressee<'a>(team: &'a Team, line: &'a str) -> Option<(&'a Agent, &'a str)> {
    let (first, rest) = line.split_once(AFTER_A_NAME).unwrap_or((line, ""));
    if first.starts_with(PREFIXES) {
        return None;
    }
    let agent = team.find(first.trim_start_matches('@')).ok()?;
    Some((agent, rest.trim_start()))
}

pub(super) fn is_command(name: &str) -> bool {
    syntax_of(name).is_some()
}

fn help(chat: &Chat<'_>) -> String {
    let prefix = chat.prefix;
    let mut text = format!("{}\n", chat.introduction);
    for syntax in COMMANDS {
        let names: Vec<_> = syntax
            .names
            .iter()
            .map(|name| format!("{prefix}{name}"))
            .collect();
        text += &format!("\n{} {}", names.join(" or "), syntax.help);
    }
    text + &format!(
        "\n{prefix}{HELP} shows this\n\nFor an ID, its last four characters are enough."
    )
}

fn syntax_of(word: &str) -> Option<&'static Syntax> {
    COMMANDS.iter().find(|syntax| syntax.names.contains(&word))
}

/// The word after a prefix, in lower case, and the rest of the text.
fn split_word(text: &str) -> Option<(String, &str)> {
    let text = text.strip_prefix(PREFIXES)?;
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // Telegram may add the bot's name.
    let word = word.split_once('@').map_or(word, |(word, _bot)| word);
    Some((
        word.trim_end_matches(PUNCTUATION).to_lowercase(),
        rest.trim(),
    ))
}
