//! bubblewrap: the command gets namespaces of its own, in which only its places exist.

use std::process::Child;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::{Cell, Launch, Place, seccomp};
use crate::store;

pub fn spawn(bwrap: &Utf8Path, launch: &Launch, cell: Cell, scratch: &Utf8Path) -> Result<Child> {
    let tmp = scratch.join("tmp");
    store::make_folder(&tmp)?;
    let mut words = vec![
        bwrap.as_str(),
        "--die-with-parent",
        "--new-session",
        "--unshare-all",
        "--cap-drop",
        "ALL",
    ];
    words.extend(cell.network.then_some("--share-net"));
    words.extend([
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--bind",
        tmp.as_str(),
        "/tmp",
    ]);
    let devices = own_devices(scratch);
    words.extend(
        devices
            .iter()
            .flat_map(|(copy, device)| ["--dev-bind", copy.as_str(), device.as_str()]),
    );
    // The folders above a place are made up. Writing to them must fail, or the model would think it
    // had changed the home.
    words.extend(cell.home.iter().flat_map(|home| ["--tmpfs", home.as_str()]));
    let places = mounts(&cell.places);
    for place in &places {
        words.extend([
            if place.is_writable {
                "--bind"
            } else {
                "--ro-bind"
            },
            place.real.as_str(),
            place.known_as.as_str(),
        ]);
    }
    words.extend(
        cell.home
            .iter()
            .flat_map(|home| ["--remount-ro", home.as_str()]),
    );
    words.extend(["--remount-ro", "/", "--chdir", launch.folder.as_str(), "--"]);
    // Without a grant the network is a loopback of its own, so those sockets lead nowhere.
    seccomp::apply(seccomp::Sockets::Internet)?;
    Ok(launch
        .command(&words.into_iter().map(String::from).collect::<Vec<_>>())?
        .spawn()?)
}

/// Root owns the host's devices, and could change their modes. So it gets copies, where the file
/// system allows them.
fn own_devices(scratch: &Utf8Path) -> Vec<(Utf8PathBuf, String)> {
    let copy = |name: &str| {
        let copy = scratch.join(format!(".{name}"));
        let device = format!("/dev/{name}");
        let number = rustix::fs::stat(&device).ok()?.st_rdev;
        mknodat(
            CWD,
            copy.as_std_path(),
            FileType::CharacterDevice,
            Mode::from_raw_mode(0o666),
            number,
        )
        .ok()?;
        Some((copy, device))
    };
    let is_root = rustix::process::geteuid().is_root();
    let copies: Vec<_> = ["null", "zero", "full", "random", "urandom", "tty"]
        .into_iter()
        .filter(|_| is_root)
        .filter_map(copy)
        .collect();
    if copies
        .first()
        .is_some_and(|(null, _)| std::fs::File::open(null).is_ok())
    {
        copies
    } else {
        Vec::new()
    }
}

/// Outer places first, without those that an outer one covers. Each is at its real path too, for
/// links that lead there.
fn mounts(places: &[Place]) -> Vec<Place> {
    let at_both = |place: &Place| {
        [
            Place {
                known_as: place.real.clone(),
                ..place.clone()
            },
            place.clone(),
        ]
    };
    let mut all: Vec<_> = places.iter().flat_map(at_both).collect();
    all.sort_by(|a, b| (&a.known_as, !a.is_writable).cmp(&(&b.known_as, !b.is_writable)));
    let mut mounts = Vec::<Place>::new();
    for place in all {
        let outer = mounts
            .iter()
            .rev()
            .find(|outer| place.known_as.starts_with(&outer.known_as));
        if outer.is_none_or(|outer| {
            place.is_writable && !outer.is_writable && place.known_as == place.real
        }) {
            mounts.push(place);
        }
    }
    mounts
}
