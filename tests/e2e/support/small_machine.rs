//! A home whose disks and limits are the test's own, so that a command can use them up and harm
//! nothing else.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use super::{Home, KEY, Ran, Running, Text, Value, require_program, run, say, steps};

/// Mounts the two disks and the program, and holds the namespace until its input closes.
const SET_UP: &str = "set -e; mkdir tmp; touch program; mv home before; mkdir home
    mount -t tmpfs -o size=64m,nr_inodes=4000,mode=755 tmpfs home
    mount -t tmpfs -o size=64m tmpfs tmp
    mount --bind \"$0\" program
    cp -r before/. home; echo ready; exec cat";

/// The limit on processes counts all of a user's, so each machine gets a user who has none.
static NEXT_UNUSED_USER: AtomicU32 = AtomicU32::new(54_400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    /// Whoever runs the tests.
    Current,
    /// One who is not root, and may have 200 processes. Only root can become it.
    Unused,
}

/// A private mount namespace, in which the home and the temporary folder each have a disk of 64 MiB.
pub struct SmallMachine {
    /// Its files can be read and written as usual. Only [`Self::command`] can run the program on it.
    pub home: Home,
    folder: PathBuf,
    unused_user: Option<u32>,
    namespace: Running,
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl SmallMachine {
    pub fn new(user: User) -> Self {
        for program in ["unshare", "nsenter", "prlimit", "setpriv"] {
            require_program(program);
        }
        let mut home = Home::new(|_| say("done"));
        let folder = home.root.parent().unwrap().to_owned();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let mut unshare = Command::new("unshare");
        unshare
            .arg(if is_root() { "-m" } else { "-rm" })
            .args(["sh", "-c", SET_UP, env!("CARGO_BIN_EXE_orchestrator")])
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut namespace = Running(unshare.spawn().unwrap());
        let mut said = String::new();
        let mut output = BufReader::new(namespace.0.stdout.take().unwrap());
        output.read_line(&mut said).unwrap();
        assert_eq!(said, "ready\n", "the disks could not be mounted");
        home.root = format!("/proc/{}/root{}", namespace.0.id(), home.root.display()).into();
        let unused_user =
            (user == User::Unused).then(|| NEXT_UNUSED_USER.fetch_add(1, Ordering::Relaxed));
        Self {
            home,
            folder,
            unused_user,
            namespace,
        }
    }

    /// The words that follow run in the namespace.
    pub fn enter(&self) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--mount", "--target", &self.namespace.0.id().to_string()]);
        if !is_root() {
            command.args(["--user", "--preserve-credentials"]);
        }
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.enter();
        if let Some(user) = self.unused_user {
            // Under `serve` a file may go while this looks at it, which does no harm.
            run(Command::new("chown")
                .args(["-R", &user.to_string()])
                .arg(&self.home.root));
            command
                .args(["prlimit", "--nproc=200", "setpriv", "--clear-groups"])
                .args([format!("--reuid={user}"), format!("--regid={user}")]);
        }
        let folder = self.folder.display();
        command
            .arg(self.folder.join("program"))
            .arg("--home")
            .arg(self.folder.join("home"))
            .args(args)
            .env_clear()
            .env("PATH", format!("{folder}/bin:/usr/bin:/bin"))
            .env("HOME", &self.folder)
            .env("TMPDIR", self.folder.join("tmp"))
            .env("MODEL_KEY", KEY)
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    /// Has an agent make a call, approves it if it asks, and returns its outcome.
    #[track_caller]
    pub fn answer(&self, agent: &str, (name, arguments): (&str, Value)) -> String {
        let model = &self.home.model;
        model.script(steps([say("").and(name, arguments), say("done")]));
        self.home.ask(agent, "x");
        self.run(&["tick", agent]).exits(0);
        if model.last().results.is_empty() {
            let approvals = self.run(&["approvals", "--json"]).json();
            self.run(&["approve", approvals[0].text("id")]).exits(0);
            self.run(&["tick", agent]).exits(0);
        }
        model.last().results.remove(0)
    }

    /// The bytes that are free on the home's disk.
    pub fn free(&self) -> u64 {
        let counts = rustix::fs::statvfs(&self.home.root).unwrap();
        counts.f_bavail * counts.f_frsize
    }
}
