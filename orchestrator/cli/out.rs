//! All that is printed. Text can't drive the terminal, and a closed pipe never stops the work.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::{store, text};

static UNHEARD: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Out {
    /// Standard output is for one JSON value.
    json: bool,
    /// Standard output is for a result that a script may capture.
    reserved: bool,
}

impl Out {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            reserved: false,
        }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// Whether standard output is a terminal, and no script wants JSON there.
    pub fn is_for_a_person(self) -> bool {
        !self.json && std::io::stdout().is_terminal()
    }

    /// Prints a piece of a line at once.
    pub fn stream(self, piece: &str) {
        print(&text::inert(piece));
        let _ = std::io::stdout().flush();
    }

    pub fn reserved(self) -> Self {
        Self {
            reserved: true,
            ..self
        }
    }

    /// A command's one report, as JSON or in words.
    pub fn report<T: Serialize>(self, value: &T, words: impl FnOnce(&T) -> String) -> Result<()> {
        print(&if self.json {
            store::json(value)?
        } else {
            line(&words(value))
        });
        Ok(())
    }

    /// What happens on the way.
    pub fn progress(self, text: &str) {
        if self.json || self.reserved {
            self.aside(text)
        } else {
            print(&line(text))
        }
    }

    pub fn aside(self, text: &str) {
        let _ = std::io::stderr().write_all(line(text).as_bytes());
    }

    pub fn error(self, text: &str) {
        self.aside(&format!("error: {text}"));
        if self.json {
            print(&store::json(&serde_json::json!({"error": text})).unwrap_or_default());
        }
    }
}

pub fn print(text: &str) {
    if std::io::stdout().write_all(text.as_bytes()).is_err() {
        UNHEARD.store(true, Ordering::Relaxed);
    }
}

/// Whether all that was printed so far was taken.
pub fn was_heard() -> bool {
    !UNHEARD.load(Ordering::Relaxed)
}

fn line(words: &str) -> String {
    if words.is_empty() {
        String::new()
    } else {
        text::inert(words.trim_end_matches(' ')) + "\n"
    }
}

/// Lines up cells in columns. A column that ends in a figure goes to the right.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let column = |place: usize| rows.iter().filter_map(move |row| row.get(place));
    let is_figure = |cell: &String| {
        cell.len() < 16 && cell.starts_with(|c: char| c.is_ascii_digit() || c == '$' || c == '-')
    };
    let layout: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(|place| {
            (
                column(place).map(|cell| cell.width()).max().unwrap_or(0),
                place > 0 && column(place).next_back().is_some_and(is_figure),
            )
        })
        .collect();
    let cell = |(cell, (width, to_right)): (&String, &(usize, bool))| {
        let padding = " ".repeat(width - cell.width());
        if *to_right {
            padding + cell
        } else {
            format!("{cell}{padding}")
        }
    };
    let lines = rows.iter().map(|row| {
        row.iter()
            .zip(&layout)
            .map(cell)
            .collect::<Vec<_>>()
            .join("  ")
            .trim_end()
            .to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A row of a [`table`], from anything that can be shown.
macro_rules! row {
    ($($cell:expr),+) => { vec![$($cell.to_string()),+] };
}
pub(super) use row;

/// A blank line, a title and its items, or nothing if there are none.
pub fn section(title: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let items: String = items
        .into_iter()
        .map(|item| format!("\n  {}", item.to_string().replace('\n', "\n  ")))
        .collect();
    if items.is_empty() {
        items
    } else {
        format!("\n\n{title}{items}")
    }
}
