//! The places that an agent's commands can reach: the same bounds as its file tools have, as whole files and folders.

use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use crate::config::Level;
use crate::home::{MEMORY, NOTES, WORK};
use crate::sandbox::{Place, system};
use crate::store;
use crate::team::{Agent, Team};

pub fn places(team: &Team, agent: &Agent) -> Vec<Place> {
    let (home, rules) = (&team.home, team.settings.rules(&agent.name));
    let parts = |agent: &Agent| [WORK, MEMORY, NOTES].map(|part| agent.file(part));
    // The bounds change only at these paths, so a folder with none of them below it is all of one kind.
    let borders = [home.settings(), home.keys(), home.state(), home.inboxes(), home.git(), home.agents()].into_iter();
    let borders = borders.chain(home.commons()).chain(team.agents.iter().flat_map(parts));
    let borders: Vec<_> = borders.filter_map(|path| bounds::real(&path)).collect();

    let may = |access| move |path: &Utf8Path| bounds::level(team, agent, access, path) == Level::Allow;
    let granted = |paths: Vec<Utf8PathBuf>, is_writable| {
        let place =
            |known_as: Utf8PathBuf| Some(Place { real: known_as.canonicalize_utf8().ok()?, known_as, is_writable });
        paths.into_iter().filter_map(place).collect::<Vec<_>>()
    };
    let readable =
        [home.commons().into(), team.agents.iter().flat_map(parts).collect(), rules.read.clone(), rules.write.clone()];
    let writable = [vec![agent.file(WORK)], rules.write.clone()];
    let is_no_teams = |path: &Utf8Path| bounds::is_elsewhere(team, path);

    // It may read all of its own folder.
    let mut places = granted(vec![agent.folder.clone()], false);
    places.retain(|own| bounds::runtime_paths(team).iter().all(|path| !path.starts_with(&own.real)));
    for (wanted, is_allowed) in [
        (system::places(), &is_no_teams as &dyn Fn(&Utf8Path) -> bool),
        (granted(readable.concat(), false), &may(Access::Read)),
        (granted(writable.concat(), true), &may(Access::Write)),
    ] {
        wanted.into_iter().for_each(|place| carve(place, &borders, is_allowed, &mut places));
    }
    places
}

/// Adds the largest parts of a place that are allowed throughout.
fn carve(place: Place, borders: &[Utf8PathBuf], is_allowed: &dyn Fn(&Utf8Path) -> bool, places: &mut Vec<Place>) {
    if !borders.iter().any(|border| border.starts_with(&place.real) && *border != place.real) {
        return places.extend(is_allowed(&place.real).then_some(place));
    }
    // A link is judged where it leads. Devices and processes are the sandbox's own to give.
    let inside = store::list(&place.real).unwrap_or_default().into_iter();
    for real in inside.filter(|path| !path.is_symlink() && !["/dev", "/proc"].contains(&path.as_str())) {
        let known_as = place.known_as.join(real.file_name().unwrap_or_default());
        carve(Place { real, known_as, ..place }, borders, is_allowed, places);
    }
}
