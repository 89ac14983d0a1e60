//! What the owner types, pastes or pipes in. Lines that come together are one message.

use std::collections::VecDeque;
use std::env;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustyline::error::ReadlineError;
use rustyline::{DefaultEditor, ExternalPrinter};

use crate::cli::out::Out;
use crate::owner::Command;
use crate::stop::{CaughtCtrlC, Stop};
use crate::text;

const PROMPT: &str = "> ";
/// Input that pauses for this long is complete: a paste never does, and typing always does. It is
/// also how late the end of an answer may be noticed.
const PATIENCE: Duration = Duration::from_millis(20);
/// A program that pauses for this long is waiting for an answer.
const PAUSE_IN_A_PIPE: Duration = Duration::from_millis(500);

pub enum Input {
    Editor(Box<DefaultEditor>),
    /// A terminal that can't mark a paste. The editor would take only the first line of one.
    PlainTerminal,
    /// It holds the messages that have been read and not yet taken.
    Pipe(VecDeque<String>),
}

/// Prints a line from another thread, without breaking up what is being typed.
pub type Printer = Box<dyn FnMut(String) + Send>;

pub enum Typed {
    Nothing,
    Message(String),
    /// Ctrl-C at the prompt.
    Interrupt,
    /// Ctrl-D, or the input has ended.
    End,
}

impl Input {
    pub fn open() -> Result<Self> {
        if !is_by_a_person() {
            return Ok(Self::Pipe(VecDeque::new()));
        }
        Ok(match env::var("TERM").unwrap_or_default().as_str() {
            "" | "dumb" | "linux" | "vt100" | "vt220" => Self::PlainTerminal,
            _ => Self::Editor(DefaultEditor::new()?.into()),
        })
    }

    pub fn printer(&mut self) -> Printer {
        if let Self::Editor(editor) = self
            && let Ok(mut printer) = editor.create_external_printer()
        {
            return Box::new(move |line| _ = printer.print(format!("{}\n", text::inert(&line))));
        }
        Box::new(|line| Out::new(false).aside(&format!("\n{line}")))
    }

    /// Waits for the next message, when no answer is on its way.
    pub fn next(&mut self, stop: &Stop) -> Result<Typed> {
        match self {
            Self::Editor(editor) => match editor.readline(PROMPT) {
                Err(ReadlineError::Eof) => Ok(Typed::End),
                Err(ReadlineError::Interrupted) => Ok(Typed::Interrupt),
                typed => {
                    let message = typed?;
                    editor.add_history_entry(&message)?;
                    Ok(Typed::Message(message))
                }
            },
            Self::PlainTerminal => at_a_plain_prompt(stop),
            Self::Pipe(waiting) => {
                while waiting.is_empty() && !stop.is_asked() {
                    match burst(PAUSE_IN_A_PIPE)? {
                        Typed::Message(lines) => waiting.extend(split_at_commands(&lines)),
                        Typed::End => break,
                        Typed::Nothing | Typed::Interrupt => {}
                    }
                }
                Ok(waiting.pop_front().map_or(Typed::End, Typed::Message))
            }
        }
    }
}

/// A script's messages are taken one at a time, since each may depend on the answer before it.
pub fn is_by_a_person() -> bool {
    io::stdin().is_terminal()
}

/// Waits a moment for what a person types between prompts, which comes only in whole lines.
pub fn meanwhile() -> Result<Typed> {
    burst(PATIENCE)
}

pub fn asks_to_leave(line: &str) -> bool {
    ["/quit", "/exit"].contains(&line.trim().to_lowercase().as_str())
}

fn at_a_plain_prompt(stop: &Stop) -> Result<Typed> {
    let ctrl_c = CaughtCtrlC::begin();
    eprint!("{PROMPT}");
    while !stop.is_asked() {
        match burst(PATIENCE)? {
            Typed::Nothing if ctrl_c.was_pressed() => return Ok(Typed::Interrupt),
            Typed::Nothing => {}
            typed => return Ok(typed),
        }
    }
    Ok(Typed::End)
}

/// Reads until nothing has come for this long.
fn burst(gap: Duration) -> Result<Typed> {
    let mut bytes = Vec::new();
    let mut piece = [0; 8 << 10];
    while has_input_within(gap) {
        match rustix::io::read(io::stdin(), &mut piece) {
            Ok(0) | Err(_) if bytes.is_empty() => return Ok(Typed::End),
            Ok(0) | Err(_) => break,
            Ok(length) => bytes.extend(&piece[..length]),
        }
        ensure!(
            bytes.len() <= text::LARGEST,
            "the input is over 4 MiB; put it in a file in the agent's work/ folder"
        );
    }
    if bytes.is_empty() {
        return Ok(Typed::Nothing);
    }
    let lines = text::decode(&bytes).context("can't read the input")?;
    Ok(Typed::Message(lines))
}

fn has_input_within(span: Duration) -> bool {
    let input = io::stdin();
    let limit = Timespec::try_from(span).unwrap_or_default();
    let mut watched = [PollFd::new(&input, PollFlags::IN)];
    poll(&mut watched, Some(&limit)).is_ok_and(|ready| ready > 0)
}

/// In a script, each command is a message of its own, and so are the lines between two commands.
fn split_at_commands(script: &str) -> Vec<String> {
    let is_command = |line: &str| {
        Command::name_in(line).is_some() || asks_to_leave(line) || line.trim() == "/help"
    };
    let lines: Vec<_> = script.lines().collect();
    let groups = lines.chunk_by(|one, next| !is_command(one) && !is_command(next));
    groups.map(|group| group.join("\n")).collect()
}
