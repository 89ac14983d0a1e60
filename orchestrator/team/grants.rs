//! Whether a grant still means what the owner wrote.

use camino::{Utf8Path, Utf8PathBuf};

use super::Team;
use crate::home::WORK;

/// The kernel follows no more links than this in one path.
const MOST_LINKS: usize = 40;

impl Team {
    /// Whether a granted path can be trusted. It can't if it leads through a link that an agent
    /// could have made, since that link could aim anywhere.
    pub fn is_sound(&self, grant: &Utf8Path) -> bool {
        let mut links = Vec::new();
        find_links(grant, &mut links);
        !links.iter().any(|link| self.is_writable_by_an_agent(link))
    }

    fn is_writable_by_an_agent(&self, path: &Utf8Path) -> bool {
        let is_within = |folder: &Utf8PathBuf| {
            folder
                .canonicalize_utf8()
                .is_ok_and(|real| path.starts_with(real))
        };
        // No grant opens the shared files, or any of an agent's folder but `work/`.
        let mut closed = Vec::from(self.home.commons());
        closed.push(self.home.agents());
        closed.extend(self.agents.iter().map(|agent| agent.folder.clone()));
        let is_closed = closed
            .iter()
            .any(|place| path.starts_with(place) || is_within(place));
        self.agents.iter().any(|agent| {
            let granted = &self.settings.rules(&agent.name).write;
            is_within(&agent.file(WORK)) || (!is_closed && granted.iter().any(is_within))
        })
    }
}

/// Collects the real location of each link on the way to a path.
fn find_links(path: &Utf8Path, links: &mut Vec<Utf8PathBuf>) {
    for link in path.ancestors().filter(|step| step.is_symlink()) {
        if links.len() < MOST_LINKS
            && let Some(parent) = link.parent()
            && let Ok(folder) = parent.canonicalize_utf8()
            && let Ok(target) = link.read_link_utf8()
        {
            links.push(folder.join(link.file_name().unwrap_or_default()));
            find_links(&folder.join(target), links);
        }
    }
}
