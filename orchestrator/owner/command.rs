//! The commands of every chat: how they are typed, and how they are answered.

use anyhow::{Result, bail};

use super::chat::Chat;
use super::history::DEFAULT_DIGEST_DAYS;
use super::outcome::Outcome;
use super::respell::in_chat_form;
use super::slip::is_slip_for;
use super::verb::{Verb, apply};
use super::{answer, cost, extent, permissions, reminders, steer, which_approval};
use crate::asks::{Extent, Verdict};
use crate::problem::Misuse;
use crate::report::find;
use crate::team::{Agent, Team};

/// Slack keeps `/` for itself.
const PREFIXES: [char; 2] = ['/', '!'];
const PUNCTUATION: [char; 8] = ['.', ',', '!', ':', ';', '。', '，', '！'];
const AFTER_A_NAME: [char; 6] = [' ', '\n', ':', ',', '：', '，'];
const HELP: &str = "help";

struct Syntax {
    /// Its name, and then any others that mean the same.
    names: &'static [&'static str],
    /// Its line in `/help`, after the name.
    help: &'static str,
    verb: for<'a> fn(&'a Command<'a>, &'a Chat<'a>) -> Result<Verb<'a>>,
}

static COMMANDS: [Syntax; 22] = [
    Syntax {
        names: &["status", "approvals"],
        help: "shows who is busy, what waits for you, and any problem",
        verb: |_, _| Ok(Verb::Status),
    },
    Syntax {
        names: &["stop", "cancel"],
        help: "[ID] cancels what you have asked for here, or that thread",
        verb: |command, chat| Ok(command.cancel(chat)),
    },
    Syntax {
        names: &["steer"],
        help: "[ID] TEXT corrects your latest open request here, or that thread",
        verb: |command, chat| steer::parse(chat, command.named, command.rest),
    },
    Syntax {
        names: &["approve"],
        help: "[ID] [NOTE] allows what an agent asks; --step, --always or --like PATTERN allows more",
        verb: |command, chat| command.decide(chat, Verdict::Approved),
    },
    Syntax {
        names: &["deny"],
        help: "[ID] [NOTE] refuses it",
        verb: |command, chat| command.decide(chat, Verdict::Denied),
    },
    Syntax {
        names: &["ask"],
        help: "[ID] TEXT asks the agent about it first",
        verb: |command, chat| {
            let (id, text) = which_approval::split(chat, command.named, command.rest)?;
            let text = text.into();
            Ok(Verb::AskBack { id, text })
        },
    },
    Syntax {
        names: &["permissions"],
        help: "[revoke ID] shows what is always allowed, or takes one back",
        verb: |command, _| permissions::parse(command.argument()),
    },
    Syntax {
        names: &["questions"],
        help: "shows what agents have asked you",
        verb: |_, _| Ok(Verb::Questions),
    },
    Syntax {
        names: &["answer"],
        help: "[ID] TEXT answers one; so does a plain reply to it",
        verb: |command, chat| answer::parse(chat, command.named, command.rest),
    },
    Syntax {
        names: &["reminders"],
        help: "[cancel ID | move ID TIME] shows or changes your reminders",
        verb: |command, _| reminders::parse(command.argument()),
    },
    Syntax {
        names: &["retry"],
        help: "[ID] sends your last request again if it failed, or that one",
        verb: |command, _| Ok(Verb::Retry { id: command.id()? }),
    },
    Syntax {
        names: &["extend"],
        help: "[ID] grants your last request its budget once more, or that one or a project",
        verb: |command, _| Ok(Verb::Extend { id: command.id()? }),
    },
    Syntax {
        names: &["pause"],
        help: "[AGENT] stops everyone from working, or that agent or project",
        verb: |command, _| {
            let agents = command.agents();
            Ok(Verb::Pause { agents })
        },
    },
    Syntax {
        names: &["resume"],
        help: "[AGENT] lets them work again",
        verb: |command, _| {
            let agents = command.agents();
            Ok(Verb::Resume { agents })
        },
    },
    Syntax {
        names: &["cost"],
        help: "[DAYS] shows what was spent",
        verb: |command, _| {
            let days = cost::parse_days(command.argument(), cost::DEFAULT_COST_DAYS)?;
            Ok(Verb::Cost { days })
        },
    },
    Syntax {
        names: &["digest"],
        help: "[DAYS] shows what has happened",
        verb: |command, _| {
            let days = cost::parse_days(command.argument(), DEFAULT_DIGEST_DAYS)?;
            Ok(Verb::Digest { days })
        },
    },
    Syntax {
        names: &["threads"],
        help: "[WORDS] lists the latest work, or finds some",
        verb: |command, _| {
            let words = command.argument().into();
            Ok(Verb::Threads { words, all: false })
        },
    },
    Syntax {
        names: &["projects"],
        help: "shows how each project stands",
        verb: |_, _| Ok(Verb::Projects),
    },
    Syntax {
        names: &["changes"],
        help: "[ID] shows which files your last request changed, or that one",
        verb: |command, _| Ok(Verb::Changes { id: command.id()? }),
    },
    Syntax {
        names: &["undo"],
        help: "[ID] puts those files back",
        verb: |command, _| Ok(Verb::Undo { id: command.id()? }),
    },
    Syntax {
        names: &["take"],
        help: "[ID] fetches its commits into your repository, as a branch",
        verb: |command, _| Ok(Verb::Take { id: command.id()? }),
    },
    Syntax {
        names: &["new"],
        help: "starts afresh",
        verb: |command, chat| {
            Ok(Verb::New {
                chat,
                agent: command.named,
                first_request: command.rest,
            })
        },
    },
];

/// A typed line that is not a request.
pub struct Command<'a> {
    line: &'a str,
    /// None for `/help`, and for a word that is no command. Both are answered with the help.
    syntax: Option<&'static Syntax>,
    /// The agent whose name came before it, as in `tacitus /stop`.
    named: Option<&'a Agent>,
    rest: &'a str,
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

    /// The outcome's text is the whole reply, as this chat is to show it.
    pub fn obey(&'a self, chat: &'a Chat<'a>) -> Result<Outcome> {
        let Some(syntax) = self.syntax else {
            return Ok(Outcome {
                text: help(chat),
                ..Outcome::default()
            });
        };
        let verb = (syntax.verb)(self, chat)?;
        let mut outcome = apply(chat.team, chat.caller(self.line), verb)?;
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
    fn argument(&self) -> &'a str {
        self.rest
            .trim_end_matches(PUNCTUATION)
            .trim_matches(['`', '"', '\''])
    }

    fn id(&self) -> Result<String> {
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

    fn agents(&self) -> Vec<String> {
        let mut agents: Vec<_> = self
            .argument()
            .split(AFTER_A_NAME)
            .filter(|word| !word.is_empty())
            .map(|word| word.trim_start_matches('@').to_owned())
            .collect();
        if matches!(agents.as_slice(), [only] if only.eq_ignore_ascii_case("all")) {
            return Vec::new();
        }
        if let Some(agent) = self.named {
            agents.push(agent.name.to_string());
        }
        agents
    }

    fn cancel(&self, chat: &'a Chat<'a>) -> Verb<'a> {
        let argument = self.argument();
        let agent = chat.team.find(argument.trim_start_matches('@')).ok();
        if argument.is_empty() || agent.is_some() {
            let agent = agent.or(self.named);
            Verb::CancelOpen { chat, agent }
        } else {
            let id = argument.into();
            Verb::Cancel { id }
        }
    }

    fn decide(&self, chat: &Chat<'a>, verdict: Verdict) -> Result<Verb<'a>> {
        let (extent, words) = match verdict {
            Verdict::Approved => extent::split(self.rest)?,
            _ => (Extent::Once, self.rest.into()),
        };
        let (id, note) = which_approval::split(chat, self.named, &words)?;
        let note = note.into();
        Ok(Verb::Decide {
            id,
            verdict,
            extent,
            note,
        })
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
    for syntax in &COMMANDS {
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
