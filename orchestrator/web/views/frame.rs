//! What is around every view: the sections, and how much waits in them.

use anyhow::Result;
use askama::Template;
use axum::response::Html;

use crate::asks;
use crate::mailbox::Inbox;
use crate::name::Name;
use crate::team::Team;
use crate::web::assets;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Team,
    Threads,
    Inbox,
    Chat,
    Approvals,
    Spend,
    Schedule,
    Memory,
}

struct Tab {
    name: &'static str,
    path: &'static str,
    /// The icon is an SVG path, on a grid of 24.
    icon: &'static str,
    is_current: bool,
    waiting: usize,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    section: Section,
    refresh_seconds: Option<u8>,
    home: &'a str,
    tabs: [Tab; 8],
    content: String,
}

impl Section {
    const ALL: [Self; 8] = [
        Self::Team,
        Self::Threads,
        Self::Inbox,
        Self::Chat,
        Self::Approvals,
        Self::Spend,
        Self::Schedule,
        Self::Memory,
    ];

    /// Renders a view of this section inside the frame.
    pub fn around(self, team: &Team, view: &impl Template) -> Result<Html<String>> {
        self.framed(team, view, self.refresh_seconds())
    }

    /// The same, for a view that is not to be fetched again.
    pub fn still(self, team: &Team, view: &impl Template) -> Result<Html<String>> {
        self.framed(team, view, None)
    }

    fn framed(
        self,
        team: &Team,
        view: &impl Template,
        refresh_seconds: Option<u8>,
    ) -> Result<Html<String>> {
        let tabs = Self::ALL.map(|section| {
            let (name, path, icon) = section.name_path_and_icon();
            Tab {
                name,
                path,
                icon,
                is_current: section == self,
                waiting: section.waiting(team),
            }
        });
        let home = team.home.root().file_name().unwrap_or_default();
        super::html(&Frame {
            section: self,
            refresh_seconds,
            home,
            tabs,
            content: view.render()?,
        })
    }

    fn name(self) -> &'static str {
        let (name, ..) = self.name_path_and_icon();
        name
    }

    fn name_path_and_icon(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Team => (
                "Team",
                "/",
                "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
            ),
            Self::Threads => (
                "Threads",
                "/threads",
                "M5 4v11a3 3 0 0 0 3 3h3M5 7a3 3 0 0 0 3 3h3M15 10h5M15 18h5M9 4h11",
            ),
            Self::Inbox => (
                "Inbox",
                "/inbox",
                "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
            ),
            Self::Chat => ("Chat", "/chat", "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5"),
            Self::Approvals => (
                "Approvals",
                "/approvals",
                "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM9 12l2 2 4-4",
            ),
            Self::Spend => ("Spend", "/spend", "M4 20h16M7 16v-5M12 16V5M17 16V9"),
            Self::Schedule => (
                "Schedule",
                "/schedule",
                "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
            ),
            Self::Memory => (
                "Memory",
                "/memory",
                "M12 7c-2-2-5-2-9-2v13c4 0 7 0 9 2 2-2 5-2 9-2V5c-4 0-7 0-9 2v13",
            ),
        }
    }

    /// Counts what waits for the owner in this section. An error counts as nothing: the first page
    /// reports it, and it must not take the others down.
    fn waiting(self, team: &Team) -> usize {
        match self {
            Self::Inbox => Inbox::of(&team.home, &Name::owner())
                .census()
                .map_or(0, |letters| letters.total()),
            Self::Approvals => asks::pending(&team.home).map_or(0, |all| all.len()),
            _ => 0,
        }
    }

    /// Returns how often the script fetches the view again. A search can cost money, so it is never
    /// repeated.
    fn refresh_seconds(self) -> Option<u8> {
        match self {
            Self::Chat => Some(1),
            Self::Team | Self::Threads | Self::Inbox | Self::Approvals => Some(2),
            Self::Spend | Self::Schedule => Some(15),
            Self::Memory => None,
        }
    }
}
