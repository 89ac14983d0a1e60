//! Inbox: the owner's results and notices, and their archive.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::frame::Section;
use super::paging::{Page, Paged};
use super::{Back, ViewResult, words};
use crate::id::{Digest, Id};
use crate::mailbox::{Inbox, Item, Kind, Letter, Letters, Pending, Status};
use crate::name::Name;
use crate::report::exchange::Exchange;
use crate::team::Team;
use crate::text;
use crate::web::{AppState, HttpError, links, markdown};

const LETTERS_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "inbox.html")]
struct View<'a> {
    team: &'a Team,
    wanted: Wanted,
    /// The newest letter comes first.
    items: Vec<Item>,
    page: Page,
    /// The requests that have failed, however far down their results lie.
    failed: Vec<Exchange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    #[serde(rename = "in")]
    place: Place,
    q: String,
    /// An empty name means everyone.
    from: String,
    only: Only,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    Archive,
    #[default]
    #[serde(other)]
    Unread,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Only {
    Failures,
    Results,
    Notices,
    #[default]
    #[serde(other)]
    All,
}

/// A form's fields. It names any number of letters, each by its file.
type Fields = Form<Vec<(String, String)>>;

pub async fn show(
    State(site): State<AppState>,
    Query(wanted): Query<Wanted>,
    Query(paged): Query<Paged>,
) -> ViewResult {
    site.work(move |team| {
        let inbox = Inbox::of(&team.home, &Name::owner());
        let newest_first: Box<dyn Iterator<Item = Pending>> = match wanted.place {
            Place::Unread => Box::new(inbox.pending()?.into_iter().rev()),
            Place::Archive => Box::new(inbox.latest_archived()?),
        };
        let all = newest_first.filter_map(|file| Item::read(&inbox, file));
        let (items, page) = paged.take(all.filter(|item| wanted.lets_through(item)), LETTERS_SHOWN);
        let is_the_top = wanted.place == Place::Unread && !wanted.is_filtered() && page.number == 1;
        let failed = if is_the_top {
            Exchange::all_failed(team)?
        } else {
            Vec::new()
        };
        let view = View {
            team,
            wanted,
            items,
            page,
            failed,
        };
        Section::INBOX.live(team, &view)
    })
    .await
}

/// Archives only the letters that the form names, so that none that came since goes unseen. A name
/// is never used as a path.
pub async fn archive(
    State(site): State<AppState>,
    Form(fields): Fields,
) -> Result<Back, HttpError> {
    site.work(move |team| {
        let inbox = Inbox::of(&team.home, &Name::owner());
        let mut named = inbox.pending()?;
        named.retain(|file| values(&fields, "letter").any(|name| name == file.name()));
        Letters::among(inbox, named).archive()?;
        Ok(back(&fields))
    })
    .await
}

pub async fn unarchive(
    State(site): State<AppState>,
    Form(fields): Fields,
) -> Result<Back, HttpError> {
    site.work(move |team| {
        let inbox = Inbox::of(&team.home, &Name::owner());
        values(&fields, "letter").try_for_each(|name| inbox.bring_back(name))?;
        Ok(back(&fields))
    })
    .await
}

fn values<'a>(fields: &'a [(String, String)], wanted: &'a str) -> impl Iterator<Item = &'a str> {
    let named = fields.iter().filter(move |(field, _)| field == wanted);
    named.map(|(_, value)| value.as_str())
}

fn back(fields: &[(String, String)]) -> Back {
    values(fields, "back")
        .next()
        .unwrap_or("/inbox")
        .to_owned()
        .into()
}

impl Wanted {
    fn is_filtered(&self) -> bool {
        !self.q.trim().is_empty() || !self.from.is_empty() || self.only != Only::All
    }

    fn lets_through(&self, item: &Item) -> bool {
        if !self.is_filtered() {
            return true;
        }
        let Some(letter) = &item.letter else {
            return false;
        };
        let is_of_the_kind = match self.only {
            Only::All => true,
            Only::Failures => has_failed(letter),
            Only::Results => letter.kind == Kind::Result,
            Only::Notices => letter.kind == Kind::Notice,
        };
        let has_the_words = || {
            let text = format!("{} {}", letter.from, letter.body).to_lowercase();
            self.q
                .to_lowercase()
                .split_whitespace()
                .all(|word| text.contains(word))
        };
        is_of_the_kind
            && (self.from.is_empty() || letter.from.as_str() == self.from)
            && has_the_words()
    }
}

impl Only {
    const ALL: [Self; 4] = [Self::All, Self::Failures, Self::Results, Self::Notices];

    fn word(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Failures => "failures",
            Self::Results => "results",
            Self::Notices => "notices",
        }
    }
}

impl View<'_> {
    fn is_archive(&self) -> bool {
        self.wanted.place == Place::Archive
    }

    /// This view's address, up to its page's number.
    fn address(&self) -> String {
        let Wanted { q, from, only, .. } = &self.wanted;
        let place = if self.is_archive() { "archive" } else { "" };
        let only = if *only == Only::All { "" } else { only.word() };
        links::with_query(
            "/inbox",
            [("in", place), ("q", q), ("from", from), ("only", only)],
        )
    }

    /// The address to go to once the letter at this index is filed, which is that of the next one.
    fn after(&self, index: &usize) -> String {
        let next = self.items.get(index + 1).map_or(String::new(), anchor);
        format!("{}page={}#{next}", self.address(), self.page.number)
    }

    fn open_approval(&self, letter: &Letter) -> Option<Id> {
        letter
            .stamp()
            .filter(|id| self.team.home.approval(*id).exists())
    }

    /// The first letter of this one's thread, if that has a run to show. An alert's does not.
    fn origin(&self, letter: &Letter) -> Option<Exchange> {
        Exchange::begun(self.team, letter.thread?).ok()?
    }
}

fn anchor(item: &Item) -> String {
    format!("letter-{}", Digest::of(item.file_name()).id())
}

fn has_failed(letter: &Letter) -> bool {
    letter.status == Some(Status::Failed)
}
