//! Inbox: the owner's results and notices.

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use serde::Deserialize;

use super::frame::Section;
use super::paging::Page;
use super::{Back, ViewResult, words};
use crate::id::Id;
use crate::mailbox::{Inbox, Item, Letter, Letters, Status};
use crate::name::Name;
use crate::team::Team;
use crate::web::{AppState, HttpError, links, markdown};

const LETTERS_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "inbox.html")]
struct View<'a> {
    team: &'a Team,
    /// The newest letter comes first.
    items: Vec<Item>,
    page: Page,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    page: String,
}

pub async fn show(State(site): State<AppState>, Query(wanted): Query<Wanted>) -> ViewResult {
    site.work(move |team| {
        let inbox = Inbox::of(&team.home, &Name::owner());
        let newest_first = inbox.pending()?.into_iter().rev();
        let (files, page) = Page::of(newest_first, &wanted.page, LETTERS_SHOWN);
        let items = Letters::among(inbox, files).items;
        Section::Inbox.around(team, &View { team, items, page })
    })
    .await
}

/// Archives only the letters that the form names, so that none that came since goes unseen. A name
/// is never used as a path.
pub async fn archive(
    State(site): State<AppState>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Result<Back, HttpError> {
    site.work(move |team| {
        let values = |wanted| {
            fields
                .iter()
                .filter(move |(field, _)| field == wanted)
                .map(|(_, value)| value)
        };
        let inbox = Inbox::of(&team.home, &Name::owner());
        let named = inbox
            .pending()?
            .into_iter()
            .filter(|file| values("letter").any(|name| *name == file.name()));
        Letters::among(inbox, named).archive()?;
        let back = values("back").next().map_or("/inbox", String::as_str);
        Ok(Back::from(back.to_owned()))
    })
    .await
}

impl View<'_> {
    /// Returns the next letter, which is where the reader is left once this one is archived.
    fn after(&self, index: &usize) -> Option<&Item> {
        self.items.get(index + 1)
    }

    fn open_approval(&self, letter: &Letter) -> Option<Id> {
        letter
            .stamp()
            .filter(|id| self.team.home.approval(*id).exists())
    }

    /// Returns the letter's thread if it has a run to show, which an alert's thread does not.
    fn thread(&self, letter: &Letter) -> Option<Id> {
        letter
            .thread
            .filter(|thread| self.team.home.journal(*thread).exists())
    }
}

fn has_failed(letter: &Letter) -> bool {
    letter.status == Some(Status::Failed)
}
