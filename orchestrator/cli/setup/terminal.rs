//! Asking the owner.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::Result;
use dialoguer::console::Term;
use dialoguer::{Confirm, Input, Password, Select};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use crate::stop::Stop;
use crate::text;

/// The exit code of a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

pub struct Terminal(());

impl Terminal {
    /// A prompt can't be interrupted. So on a signal the process ends, once the terminal has its echo
    /// and its cursor again. Every file is written whole, so that loses nothing.
    pub fn open(stop: &Stop) -> Option<Self> {
        let modes = tcgetattr(stdin()).ok().filter(|_| stderr().is_terminal())?;
        stop.when_asked(move || {
            let _ = tcsetattr(stdin(), OptionalActions::Now, &modes);
            let _ = Term::stderr().show_cursor();
            let _ = Term::stderr().write_line("\nRun `orchestrator setup` again to go on.");
            std::process::exit(INTERRUPTED);
        });
        Some(Self(()))
    }

    /// Returns the place of the chosen item. The items may come from a server.
    pub fn choose(&self, question: &str, items: &[String], usual: usize) -> Result<usize> {
        let items = items.iter().map(|item| text::inert(item));
        let select = Select::new().with_prompt(question).items(items);
        answered(select.default(usual).interact())
    }

    pub fn confirm(&self, question: &str, usual: bool) -> Result<bool> {
        let confirm = Confirm::new().with_prompt(question).default(usual);
        answered(confirm.wait_for_newline(true).interact())
    }

    /// Enter alone gives the usual answer, which may be empty.
    pub fn text(&self, question: &str, usual: &str) -> Result<String> {
        self.parsed(question, usual, |typed| Ok(typed.to_owned()))
    }

    /// Asks until the answer can be parsed.
    pub fn parsed<T>(
        &self,
        question: &str,
        usual: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T> {
        loop {
            let input = Input::<String>::new().with_prompt(question);
            let input = input.default(usual.into()).show_default(!usual.is_empty());
            match parse(answered(input.interact_text())?.trim()) {
                Ok(answer) => return Ok(answer),
                Err(cause) => Term::stderr().write_line(&text::inert(&cause))?,
            }
        }
    }

    /// What is typed is not shown.
    pub fn secret(&self, question: &str) -> Result<String> {
        let password = Password::new().with_prompt(question).report(false);
        answered(password.allow_empty_password(true).interact())
    }
}

/// On Ctrl-C a prompt raises the signal and returns at once, so this waits for the process to end.
fn answered<T>(answer: dialoguer::Result<T>) -> Result<T> {
    if let Err(dialoguer::Error::IO(error)) = &answer
        && error.kind() == std::io::ErrorKind::Interrupted
    {
        loop {
            std::thread::park();
        }
    }
    Ok(answer?)
}
