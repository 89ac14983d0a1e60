//! Which earlier message a reply is about, and who wrote that.

use anyhow::Result;

use super::context::ChannelContext;
use super::message::{Earlier, Writer};
use super::sending::speaker;
use crate::id::Id;
use crate::mailbox::{Inbox, Letter};
use crate::name::Name;
use crate::outside::Mark;
use crate::owner::{Author, Quote};
use crate::report::exchange::Exchange;
use crate::team::Team;

impl ChannelContext<'_> {
    /// Gives `None` if nothing is known of the earlier message.
    pub(super) fn quote_of(
        &self,
        team: &Team,
        chat: &str,
        earlier: &Earlier,
    ) -> Result<Option<Quote>> {
        let sent = match &earlier.id {
            Some(id) => self.letter_sent_as(chat, id)?,
            None => None,
        };
        if let Some(letter) = sent {
            let mut quote = quote_of_letter(team, letter);
            if earlier.is_excerpt {
                quote.text = earlier.text.clone();
            }
            return Ok(Some(quote));
        }
        if let Some(id) = &earlier.id
            && let Some(Exchange { letter, .. }) = self.caused_by(chat, id)?
        {
            let text = if earlier.text.is_empty() {
                letter.body
            } else {
                earlier.text.clone()
            };
            return Ok(Some(Quote {
                outside: letter.outside,
                ..Quote::new(text, Author::Owner(Some(letter.to)))
            }));
        }
        if earlier.text.trim().is_empty() {
            return Ok(None);
        }
        let author = match &earlier.writer {
            // With no letter to tell, it may have come of outside text.
            Writer::Bot => {
                return Ok(Some(Quote {
                    outside: Some(Mark::new("an earlier message whose origin is not known")),
                    ..quote_of_own_text(team, &earlier.text)
                }));
            }
            Writer::Person(id) if self.channel.allows(id) => Author::Owner(None),
            Writer::Person(_) | Writer::Unknown => Author::Stranger,
        };
        Ok(Some(Quote::new(earlier.text.clone(), author)))
    }

    /// The letter of which the message with this id is a piece, if that is still known.
    pub(super) fn letter_sent_as(&self, chat: &str, id: &str) -> Result<Option<Letter>> {
        let posts = self.state.read()?.posts;
        // Telegram numbers the messages of each chat anew. The others' ids are unique, and they may
        // have two names for one chat.
        let is_unique = id.parse::<u64>().is_err();
        let mut with_id = posts.iter().filter(|post| post.id == id);
        let Some(post) = with_id.rfind(|post| is_unique || post.chat == chat) else {
            return Ok(None);
        };
        let inbox = Inbox::of(&self.team().home, &self.channel.name);
        let months = inbox.months()?;
        let mut folders = [&inbox.folder].into_iter().chain(months.iter().rev());
        Ok(folders.find_map(|folder| inbox.read(folder.join(&post.letter).as_std_path()).ok()))
    }
}

fn quote_of_letter(team: &Team, letter: Letter) -> Quote {
    let is_runtimes = letter.from == Name::runtime();
    let author = match team.agent(&letter.from) {
        Some(agent) => Author::Agent(agent.name.clone()),
        None => Author::Runtime,
    };
    Quote {
        ask: letter.stamp().filter(|id| is_runtimes && is_ask(team, *id)),
        outside: letter.outside,
        ..Quote::new(letter.body, author)
    }
}

/// Goes by the form of the bot's messages, for a service that gives a reply only their text.
fn quote_of_own_text(team: &Team, text: &str) -> Quote {
    for agent in &team.agents {
        if let Some(words) = text.strip_prefix(&speaker(agent)) {
            return Quote::new(words.into(), Author::Agent(agent.name.clone()));
        }
    }
    // The last line of an ask says how to answer it, and is never the agent's.
    let last_line = text.trim_end().lines().next_back().unwrap_or_default();
    let mut words = last_line.split(|c: char| !c.is_ascii_alphanumeric());
    Quote {
        ask: words
            .find_map(|word| word.parse().ok())
            .filter(|id| is_ask(team, *id)),
        ..Quote::new(text.into(), Author::Runtime)
    }
}

fn is_ask(team: &Team, id: Id) -> bool {
    team.home.approval(id).exists() || team.home.decision(id).exists()
}
