//! Advice that fits the machine. A folder stands in for the files by which each kind is known.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::CommandExt;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{LANDLOCK_CAP, write_program};
use crate::support::*;

const MAC: (&str, &str) = ("System/Library/CoreServices/SystemVersion.plist", "");
const NO_NAMESPACE: &str = "No permissions to create new namespace";

/// A home on a machine that has these files.
fn on_host(files: &[(&str, &str)]) -> Home {
    let mut home = Home::new(|_| say("done"));
    for (path, text) in files {
        home.write(&format!("../host/{path}"), text);
    }
    let host = home.root.with_file_name("host").display().to_string();
    home.env.push(("ORCHESTRATOR_TEST_HOST".into(), host));
    home
}

/// The machine has no Landlock, and a bubblewrap only if that fails with some words.
fn without_sandbox(files: &[(&str, &str)], complaint: Option<&str>) -> Home {
    let mut home = on_host(files);
    if let Some(words) = complaint {
        let script = format!("#!/bin/sh\necho 'bwrap: {words}'; exit 1\n");
        write_program(&home, "../bin/bwrap", &script);
    }
    let path = home.root.with_file_name("bin").display().to_string();
    home.env.push(("PATH".into(), path));
    home.env.push((LANDLOCK_CAP.into(), "0".into()));
    home
}

fn add_probe(home: &Home, more: &str) {
    let permissions = format!("{{probe: 'echo {{}}', {more}}}");
    let skill = format!("---\nmetadata: {{orchestrator: {permissions}}}\n---\nLook.\n");
    home.write("shared/skills/smoke/SKILL.md", skill);
}

#[test]
fn doctor_fails_only_if_something_needs_the_missing_sandbox() {
    let home = without_sandbox(&[], None);
    let words = ["No problems", "every command asks", "package `bubblewrap`"];
    assert_has(home.run(&["doctor"], 0).out, &words);

    // A skill that is off needs nothing.
    add_probe(&home, "needs: {service: house}");
    home.run(&["doctor"], 0);
    add_probe(&home, "");
    home.write(
        "personas/coder.md",
        "---\ndescription: Codes\nrunner: claude-code\n---\nCode.\n",
    );
    let words = ["the probe of `smoke`", "Claude Code in personas/coder.md"];
    assert_has(home.run(&["doctor"], 1).out, &words);
    assert_has(
        home.set("sandbox = 'none'").run(&["doctor"], 1).out,
        &["the probe of `smoke`", "Remove `sandbox`"],
    );
}

#[test]
fn each_host_gets_its_own_remedy_and_no_other() {
    let debian = ("etc/os-release", "ID=raspbian\nID_LIKE=debian\n");
    let rocky = ("etc/os-release", "ID=\"rocky\"\nID_LIKE=\"rhel fedora\"\n");
    let pi = ("proc/device-tree/model", "Raspberry Pi 5 Model B\0");
    let apparmor = "loopback: Failed RTM_NEWADDR: Operation not permitted";
    let no_namespaces = ("proc/sys/user/max_user_namespaces", "0\n");
    let old_kernel = ("proc/sys/kernel/osrelease", "5.10.0-30-amd64\n");
    let cases = [
        (vec![debian, pi], None, "sudo apt install bubblewrap"),
        (vec![rocky], None, "sudo dnf install bubblewrap"),
        (
            vec![debian],
            Some(apparmor),
            "flags=(unconfined) { userns, }",
        ),
        (
            vec![(".dockerenv", "")],
            Some(NO_NAMESPACE),
            "systempaths=unconfined",
        ),
        (
            vec![("run/.containerenv", "")],
            Some(NO_NAMESPACE),
            "unmask=ALL",
        ),
        (
            vec![("run/systemd/container", "lxc\n")],
            Some(NO_NAMESPACE),
            "nesting=1",
        ),
        (
            vec![no_namespaces],
            Some(NO_NAMESPACE),
            "user.max_user_namespaces=15000",
        ),
        (vec![old_kernel], None, "too old for either"),
        (vec![MAC], None, "Linux virtual machine"),
        (vec![], Some("something new"), "bwrap --unshare-all"),
    ];
    for (files, complaint, remedy) in &cases {
        let home = without_sandbox(files, *complaint);
        add_probe(&home, "");
        let doctor = home.run(&["doctor"], 1).out;
        for (_, _, any) in &cases {
            assert_eq!(doctor.contains(any), any == remedy, "{any}:\n{doctor}");
        }
        if files.contains(&pi) {
            assert_lacks(doctor, &["Landlock would do"]);
        }
    }
}

/// Runs the binary so that each of its IPv4 connections fails with "No route to host".
fn run_without_route(home: &Home, args: &[&str]) -> String {
    let length = size_of::<libc::sockaddr_in>() as u64;
    let is_ipv4 = SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, length);
    let rule = SeccompRule::new(vec![is_ipv4.unwrap()]).unwrap();
    let filter = SeccompFilter::new(
        BTreeMap::from([(libc::SYS_connect, vec![rule])]),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EHOSTUNREACH as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    let mut command = home.command(args);
    let apply = move || seccompiler::apply_filter(&program).map_err(std::io::Error::other);
    // SAFETY: the closure makes two system calls, and allocates only if one fails.
    unsafe { command.pre_exec(apply) };
    let ran = run(&mut command);
    ran.out + &ran.err
}

#[test]
#[ignore = "needs Landlock or bwrap; .ci/install installs the latter"]
fn no_route_to_a_model_or_a_service_is_explained() {
    for (files, meaning) in [
        (vec![MAC], "--manager launchd-daemon"),
        (vec![], "That machine is off"),
    ] {
        let home = on_host(&files);
        let doctor = run_without_route(&home, &["doctor", "--live"]);
        assert_has(doctor, &["No route to host", meaning]);

        home.set(&format!(
            "mcp.lab = {{ url = '{}/mcp', agents = ['cabal'] }}",
            home.model.url
        ));
        assert_has(
            run_without_route(&home, &["doctor"]),
            &["No route to host", meaning],
        );

        add_probe(&home, "needs: {service: house}, fetch: {states: /states}");
        home.write("agents/cabal/HEARTBEAT.md", "- Look at the facts.");
        home.set(&format!(
            "services.house = {{ url = '{}', agents = ['cabal'] }}\nagents.cabal.probe = 'smoke'",
            home.model.url
        ));
        for time in ["2027-01-05T10:00:00Z", "2027-01-05T11:00:00Z"] {
            run_without_route(&home, &["--now", time, "tick", "cabal"]);
        }
        assert_has(home.notices().concat(), &["probe `smoke` fails", meaning]);
    }
}

#[test]
fn a_launchd_daemon_runs_as_the_owner_and_replaces_the_agent() {
    let mut home = Home::new(|_| say("done"));
    let agent = home.run(&["service", "--manager", "launchd", "--install"], 0);
    assert_has(agent.err, &["No route to host", "launchd-daemon"]);

    let install = ["service", "--manager", "launchd-daemon", "--install"];
    home.env.push(("USER".into(), "root".into()));
    assert_has(home.run(&install, 2).err, &["without sudo"]);
    home.env.push(("USER".into(), "ada".into()));
    assert_has(
        home.run(&install, 0).out,
        &[
            "launchctl bootout gui/$(id -u)/local.orchestrator",
            "sudo launchctl bootstrap system /Library/LaunchDaemons/local.orchestrator.plist",
        ],
    );
    let plist = ".config/orchestrator/local.orchestrator.plist";
    assert_has(
        fs::read_to_string(home.outside.path().join(plist)).unwrap(),
        &["<key>UserName</key><string>ada</string>", "<key>HOME</key>"],
    );
}
