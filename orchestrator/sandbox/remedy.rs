//! What the owner can do to get a sandbox on this machine.

use camino::Utf8PathBuf;

use super::system;
use crate::config::SandboxChoice;
use crate::host::{self, Container};

/// The processors for which seccomp filters can be built.
const PROCESSORS: [&str; 3] = ["x86_64", "aarch64", "riscv64"];
const OLDEST_LINUX_FOR_BUBBLEWRAP: (u32, u32) = (5, 11);
const OLDEST_LINUX_FOR_LANDLOCK: (u32, u32) = (5, 19);

/// For each family of distributions, the command that installs a package.
const INSTALLERS: [(&str, &str); 7] = [
    ("debian", "apt install"),
    ("ubuntu", "apt install"),
    ("fedora", "dnf install"),
    ("rhel", "dnf install"),
    ("arch", "pacman -S"),
    ("suse", "zypper install"),
    ("alpine", "apk add"),
];

/// The kernel's settings that forbid user namespaces when they are 0, each with a value that allows them.
const NAMESPACE_SWITCHES: [(&str, u32); 2] = [
    ("kernel.unprivileged_userns_clone", 1),
    ("user.max_user_namespaces", 15_000),
];

/// How bubblewrap fails when AppArmor lets it make a user namespace but gives it no rights there.
const APPARMOR_SIGNS: [&str; 2] = ["RTM_NEWADDR", "uid map: Permission denied"];

/// Sentences and commands, a line each. `cause` is why [`super::Sandbox::choose`] found no sandbox.
pub fn remedy(choice: SandboxChoice, cause: &str) -> Vec<String> {
    if let Some(remedy) = for_unfit_system() {
        return vec![remedy.into()];
    }
    let let_it_choose = "`sandbox` from orchestrator.toml, so that whichever works is used.";
    let mut lines = match choice {
        SandboxChoice::None => return vec![format!("Remove {let_it_choose}")],
        SandboxChoice::Landlock => vec![for_landlock().into()],
        SandboxChoice::Auto | SandboxChoice::Bubblewrap => for_bubblewrap(cause),
    };
    if !matches!(choice, SandboxChoice::Auto) {
        lines.push(format!("Or remove {let_it_choose}"));
    } else if !host::is_raspberry_pi() {
        lines.push(format!("Landlock would do instead. {}", for_landlock()));
    }
    lines
}

/// The remedy on a system where neither sandbox can work.
fn for_unfit_system() -> Option<&'static str> {
    if host::is_mac() {
        Some(
            "macOS has neither sandbox. Run the team in a Linux virtual machine, such as one of \
             Lima or UTM.",
        )
    } else if !PROCESSORS.contains(&std::env::consts::ARCH) {
        Some(
            "Both sandboxes need a 64-bit x86, Arm or RISC-V system. On a Raspberry Pi 3 or later, \
             install the 64-bit Raspberry Pi OS, and build this program again.",
        )
    } else if is_older_than(OLDEST_LINUX_FOR_BUBBLEWRAP) {
        Some("This kernel is too old for either sandbox. Boot Linux 5.19 or later.")
    } else {
        None
    }
}

fn for_landlock() -> &'static str {
    if host::is_raspberry_pi() {
        "Raspberry Pi OS builds its kernels without Landlock, so use bubblewrap."
    } else if is_older_than(OLDEST_LINUX_FOR_LANDLOCK) {
        "For that, boot Linux 5.19 or later."
    } else if host::container().is_some() {
        "For that, the container's host must list `landlock` in /sys/kernel/security/lsm, and the \
         container's seccomp profile must allow the `landlock_` calls, as an up-to-date default \
         does."
    } else {
        "For that, boot a kernel that is built with it. If /sys/kernel/security/lsm then lacks \
         `landlock`, boot with `lsm=landlock,` followed by what that file lists."
    }
}

fn for_bubblewrap(cause: &str) -> Vec<String> {
    let program = system::program("bwrap");
    let container = host::container();
    let mut lines = Vec::new();
    if program.is_none() {
        lines.extend(installation());
    }
    // A container shows its host's setting, though its own profile is what binds it.
    let is_restricted = container.is_none()
        && !rustix::process::geteuid().is_root()
        && is_set("kernel.apparmor_restrict_unprivileged_userns", "1");
    if is_restricted || APPARMOR_SIGNS.iter().any(|sign| cause.contains(sign)) {
        lines.extend(apparmor_profile(program));
    }
    lines.extend(container.into_iter().flat_map(nesting));
    for (name, allowing) in NAMESPACE_SWITCHES {
        if is_set(name, "0") {
            lines.extend([
                "The kernel forbids the user namespaces that bubblewrap needs. Allow them:".into(),
                format!("  echo {name}={allowing} | sudo tee -a /etc/sysctl.d/60-bubblewrap.conf"),
                "  sudo sysctl --system".into(),
            ]);
        }
    }
    if lines.is_empty() {
        lines.extend([
            "bubblewrap must be allowed to make namespaces. Mend what this command reports:".into(),
            "  bwrap --unshare-all --ro-bind / / --proc /proc true".into(),
        ]);
    }
    lines
}

fn installation() -> Vec<String> {
    let installer_of = |id: &String| INSTALLERS.iter().find(|(family, _)| family == id);
    match host::distributions().iter().find_map(installer_of) {
        Some((_, installer)) => vec![
            "Install bubblewrap:".into(),
            format!("  sudo {installer} bubblewrap"),
        ],
        None => vec!["Install the package `bubblewrap`, so that `bwrap` is on the PATH.".into()],
    }
}

fn apparmor_profile(program: Option<Utf8PathBuf>) -> [String; 3] {
    // AppArmor knows a program by its real path.
    let real = program.and_then(|path| path.canonicalize_utf8().ok());
    let path = real.unwrap_or_else(|| "/usr/bin/bwrap".into());
    let profile = format!("profile bwrap \"{path}\" flags=(unconfined) {{ userns, }}");
    let file = "/etc/apparmor.d/bwrap";
    [
        "AppArmor keeps bubblewrap from using user namespaces, as on Ubuntu from 24.04. Give it a \
         profile that allows them:"
            .into(),
        format!("  printf '%s\\n' 'abi <abi/4.0>,' '{profile}' | sudo tee {file}"),
        format!("  sudo apparmor_parser -r {file}"),
    ]
}

/// How to let bubblewrap make its namespaces inside a container.
fn nesting(container: Container) -> Vec<String> {
    let lines: &[&str] = match container {
        Container::Docker => &[
            "Docker blocks bubblewrap, unless you loosen the container's own walls by starting \
             it with:",
            "  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt \
             systempaths=unconfined",
        ],
        Container::Podman => &[
            "Podman blocks bubblewrap, unless you loosen the container's own walls by starting \
             it with:",
            "  --security-opt unmask=ALL --security-opt label=disable",
        ],
        Container::Lxc => &[
            "In LXC, bubblewrap needs nesting. Run one of these on the host, and restart \
             the container:",
            "  pct set ID --features nesting=1              # Proxmox; name its other features too",
            "  incus config set NAME security.nesting=true  # Incus, or with `lxc` for LXD",
        ],
    };
    lines.iter().copied().map(String::from).collect()
}

fn is_set(setting: &str, value: &str) -> bool {
    host::kernel_setting(setting).is_some_and(|found| found == value)
}

fn is_older_than(version: (u32, u32)) -> bool {
    host::linux_version().is_some_and(|found| found < version)
}
