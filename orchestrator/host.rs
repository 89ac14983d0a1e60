//! What kind of machine this is, as far as its files show, so that advice can fit it.
//!
//! Nothing is enforced by what is found here. In a debug build, `ORCHESTRATOR_TEST_HOST` names a folder
//! that stands in for `/`.

use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Docker,
    Podman,
    Lxc,
}

pub fn is_mac() -> bool {
    has("System/Library/CoreServices/SystemVersion.plist")
}

pub fn runs_systemd() -> bool {
    has("run/systemd/system")
}

pub fn is_raspberry_pi() -> bool {
    read("proc/device-tree/model").is_some_and(|model| model.starts_with("Raspberry Pi"))
}

pub fn container() -> Option<Container> {
    let is_lxc = read("run/systemd/container").is_some_and(|kind| kind.starts_with("lxc"));
    if has("run/.containerenv") {
        Some(Container::Podman)
    } else if has(".dockerenv") {
        Some(Container::Docker)
    } else if is_lxc || has("dev/.lxc") || has("dev/.lxc-boot-id") {
        Some(Container::Lxc)
    } else {
        None
    }
}

/// The id of the Linux distribution, and then those of the distributions that it derives from.
pub fn distributions() -> Vec<String> {
    let release = read("etc/os-release").unwrap_or_default();
    let mut ids = Vec::new();
    for key in ["ID=", "ID_LIKE="] {
        let value = release.lines().find_map(|line| line.strip_prefix(key));
        let unquoted = value.unwrap_or_default().trim_matches(['"', '\'']);
        ids.extend(unquoted.split_whitespace().map(String::from));
    }
    ids
}

/// The first two numbers of Linux's version.
pub fn linux_version() -> Option<(u32, u32)> {
    let release = kernel_setting("kernel.osrelease")?;
    let mut numbers = release.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// The value that `sysctl` shows under this name.
pub fn kernel_setting(name: &str) -> Option<String> {
    read(&format!("proc/sys/{}", name.replace('.', "/")))
}

/// Adds to the words of a failed connection what they may mean on this machine. It goes by the words,
/// since some of the libraries that connect hand on nothing else.
pub fn explain_no_route(cause: String) -> String {
    // musl has other words for the same error.
    let has_no_route = cause.contains("No route to host") || cause.contains("Host is unreachable");
    if !has_no_route {
        return cause;
    }
    let meaning = if is_mac() {
        "From version 15, macOS says so when it keeps a program off the local network. Allow it \
         under System Settings > Privacy & Security > Local Network, or run the team as a daemon, \
         which is exempt: `orchestrator service --manager launchd-daemon --install`"
    } else {
        "That machine is off, its address has changed, or a firewall rejects the connection"
    };
    // A cause may pass through several places that explain it.
    if cause.contains(meaning) {
        return cause;
    }
    format!("{cause}. {meaning}")
}

fn has(path: &str) -> bool {
    root().join(path).exists()
}

fn read(path: &str) -> Option<String> {
    let text = std::fs::read_to_string(root().join(path)).ok()?;
    Some(text.trim().to_owned())
}

fn root() -> PathBuf {
    #[cfg(debug_assertions)]
    if let Some(folder) = std::env::var_os("ORCHESTRATOR_TEST_HOST") {
        return folder.into();
    }
    "/".into()
}
