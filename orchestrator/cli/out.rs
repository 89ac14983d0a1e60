//! All that is printed. Text can't drive the terminal, and a closed pipe never stops the work.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::problem::Held;
use crate::{store, text};

/// Whether a write to standard output has failed, as it does once a pipe is closed.
static OUTPUT_LOST: AtomicBool = AtomicBool::new(false);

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

    /// Keeps standard output for the result, so that progress goes to standard error.
    pub fn reserved(self) -> Self {
        Self {
            reserved: true,
            ..self
        }
    }

    /// Prints a command's one report, as JSON or in words.
    pub fn report<T: Serialize>(self, value: &T, words: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            store::json_in_pieces(value, print)?;
        } else {
            print(&line(&words(value)));
        }
        Ok(())
    }

    /// Prints a line about work that is under way.
    pub fn progress(self, text: &str) {
        if self.json || self.reserved {
            self.aside(text)
        } else {
            print(&line(text))
        }
    }

    /// Prints a line on standard error.
    pub fn aside(self, text: &str) {
        let _ = std::io::stderr().write_all(line(text).as_bytes());
    }

    /// Says why a command has not done its work. A request that is only held is no error to a person.
    pub fn error(self, error: &anyhow::Error, text: &str) {
        let label = if error.is::<Held>() {
            "waiting"
        } else {
            "error"
        };
        self.aside(&format!("{label}: {text}"));
        if self.json {
            print(&store::json(&json!({"error": text})).unwrap_or_default());
        }
    }
}

pub fn print(text: &str) {
    if std::io::stdout().write_all(text.as_bytes()).is_err() {
        OUTPUT_LOST.store(true, Ordering::Relaxed);
    }
}

/// Whether every write to standard output has succeeded.
pub fn all_was_printed() -> bool {
    !OUTPUT_LOST.load(Ordering::Relaxed)
}

fn line(words: &str) -> String {
    if words.is_empty() {
        String::new()
    } else {
        text::inert(words.trim_end_matches(' ')) + "\n"
    }
}

/// Lines up cells in columns.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let columns: Vec<_> = (0..column_count)
        .map(|index| Column::of(&rows, index))
        .collect();
    let mut lines = Vec::new();
    for row in &rows {
        let cells: Vec<_> = row
            .iter()
            .zip(&columns)
            .map(|(cell, column)| column.pad(cell))
            .collect();
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    lines.join("\n")
}

struct Column {
    width: usize,
    is_right_aligned: bool,
}

impl Column {
    /// A column whose last cell is a figure is aligned to the right, unless it is the first.
    fn of(rows: &[Vec<String>], index: usize) -> Self {
        let cells: Vec<_> = rows.iter().filter_map(|row| row.get(index)).collect();
        Self {
            width: cells.iter().map(|cell| cell.width()).max().unwrap_or(0),
            is_right_aligned: index > 0 && cells.last().is_some_and(|cell| is_figure(cell)),
        }
    }

    fn pad(&self, cell: &str) -> String {
        let padding = " ".repeat(self.width - cell.width());
        if self.is_right_aligned {
            format!("{padding}{cell}")
        } else {
            format!("{cell}{padding}")
        }
    }
}

fn is_figure(cell: &str) -> bool {
    cell.len() < 16 && cell.starts_with(|c: char| c.is_ascii_digit() || c == '$' || c == '-')
}

/// A row of a [`table`], from anything that can be shown.
macro_rules! row {
    ($($cell:expr),+) => { vec![$($cell.to_string()),+] };
}
pub(super) use row;

/// A blank line, a title and its items, or nothing if there are none.
pub fn section(title: &str, items: impl IntoIterator<Item = impl Display>) -> String {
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
