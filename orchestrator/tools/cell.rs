//! The places that an agent's commands can reach: the same bounds as its file tools have, as whole
//! files and folders.

use anyhow::{Context, anyhow};
use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use crate::config::Level;
use crate::home::{MEMORY, NOTES, WORK};
use crate::sandbox::{Cell, Place, Sandbox, system};
use crate::store;
use crate::team::{Agent, Team};

pub fn of(team: &Team, agent: &Agent, sandbox: Sandbox) -> Cell {
    let home = Some(team.home.root().to_owned());
    let network = team.settings.rules(&agent.name).network;
    Cell {
        sandbox,
        places: places(team, agent),
        home,
        network,
    }
}

/// For a program that has the network and a model's key: the system's programs, and one folder
/// under `work/`, which is made.
pub fn workshop(team: &Team, agent: &Agent, typed: &str) -> anyhow::Result<(Utf8PathBuf, Cell)> {
    let sandbox = Sandbox::choose(team.settings.sandbox)
        .map_err(|cause| anyhow!("it needs a sandbox: {cause}"))?;
    let is_in_work = |path: &Utf8PathBuf| {
        bounds::real(&agent.file(WORK)).is_some_and(|work| path.starts_with(work))
    };
    let folder = bounds::allow(team, agent, Access::Write, typed)
        .ok()
        .filter(is_in_work);
    let folder =
        folder.with_context(|| format!("its folder must lie under work/, and {typed} doesn't"))?;
    store::make_folder_exact(&folder)?;
    let mut places = vec![Place {
        real: folder.clone(),
        known_as: folder.clone(),
        is_writable: true,
    }];
    carve_system(team, &borders(team), &mut places);
    Ok((
        folder,
        Cell {
            sandbox,
            places,
            home: Some(team.home.root().to_owned()),
            network: true,
        },
    ))
}

fn places(team: &Team, agent: &Agent) -> Vec<Place> {
    let home = &team.home;
    let rules = team.settings.rules(&agent.name);
    let borders = borders(team);
    let may =
        |access| move |path: &Utf8Path| bounds::level(team, agent, access, path) == Level::Allow;
    let granted = |paths: Vec<Utf8PathBuf>, is_writable| {
        let place = |known_as: Utf8PathBuf| {
            Some(Place {
                real: known_as.canonicalize_utf8().ok()?,
                known_as,
                is_writable,
            })
        };
        paths.into_iter().filter_map(place).collect::<Vec<_>>()
    };
    let readable = [
        home.commons().into(),
        team.agents.iter().flat_map(parts).collect(),
        rules.read.clone(),
        rules.write.clone(),
    ];
    let writable = [vec![agent.file(WORK)], rules.write.clone()];

    // It may read all of its own folder.
    let mut places = granted(
        vec![team.agent(&agent.name).unwrap_or(agent).folder.clone()],
        false,
    );
    places.retain(|own| {
        bounds::runtime_paths(team)
            .iter()
            .all(|path| !path.starts_with(&own.real))
    });
    carve_system(team, &borders, &mut places);
    for (wanted, access) in [
        (granted(readable.concat(), false), Access::Read),
        (granted(writable.concat(), true), Access::Write),
    ] {
        wanted
            .into_iter()
            .for_each(|place| carve(place, &borders, &may(access), &mut places));
    }
    places
}

fn parts(agent: &Agent) -> [Utf8PathBuf; 3] {
    [WORK, MEMORY, NOTES].map(|part| agent.file(part))
}

/// The bounds change only at these paths, so a folder with none of them below it is all of one
/// kind.
fn borders(team @ Team { home, agents, .. }: &Team) -> Vec<Utf8PathBuf> {
    let others = [home.agents()]
        .into_iter()
        .chain(home.commons())
        .chain(agents.iter().flat_map(parts));
    bounds::runtime_paths(team)
        .into_iter()
        .chain(others.filter_map(|path| bounds::real(&path)))
        .collect()
}

fn carve_system(team: &Team, borders: &[Utf8PathBuf], places: &mut Vec<Place>) {
    system::places().into_iter().for_each(|place| {
        carve(
            place,
            borders,
            &|path| bounds::is_elsewhere(team, path),
            places,
        )
    });
}

/// Adds the largest parts of a place that are allowed throughout.
fn carve(
    place: Place,
    borders: &[Utf8PathBuf],
    is_allowed: &dyn Fn(&Utf8Path) -> bool,
    places: &mut Vec<Place>,
) {
    if !borders
        .iter()
        .any(|border| border.starts_with(&place.real) && *border != place.real)
    {
        return places.extend(is_allowed(&place.real).then_some(place));
    }
    // A link is judged where it leads. Devices and processes are the sandbox's own to give.
    let inside = store::list(&place.real).unwrap_or_default().into_iter();
    for real in
        inside.filter(|path| !path.is_symlink() && !["/dev", "/proc"].contains(&path.as_str()))
    {
        let known_as = place.known_as.join(real.file_name().unwrap_or_default());
        carve(
            Place {
                real,
                known_as,
                ..place
            },
            borders,
            is_allowed,
            places,
        );
    }
}
