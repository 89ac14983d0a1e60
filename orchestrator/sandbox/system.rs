//! The system's programs, and what they need to run.

use camino::{Utf8Path, Utf8PathBuf};

use super::Place;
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

/// How the names in `/etc` start that programs need. The rest of it may hold credentials.
#[rustfmt::skip]
const ETC: [&str; 27] = [
    "alternatives", "ca-certificates", "crypto-policies", "debian_version", "fonts", "gai.conf", "gitattributes", "gitconfig",
    "group", "host.conf", "hostname", "hosts", "java", "ld.so", "locale", "localtime", "magic", "mime.types", "nsswitch.conf",
    "os-release", "passwd", "protocols", "python", "resolv.conf", "services", "terminfo", "timezone",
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
const MANAGERS: [&str; 6] = [".pyenv", ".rbenv", ".nvm", ".asdf", ".volta", ".sdkman"];
/// What lies beside a `bin` folder, for the programs in it.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "pkg", "pyvenv.cfg"];

/// All of it, to read: the system's folders, and the toolchains on the owner's `PATH`.
pub fn places() -> Vec<Place> {
    let is_needed = |path: &Utf8PathBuf| {
        path.file_name()
            .is_some_and(|name| ETC.iter().any(|start| name.starts_with(start)))
    };
    let mut paths: Vec<_> = store::list("/etc".into())
        .unwrap_or_default()
        .into_iter()
        .filter(is_needed)
        .collect();
    paths.extend(
        PROGRAMS
            .iter()
            .chain(&CERTIFICATES)
            .map(Utf8PathBuf::from)
            .chain(rustup()),
    );
    for folder in search_path() {
        let manager = folder.ancestors().find(|above| {
            above
                .file_name()
                .is_some_and(|name| MANAGERS.contains(&name))
        });
        paths.extend(manager.map(Utf8Path::to_owned));
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        paths.extend(
            prefix
                .into_iter()
                .flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name))),
        );
        paths.push(folder);
    }
    let own = home::expand("~");
    let place = |known_as: Utf8PathBuf| {
        Some(Place {
            real: known_as.canonicalize_utf8().ok()?,
            known_as,
            is_writable: false,
        })
    };
    // The owner's own folder is no program, even if it is on the `PATH`.
    paths
        .into_iter()
        .filter_map(place)
        .filter(|place| !own.starts_with(&place.real))
        .collect()
}

/// The variables that every command gets.
pub fn environment() -> Vec<(String, String)> {
    let path = search_path()
        .iter()
        .map(|folder| folder.as_str())
        .collect::<Vec<_>>()
        .join(":");
    let fixed = [
        ("PATH", path),
        ("TERM", "dumb".into()),
        ("LANG", "C.UTF-8".into()),
    ];
    let rustup = rustup().map(|folder| ("RUSTUP_HOME", folder.into_string()));
    fixed
        .into_iter()
        .chain(rustup)
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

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
fn rustup() -> Option<Utf8PathBuf> {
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
