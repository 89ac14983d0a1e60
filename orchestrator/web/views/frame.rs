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
pub struct Section {
    pub name: &'static str,
    pub path: &'static str,
    /// An SVG path, on a grid of 24.
    pub icon: &'static str,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    team: &'a Team,
    root: &'a str,
    section: Section,
    is_live: bool,
    content: String,
}

impl Section {
    pub const TEAM: Self = Self {
        name: "Team",
        path: "/",
        icon: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
    };
    pub const CHAT: Self = Self {
        name: "Chat",
        path: "/chat",
        icon: "M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5",
    };
    pub const INBOX: Self = Self {
        name: "Inbox",
        path: "/inbox",
        icon: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
    };
    pub const APPROVALS: Self = Self {
        name: "Approvals",
        path: "/approvals",
        icon: "M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM9 12l2 2 4-4",
    };
    pub const THREADS: Self = Self {
        name: "Threads",
        path: "/threads",
        icon: "M5 4v11a3 3 0 0 0 3 3h3M5 7a3 3 0 0 0 3 3h3M15 10h5M15 18h5M9 4h11",
    };
    pub const PROJECTS: Self = Self {
        name: "Projects",
        path: "/projects",
        icon: "M4 7l2 2 3-4M4 17l2 2 3-4M13 7h7M13 17h7",
    };
    pub const DIGEST: Self = Self {
        name: "Digest",
        path: "/digest",
        icon: "M5 4h14v16H5zM8 8h8M8 12h8M8 16h5",
    };
    pub const FILES: Self = Self {
        name: "Files",
        path: "/files",
        icon: "M3 6h6l2 2h10v11H3z",
    };
    pub const SCHEDULE: Self = Self {
        name: "Schedule",
        path: "/schedule",
        icon: "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
    };
    pub const SPEND: Self = Self {
        name: "Spend",
        path: "/spend",
        icon: "M4 20h16M7 16v-5M12 16V5M17 16V9",
    };
    pub const MEMORY: Self = Self {
        name: "Memory",
        path: "/memory",
        icon: "M12 7c-2-2-5-2-9-2v13c4 0 7 0 9 2 2-2 5-2 9-2V5c-4 0-7 0-9 2v13",
    };
    pub const MORE: Self = Self {
        name: "More",
        path: "/more",
        icon: "M4 7h16M4 12h16M4 17h16",
    };

    /// A phone has a tab for each of these, and one for [`Self::MORE`], which lists the others.
    const MAIN: [Self; 4] = [Self::TEAM, Self::CHAT, Self::INBOX, Self::APPROVALS];
    pub const OTHERS: [Self; 7] = [
        Self::THREADS,
        Self::PROJECTS,
        Self::DIGEST,
        Self::FILES,
        Self::SCHEDULE,
        Self::SPEND,
        Self::MEMORY,
    ];

    /// Renders a view of this section inside the frame. The script fetches it again on news.
    pub fn live(self, team: &Team, view: &impl Template) -> Result<Html<String>> {
        self.framed(team, view, true)
    }

    /// The same, for a view that is not to be fetched again, such as a search that may cost money.
    pub fn still(self, team: &Team, view: &impl Template) -> Result<Html<String>> {
        self.framed(team, view, false)
    }

    fn framed(self, team: &Team, view: &impl Template, is_live: bool) -> Result<Html<String>> {
        super::html(&Frame {
            team,
            root: &team.settings.web.root,
            section: self,
            is_live,
            content: view.render()?,
        })
    }

    /// Counts what waits for the owner in this section. An error counts as nothing: the first page
    /// reports it, and it must not take the others down.
    fn waiting(self, team: &Team) -> usize {
        if self == Self::INBOX {
            let letters = Inbox::of(&team.home, &Name::owner()).census();
            letters.map_or(0, |letters| letters.total())
        } else if self == Self::APPROVALS {
            asks::pending(&team.home).map_or(0, |all| all.len())
        } else {
            0
        }
    }
}
