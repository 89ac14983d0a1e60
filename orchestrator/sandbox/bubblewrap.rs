//! bubblewrap: the command gets namespaces of its own, in which only its places exist.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Child;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::threads::Standby;
use super::{Confinement, Launch, Place, Sockets, broker, seccomp};
use crate::store;

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

pub fn spawn(
    bwrap: &Utf8Path,
    launch: &Launch,
    confinement: &Confinement,
    scratch: &Utf8Path,
) -> Result<Child> {
    let tmp = scratch.join("tmp");
    store::make_folder(&tmp)?;
    let shared_memory = scratch.join(".shm");
    store::make_folder(&shared_memory)?;
    let devices = own_devices(scratch);
    let places = mounts(&confinement.places);

    let mut words = vec![bwrap.as_str(), "--die-with-parent", "--new-session"];
    words.extend(["--unshare-all", "--cap-drop", "ALL"]);
    if !matches!(confinement.network, Sockets::Nowhere) {
        words.push("--share-net");
    }
    words.extend(["--proc", "/proc", "--dev", "/dev"]);
    words.extend(["--bind", tmp.as_str(), "/tmp"]);
    for (copy, device) in &devices {
        words.extend(["--dev-bind", copy.as_str(), device.as_str()]);
    }
    // Files in bubblewrap's own `/dev` would take memory that no quota sees.
    words.extend(["--bind", shared_memory.as_str(), "/dev/shm"]);
    words.extend(["--remount-ro", "/dev"]);
    // The folders above a place are made up. Writing to them must fail, or the model would think it
    // had changed the home. So the home is a mount of its own, made read-only once it is filled.
    if let Some(home) = &confinement.home {
        words.extend(["--tmpfs", home.as_str()]);
    }
    for place in &places {
        let option = if place.is_writable {
            "--bind"
        } else {
            "--ro-bind"
        };
        words.extend([option, place.real.as_str(), place.known_as.as_str()]);
    }
    if let Some(home) = &confinement.home {
        words.extend(["--remount-ro", home.as_str()]);
    }
    words.extend(["--remount-ro", "/", "--chdir", launch.folder.as_str(), "--"]);

    apply_filters(&confinement.network)?;
    Ok(launch.command(&words)?.process_group(0).spawn()?)
}

/// Puts the seccomp filters in force for this thread, and so for the command that it starts.
fn apply_filters(network: &Sockets) -> Result<()> {
    if let Sockets::Listed { .. } = network {
        // A filter binds the threads that start after it, so the broker's must start first.
        let sockets = network.clone();
        let broker = Standby::start(move |listener| broker::serve(&listener, &[], &sockets))?;
        seccomp::apply(network)?;
        broker.give(seccomp::listen_for_connections()?);
    } else {
        // Without a grant the network is a loopback of its own, so those sockets lead nowhere.
        seccomp::apply(&Sockets::Anywhere)?;
    }
    Ok(())
}

/// Root owns the host's devices, and could change their modes. So it gets copies, where the file
/// system allows them. Each pair is a copy and the path that it stands in for.
fn own_devices(scratch: &Utf8Path) -> Vec<(Utf8PathBuf, String)> {
    if !rustix::process::geteuid().is_root() {
        return Vec::new();
    }
    let mut copies = Vec::new();
    for name in DEVICES {
        let copy = scratch.join(format!(".{name}"));
        let device = format!("/dev/{name}");
        if copy_device(&device, &copy).is_ok() {
            copies.push((copy, device));
        }
    }
    // On a file system mounted with `nodev`, the copies can be made but not opened.
    match copies.first() {
        Some((null, _)) if File::open(null).is_ok() => copies,
        _ => Vec::new(),
    }
}

fn copy_device(device: &str, copy: &Utf8Path) -> rustix::io::Result<()> {
    let number = rustix::fs::stat(device)?.st_rdev;
    let mode = Mode::from_raw_mode(0o666);
    mknodat(CWD, copy.as_str(), FileType::CharacterDevice, mode, number)
}

/// The places to mount, outer ones first, without those that an outer one covers. Each is mounted
/// at its real path too, for links that lead there.
fn mounts(places: &[Place]) -> Vec<Place> {
    let mut all = Vec::new();
    for place in places {
        all.push(Place {
            known_as: place.real.clone(),
            ..place.clone()
        });
        all.push(place.clone());
    }
    // Of two places at one path, the writable one comes first and so covers the other.
    all.sort_by_cached_key(|place| (place.known_as.clone(), !place.is_writable));
    let mut mounts = Vec::<Place>::new();
    for place in all {
        let outer = mounts
            .iter()
            .rfind(|outer| place.known_as.starts_with(&outer.known_as));
        let is_needed = match outer {
            None => true,
            Some(outer) => place.is_writable && !outer.is_writable && place.known_as == place.real,
        };
        if is_needed {
            mounts.push(place);
        }
    }
    mounts
}
