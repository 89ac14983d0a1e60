//! The owner's reminders, in a terminal that is open when they are due.

use std::collections::HashSet;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::typing::Printer;
use crate::clock;
use crate::home::Home;
use crate::mailbox::{Inbox, Reminder};
use crate::name::Name;
use crate::stop::Stop;

const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// They stay in the inbox, from where they may have to reach a phone too.
pub fn show_as_they_come(home: Home, stop: Stop, mut print: Printer) -> Result<()> {
    let inbox = Inbox::of(&home, &Name::owner());
    let opened = clock::now();
    let mut shown = HashSet::new();
    thread::Builder::new().spawn(move || {
        while stop.sleep(LOOK_AGAIN).is_ok() {
            // There may be no worker to deliver them. If this fails, the next one says why.
            let _ = Reminder::deliver_due(&home);
            for file in inbox.pending().unwrap_or_default() {
                if clock::Time::from(file.modified) >= opened
                    && shown.insert(file.name())
                    && let Ok(letter) = inbox.read(&file.path)
                    && letter.is_reminder()
                {
                    print(format!("{}: {}", letter.from, letter.body));
                }
            }
        }
    })?;
    Ok(())
}
