//! The owner's name and time zone.

use anyhow::Result;
use chrono_tz::Tz;
use toml_edit::DocumentMut;

use super::{Guide, files};
use crate::home::{Home, SETTINGS};
use crate::team::labelled;
use crate::{clock, config, text};

/// The labels of two lines on the starter's page about the owner.
const NAME: &str = "Call me";
const ZONE: &str = "Time zone";

impl Guide<'_> {
    pub(super) fn learn_of_owner(&self, home: &Home) -> Result<()> {
        let path = home.owners_page();
        let page = || text::read(&path).unwrap_or_default();
        // Each answer is saved at once, so that leaving at the next question loses none.
        let fill_in = |label, value: &str| match filled_in(&page(), label, value) {
            unchanged if unchanged == page() => Ok(()),
            new => files::revise(&path, &new),
        };
        if labelled(&page(), NAME) == Some("") {
            fill_in(NAME, &self.name()?)?;
        } else if self.given.name.is_some() {
            let path = home.relative(&path);
            self.say(&format!("Your name stays as {path} has it."));
        }
        match self.set_zone(home)? {
            Some(zone) => fill_in(ZONE, zone.name()),
            None => Ok(()),
        }
    }

    fn name(&self) -> Result<String> {
        match (&self.given.name, &self.terminal) {
            (Some(name), _) => Ok(name.clone()),
            (None, Some(terminal)) => terminal.text("What should the team call you?", ""),
            (None, None) => Ok(String::new()),
        }
    }

    /// Returns the zone, if it was set just now.
    fn set_zone(&self, home: &Home) -> Result<Option<Tz>> {
        let mut settings: DocumentMut = text::read(home.settings())?.parse()?;
        if settings
            .iter()
            .any(|(key, _)| key.eq_ignore_ascii_case("timezone"))
        {
            if self.given.timezone.is_some() {
                self.say(&format!("The time zone stays as {SETTINGS} has it."));
            }
            return Ok(None);
        }
        let zone = match (self.given.timezone, &self.terminal) {
            (Some(zone), _) => zone,
            (None, Some(terminal)) => terminal.parsed(
                "Your time zone",
                clock::host_zone().name(),
                config::time_zone,
            )?,
            (None, None) => return Ok(None),
        };
        settings["timezone"] = toml_edit::value(zone.name());
        files::revise_settings(home, &settings.to_string())?;
        Ok(Some(zone))
    }
}

/// The page with a value on the line that has this label, if that is blank.
fn filled_in(page: &str, label: &str, value: &str) -> String {
    let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
    let blank = page.lines().find(|line| labelled(line, label) == Some(""));
    match blank {
        Some(line) if !value.is_empty() => {
            page.replacen(line, &format!("{} {value}", line.trim_end()), 1)
        }
        _ => page.to_owned(),
    }
}
