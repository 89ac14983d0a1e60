//! The tarball and the `.deb`, in a fresh Debian system that has no Rust.
//!
//! They are made from the program under test. To try a release's own, name their folder in
//! `ORCHESTRATOR_PACKAGES`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const UNIT: &str = include_str!("../../packaging/orchestrator@.service");

/// A system of its own files and processes. It shares the network, and so reaches the model.
struct Debian {
    root: TempDir,
    model: Model,
}

impl Debian {
    /// It has the packages in `/packages`, and a user named `owner`.
    fn new() -> Self {
        let debian = Self {
            root: TempDir::new().unwrap(),
            model: Model::start(|_| say("THE-ANSWER")),
        };
        debian.unpack(&installed("debian.tar"), "");
        debian.as_root("useradd --create-home owner");
        let packages = debian.path("packages");
        match std::env::var("ORCHESTRATOR_PACKAGES") {
            Ok(folder) => copy(&folder, &packages),
            Err(_) => build_packages(&packages),
        }
        debian
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn unpack(&self, archive: &str, folder: &str) {
        let folder = self.path(folder);
        fs::create_dir_all(&folder).unwrap();
        run(Command::new("tar").args(["-xf", archive, "-C"]).arg(folder)).exits(0);
    }

    #[track_caller]
    fn as_root(&self, script: &str) -> String {
        self.run_script(&[], script)
    }

    #[track_caller]
    fn as_owner(&self, script: &str) -> String {
        let user = ["--setuid=1000", "--setgid=1000", "--wd=/home/owner"];
        self.run_script(&user, &format!("export HOME=/home/owner; {script}"))
    }

    /// Returns what the script printed. Each of its commands must succeed.
    #[track_caller]
    fn run_script(&self, options: &[&str], script: &str) -> String {
        let ran = run(Command::new("unshare")
            .args(["--pid", "--fork", "--mount-proc", "--root"])
            .arg(self.root.path())
            .args(options)
            .args(["bash", "-ec", script])
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/sbin:/usr/bin")
            .env("MODEL_URL", &self.model.url)
            .env("ANTHROPIC_API_KEY", KEY)
            .env("MODEL_KEY", KEY));
        ran.exits(0).out
    }

    /// What a new owner does first, with the program that is on the `PATH`.
    fn make_team(&self, name: &str) {
        let version = self.as_owner("orchestrator --version");
        assert_eq!(version, format!("orchestrator {VERSION}\n"));
        let demo = self.as_owner("env -u ANTHROPIC_API_KEY orchestrator demo");
        assert_has(demo, &["cabal"]);

        self.as_owner(&format!(
            "orchestrator setup {name} --yes --provider anthropic --base-url $MODEL_URL"
        ));
        let answer = self.as_owner(&format!(
            "cd {name}; env -u ANTHROPIC_API_KEY orchestrator send cabal Hello --wait"
        ));
        assert_has(answer, &["THE-ANSWER"]);
    }

    /// The manual and the completions are where `man` and the shells look below this prefix.
    fn check_help(&self, prefix: &str) {
        let manual = self.as_owner("man orchestrator; man orchestrator-send");
        assert_has(manual, &["ORCHESTRATOR_HOME", "--wait"]);
        let offered = self.as_owner(&format!(
            ". {prefix}/share/bash-completion/completions/orchestrator
             COMP_WORDS=(orchestrator dig) COMP_CWORD=1
             _orchestrator orchestrator dig orchestrator
             echo $COMPREPLY"
        ));
        assert_eq!(offered, "digest\n");
        self.as_owner(&format!(
            "test -s {prefix}/share/fish/vendor_completions.d/orchestrator.fish
             test -s {prefix}/share/zsh/*/_orchestrator
             test -s {prefix}/*/systemd/user/orchestrator@.service
             zgrep -q 'Tokio Contributors' {prefix}/share/doc/orchestrator/LIBRARIES.gz"
        ));
    }

    /// One home is as `init` of 0.1.0 wrote it, and the other has work under way.
    fn upgrade_homes_of_0_1_0(&self) {
        let starter = format!("{SOURCE}/tests/starters/0.1.0.tar.gz");
        self.unpack(&starter, "home/owner/fresh");
        let busy = format!("{SOURCE}/tests/homes/0.1.0");
        copy(&busy, &self.path("home/owner/busy"));
        self.as_root("chown -R owner: /home/owner");

        self.as_owner("cd fresh; orchestrator init --update");
        assert_eq!(
            fs::read(self.path("home/owner/fresh/agents/cabal/AGENTS.md")).unwrap(),
            fs::read(format!("{SOURCE}/agents/cabal/AGENTS.md")).unwrap()
        );

        let old = "orchestrator --home busy --now 2026-12-25T12:05:00Z";
        self.as_owner(r#"sed -i "s,http://127.0.0.1:1,$MODEL_URL," busy/orchestrator.toml"#);
        let approvals = self.as_owner(&format!("{old} approvals --json"));
        for approval in serde_json::from_str::<Vec<Value>>(&approvals).unwrap() {
            self.as_owner(&format!("{old} approve {}", approval.text("id")));
        }
        self.as_owner(&format!("{old} tick --all"));
        assert_eq!(self.as_owner("cat busy/agents/tacitus/work/fix"), "MENDED");
    }

    fn digests_of_the_owners_files(&self) -> String {
        self.as_root("find /home -type f -exec sha256sum {} + | sort")
    }
}

fn copy(from: &str, to: &Path) {
    run(Command::new("cp").args(["-R", from]).arg(to)).exits(0);
}

fn build_packages(folder: &Path) {
    require_program("dpkg-shlibdeps");
    run(Command::new(format!("{SOURCE}/packaging/build"))
        .arg(folder)
        .arg(env!("CARGO_BIN_EXE_orchestrator")))
    .exits(0);
}

#[test]
#[ignore = "needs root, dpkg-dev and a Debian system; .ci/install makes one"]
fn as_root_each_package_installs_works_and_goes_without_touching_a_home() {
    let debian = Debian::new();
    assert_eq!(debian.as_root("type -P cargo rustc cc || true"), "");

    debian.as_root("apt-get install -y --no-install-recommends /packages/*.deb");
    debian.make_team("team");
    debian.check_help("/usr");
    debian.upgrade_homes_of_0_1_0();
    let homes = debian.digests_of_the_owners_files();
    assert_has(&homes, &["team/keys.env", "busy/state/runs/"]);
    debian.as_root("apt-get purge -y orchestrator");
    assert_eq!(debian.as_root("find /usr /etc -name '*orchestrator*'"), "");
    assert_eq!(debian.digests_of_the_owners_files(), homes);

    debian.as_root("tar -xzf /packages/*-linux.tar.gz --strip-components=1 -C /usr/local");
    debian.make_team("second");
    debian.check_help("/usr/local");
}

#[test]
fn the_packaged_unit_has_the_settings_of_the_one_that_service_writes() {
    let settings = |unit: &str| -> Vec<String> {
        let own = [
            "#",
            "Description",
            "Documentation",
            "ExecStart",
            "Environment",
        ];
        let is_shared = |line: &&str| !own.iter().any(|start| line.starts_with(start));
        let lines = unit.lines().filter(|line| !line.is_empty());
        lines.filter(is_shared).map(String::from).collect()
    };
    let home = Home::new(|_| say("done"));
    let written = home.run(&["service", "--manager", "systemd"], 0).out;
    assert_eq!(settings(UNIT), settings(&written));
}

#[test]
#[ignore = "needs systemd-analyze; .ci/install installs it"]
fn systemd_accepts_the_packaged_unit() {
    require_program("systemd-analyze");
    let folder = TempDir::new().unwrap();
    let program = format!("ExecStart={}", env!("CARGO_BIN_EXE_orchestrator"));
    let unit = folder.path().join("orchestrator@team.service");
    fs::write(&unit, UNIT.replace("ExecStart=orchestrator", &program)).unwrap();
    let verified = run(Command::new("systemd-analyze")
        .args(["verify", "--user", "--man=no"])
        .arg(unit)
        .env("XDG_RUNTIME_DIR", folder.path()));
    assert_lacks(verified.exits(0).err, &["orchestrator@"]);
}
