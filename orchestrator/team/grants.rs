//! Whether a grant still means what the owner wrote.

use camino::{Utf8Path, Utf8PathBuf};

use super::Team;
use crate::home::WORK;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

impl Team {
    /// Not if it leads through a link that an agent could have made, and so could aim anywhere.
    pub fn is_sound(&self, grant: &Utf8Path) -> bool {
        let mut links = Vec::new();
        find_links(grant, &mut links);
        let writable = self.agents.iter().flat_map(|agent| {
            self.settings
                .rules(&agent.name)
                .write
                .iter()
                .cloned()
                .chain([agent.file(WORK)])
        });
        let mut writable = writable.filter_map(|place| place.canonicalize_utf8().ok());
        links.is_empty() || !writable.any(|place| links.iter().any(|link| link.starts_with(&place)))
    }
}

/// Where each link on the way to a path really lies.
fn find_links(path: &Utf8Path, links: &mut Vec<Utf8PathBuf>) {
    for link in path.ancestors().filter(|step| step.is_symlink()) {
        if let (Some(Ok(folder)), Ok(target)) = (
            link.parent().map(Utf8Path::canonicalize_utf8),
            link.read_link_utf8(),
        ) && links.len() < MOST_LINKS
        {
            links.push(folder.join(link.file_name().unwrap_or_default()));
            find_links(&folder.join(target), links);
        }
    }
}
