//! What an agent asks the owner to answer in words. This type is a stored format.

use serde::{Deserialize, Serialize};

/// The question's own text is its ask's summary.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// The owner may choose one of these, or answer anything else.
    pub options: Vec<String>,
    /// What counts as the answer once the time is up.
    pub default: Option<String>,
}

impl Question {
    /// The options, one to a line.
    pub fn listed_options(&self) -> Vec<String> {
        let mark = |number: usize| {
            if self.goes_by_numbers() {
                format!("{number}.")
            } else {
                "-".into()
            }
        };
        let numbered = self.options.iter().zip(1..);
        numbered
            .map(|(option, number)| format!("{} {option}", mark(number)))
            .collect()
    }

    /// The option whose number was typed, or else the words themselves.
    pub fn meaning_of<'a>(&'a self, typed: &'a str) -> &'a str {
        let number = typed.trim_end_matches(['.', ')']).parse::<usize>().ok();
        let place = number.and_then(|number| number.checked_sub(1));
        match place.and_then(|place| self.options.get(place)) {
            Some(option) if self.goes_by_numbers() => option,
            _ => typed,
        }
    }

    /// Whether the options can be numbered. Among "2 disks" and "4 disks", a `2` would not mean the
    /// second.
    fn goes_by_numbers(&self) -> bool {
        let starts_with_digit = |option: &String| option.starts_with(|c: char| c.is_ascii_digit());
        !self.options.iter().any(starts_with_digit)
    }
}
