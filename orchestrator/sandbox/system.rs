//! The system's programs, and what they need to run.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Place, installed};
use crate::{home, store};

const PROGRAMS: [&str; 9] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/run/current-system",
    "/sys/devices/system/cpu",
];

/// Programs need the entries of `/etc` whose names start like this. The rest may hold credentials.
#[rustfmt::skip]
const ETC_PREFIXES: [&str; 27] = [
    "alternatives", "ca-certificates", "crypto-policies", "debian_version", "fonts", "gai.conf",
    "gitattributes", "gitconfig", "group", "host.conf", "hostname", "hosts", "java", "ld.so",
    "locale", "localtime", "magic", "mime.types", "nsswitch.conf", "os-release", "passwd",
    "protocols", "python", "resolv.conf", "services", "terminfo", "timezone",
];
const CERTIFICATES: [&str; 6] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
];

/// Version managers, whose programs on the `PATH` lead further into their own folder.
const VERSION_MANAGERS: [&str; 6] = [".pyenv", ".rbenv", ".nvm", ".asdf", ".volta", ".sdkman"];
/// What lies beside a `bin` folder, for the programs in it.
pub(super) const BESIDE_BIN: [&str; 6] =
    ["lib", "lib64", "libexec", "include", "pkg", "pyvenv.cfg"];

/// What every command may read: the system's folders, and the toolchains on the owner's `PATH`.
pub fn places() -> Vec<Place> {
    let mut paths = store::list("/etc".into()).unwrap_or_default();
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default();
        ETC_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    paths.extend(PROGRAMS.map(Utf8PathBuf::from));
    paths.extend(CERTIFICATES.map(Utf8PathBuf::from));
    paths.extend(rustup_home());
    paths.extend(search_path().into_iter().flat_map(toolchain));
    existing(paths)
}

/// [`places`], and those of the programs that the `PATH` links to. `is_owners` says whether no agent
/// could have changed a path, or a link on the way to it.
pub fn places_with_installed(is_owners: &dyn Fn(&Utf8Path) -> bool) -> Vec<Place> {
    let mut places = places();
    // A folder comes before what is in it, which then needs no place of its own.
    for needed in existing(installed::needs(&search_path(), is_owners)) {
        let is_open = |path: &Utf8Path| places.iter().any(|it| path.starts_with(&it.known_as));
        if !is_open(&needed.known_as) || !is_open(&needed.real) {
            places.push(needed);
        }
    }
    places
}

/// The real path of `~`.
pub(super) fn owners_folder() -> Utf8PathBuf {
    let folder = home::expand("~");
    folder.canonicalize_utf8().unwrap_or(folder)
}

fn existing(paths: Vec<Utf8PathBuf>) -> Vec<Place> {
    // The owner's own folder is no program, even if it is on the `PATH`.
    let owners_folder = owners_folder();
    paths
        .into_iter()
        .filter_map(Place::existing)
        .filter(|place| !owners_folder.starts_with(&place.real))
        .collect()
}

/// A folder on the `PATH`, and what the programs in it may need around it.
fn toolchain(folder: Utf8PathBuf) -> Vec<Utf8PathBuf> {
    let is_version_manager =
        |above: &&Utf8Path| VERSION_MANAGERS.iter().any(|name| above.ends_with(name));
    let mut paths = Vec::new();
    if let Some(manager) = folder.ancestors().find(is_version_manager) {
        paths.push(manager.to_owned());
    }
    if folder.ends_with("bin") {
        paths.extend(BESIDE_BIN.map(|name| folder.with_file_name(name)));
    }
    paths.push(folder);
    paths
}

/// The variables that every command gets.
pub fn environment() -> Vec<(String, String)> {
    let path: Vec<_> = search_path().into_iter().map(String::from).collect();
    let mut env = vec![
        ("PATH".into(), path.join(":")),
        ("TERM".into(), "dumb".into()),
        ("LANG".into(), "C.UTF-8".into()),
    ];
    if let Some(folder) = rustup_home() {
        env.push(("RUSTUP_HOME".into(), folder.into_string()));
    }
    env
}

/// Finds a program on the owner's `PATH`.
pub fn program(name: &str) -> Option<Utf8PathBuf> {
    search_path()
        .into_iter()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

pub fn search_path() -> Vec<Utf8PathBuf> {
    let path = std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into());
    path.split(':')
        .map(Utf8PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// rustup looks for its toolchains under `HOME`, which a command doesn't share.
fn rustup_home() -> Option<Utf8PathBuf> {
    // The program is usually at `~/.cargo/bin/rustup`.
    let beside_cargo = || Some(program("rustup")?.ancestors().nth(3)?.join(".rustup"));
    let candidates = [
        std::env::var("RUSTUP_HOME").ok().map(Utf8PathBuf::from),
        beside_cargo(),
        Some(home::expand("~/.rustup")),
    ];
    candidates
        .into_iter()
        .flatten()
        .find(|folder| folder.is_absolute() && folder.is_dir())
}
