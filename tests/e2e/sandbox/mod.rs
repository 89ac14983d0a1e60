//! `exec`, in each sandbox. Every file, socket and process that a command tries here is one that
//! the test made.

mod choosing;
mod ending;
mod escapes;
#[cfg(debug_assertions)]
mod hosts;
mod installed;
mod older_kernels;
mod ordinary;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

/// Makes a debug build use no later version of Landlock than this variable names.
const LANDLOCK_CAP: &str = "ORCHESTRATOR_TEST_LANDLOCK";
/// Each sandbox, with the cap on Landlock's version. Debian 12 has version 2 and Ubuntu 24.04 has 4.
/// Version 3 is treated as 4 is.
pub const SANDBOXES: [(&str, Option<u8>); 5] = [
    ("bubblewrap", None),
    ("landlock", None),
    ("landlock", Some(5)),
    ("landlock", Some(4)),
    ("landlock", Some(2)),
];

/// Runs a test in each sandbox, with these settings.
pub fn in_each_sandbox(settings: &str, test: impl Fn(&mut Home)) {
    require_program("bwrap");
    for (sandbox, cap) in SANDBOXES {
        let mut home = Home::new(|_| say("done"));
        for name in ["PATH", "RUSTUP_HOME"] {
            if let Ok(value) = std::env::var(name) {
                home.env.push((name.into(), value));
            }
        }
        home.env
            .extend(cap.map(|version| (LANDLOCK_CAP.into(), version.to_string())));
        home.set(&format!("sandbox = '{sandbox}'\n{settings}"));
        println!("in {sandbox}, with the cap {cap:?}");
        assert_eq!(
            home.json(&["agents"])[0]["tools"]["exec"],
            "allow",
            "{sandbox} doesn't work here; .ci/install installs bubblewrap, and Landlock is the \
             kernel's"
        );
        test(&mut home);
    }
}

/// Has an agent run a command, and returns its outcome.
fn sh(home: &Home, command: &str) -> String {
    home.answers("precog", &[exec(command)]).remove(0)
}

#[track_caller]
fn all_fail(home: &Home, commands: &[&str]) {
    let calls: Vec<_> = commands.iter().copied().map(exec).collect();
    for (command, outcome) in commands.iter().zip(home.answers("precog", &calls)) {
        assert!(
            outcome.starts_with("[Exit status"),
            "`{command}` gave {outcome}"
        );
    }
}

/// Writes a file that can be run. The path starts at the home.
fn write_program(home: &Home, path: &str, text: &str) -> PathBuf {
    let program = home.write(path, text);
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    program
}
