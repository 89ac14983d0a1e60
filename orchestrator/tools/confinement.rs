//! The places that an agent's commands can reach: the same bounds as its file tools have, as whole
//! files and folders.

use anyhow::anyhow;
use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use super::real_folder;
use crate::config::{Level, Network};
use crate::fetch::Proxy;
use crate::home::{MEMORY, NOTES, WORK};
use crate::sandbox::{Confinement, Place, Sandbox, Sockets, system};
use crate::stop::Stop;
use crate::store;
use crate::team::{Agent, Team};

/// The sandbox provides its own devices and processes.
const NEVER_GRANTED: [&str; 2] = ["/dev", "/proc"];

/// The confinement of an agent's commands. If they may reach only listed hosts, they do so through
/// the proxy, for as long as that is kept.
pub fn of(
    team: &Team,
    agent: &Agent,
    sandbox: Sandbox,
    stop: &Stop,
) -> anyhow::Result<(Confinement, Option<Proxy>)> {
    let (network, proxy) = match team.grants(agent).network {
        Network::None => (Sockets::Nowhere, None),
        Network::Whole => (Sockets::Anywhere, None),
        Network::Listed(hosts) => {
            let proxy = Proxy::start(&hosts, stop)?;
            (
                Sockets::Listed {
                    proxy: proxy.port,
                    hosts,
                },
                Some(proxy),
            )
        }
    };
    let confinement = Confinement {
        sandbox,
        places: agents_places(team, agent),
        home: Some(team.home.root().to_owned()),
        network,
    };
    Ok((confinement, proxy))
}

/// The real paths under which an agent's commands can write.
pub fn writable_paths(team: &Team, agent: &Agent) -> Vec<Utf8PathBuf> {
    let places = agents_places(team, agent).into_iter();
    places
        .filter(|place| place.is_writable)
        .map(|place| place.real)
        .collect()
}

/// The places whose changes are recorded while one of the agent's commands runs.
pub fn recorded_places(team: &Team, agent: &Agent) -> Vec<Utf8PathBuf> {
    let mut places = writable_paths(team, agent);
    // It may not have been made yet, and it holds all that a persona can write.
    places.extend(bounds::real(&agent.file(WORK)));
    places.retain(|place| bounds::is_workplace(team, place));
    places
}

/// Makes a folder under `work/` for a program that has the network and a model's key. The program
/// is confined to that folder and the system's programs.
pub fn confine_to_folder(
    team: &Team,
    agent: &Agent,
    typed: &str,
    stop: &Stop,
) -> anyhow::Result<(Utf8PathBuf, Confinement)> {
    let sandbox = Sandbox::choose_unless_stopped(team.settings.sandbox, stop)?
        .map_err(|cause| anyhow!("it needs a sandbox: {cause}"))?;
    let folder = real_folder(team, agent, typed).map_err(|cause| anyhow!(cause))?;
    store::make_folder_exact(&folder)?;
    let mut places = vec![Place::writable(folder.clone())];
    places.extend(system_places(team, &borders(team)));
    let confinement = Confinement {
        sandbox,
        places,
        home: Some(team.home.root().to_owned()),
        network: Sockets::Anywhere,
    };
    Ok((folder, confinement))
}

fn agents_places(team: &Team, agent: &Agent) -> Vec<Place> {
    let mut borders = borders(team);
    let mut places = Vec::new();
    if agent.is_overheard {
        borders.extend(
            bounds::private_commons(team)
                .iter()
                .filter_map(|path| bounds::real(path)),
        );
    } else {
        places.extend(own_folder(team, agent));
    }
    places.extend(system_places(team, &borders));
    for access in [Access::Read, Access::Write] {
        let is_allowed = |path: &Utf8Path| bounds::level(team, agent, access, path) == Level::Allow;
        for path in candidates(team, agent, access) {
            if let Some(mut place) = Place::existing(path) {
                place.is_writable = access == Access::Write;
                places.extend(allowed_parts(place, &borders, &is_allowed));
            }
        }
    }
    places
}

/// An agent may read all of its own folder, unless one of the runtime's files lies in it.
fn own_folder(team: &Team, agent: &Agent) -> Option<Place> {
    // A stand-in has a scratch folder, and reads that of the agent whom it stands in for.
    let member = team.agent(&agent.name).unwrap_or(agent);
    let place = Place::existing(member.folder.clone())?;
    let holds_runtime_files = bounds::runtime_paths(team)
        .iter()
        .any(|path| path.starts_with(&place.real));
    (!holds_runtime_files).then_some(place)
}

/// The paths under which the agent may have this access. The bounds decide where it really has.
fn candidates(team: &Team, agent: &Agent, access: Access) -> Vec<Utf8PathBuf> {
    let grants = team.grants(agent);
    let mut paths = Vec::new();
    match access {
        Access::Read => {
            paths.extend(agent.is_overheard.then(|| agent.folder.clone()));
            paths.extend(team.home.commons());
            paths.extend(team.agents.iter().flat_map(shareable_parts));
            paths.extend(bounds::link_targets(team));
            paths.extend(grants.read);
        }
        Access::Write if agent.workplace.is_some() => return bounds::open_to_persona(agent),
        Access::Write => paths.push(agent.file(WORK)),
    }
    paths.extend(grants.write);
    paths
}

/// The parts of an agent's folder that another agent may be able to read without a grant.
fn shareable_parts(agent: &Agent) -> [Utf8PathBuf; 3] {
    [WORK, MEMORY, NOTES].map(|part| agent.file(part))
}

/// The real paths at which the bounds change. A folder with none of them below it is either allowed
/// throughout or not at all.
fn borders(team: &Team) -> Vec<Utf8PathBuf> {
    let mut paths = vec![team.home.agents()];
    paths.extend(team.home.commons());
    paths.extend(team.agents.iter().flat_map(shareable_parts));
    paths.extend(bounds::link_targets(team));
    let mut borders = bounds::runtime_paths(team);
    borders.extend(paths.iter().filter_map(|path| bounds::real(path)));
    borders
}

/// The system's programs, without any of the team's files that lie among them.
fn system_places(team: &Team, borders: &[Utf8PathBuf]) -> Vec<Place> {
    let is_allowed = |path: &Utf8Path| bounds::is_elsewhere(team, path);
    system::places_with_installed(&|path| team.is_owners_alone(path))
        .into_iter()
        .flat_map(|place| allowed_parts(place, borders, &is_allowed))
        .collect()
}

/// The largest parts of a place that are allowed throughout.
fn allowed_parts(
    place: Place,
    borders: &[Utf8PathBuf],
    is_allowed: &dyn Fn(&Utf8Path) -> bool,
) -> Vec<Place> {
    let has_border_inside = borders
        .iter()
        .any(|border| border.starts_with(&place.real) && *border != place.real);
    let mut parts = Vec::new();
    if has_border_inside {
        for real in store::list_with_leftovers(&place.real).unwrap_or_default() {
            // A link is judged where it leads.
            if real.is_symlink() || NEVER_GRANTED.contains(&real.as_str()) {
                continue;
            }
            let known_as = place.known_as.join(real.file_name().unwrap_or_default());
            let inner = Place {
                real,
                known_as,
                ..place
            };
            parts.extend(allowed_parts(inner, borders, is_allowed));
        }
    } else if is_allowed(&place.real) {
        parts.push(place);
    }
    parts
}
