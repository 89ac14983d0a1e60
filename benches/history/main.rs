//! What a home's past costs: the starter team when it is fresh, after a year, and after a year whose
//! last 90 days and unread letters are ten times as many.
//!
//! Given a folder, it keeps the three homes there, and uses them again in the next run.
//! With `--only-views`, it times only the page.

mod past;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::{Model, Running, free_port, http, json, orchestrator, run, say, tool, until};
use tempfile::TempDir;

/// Each home's name, and how many times the usual year it has behind it.
const HOMES: [(&str, i64); 3] = [("fresh", 0), ("a year", 1), ("ten times", 10)];
const MOST_ROUNDS: usize = 21;
/// A row gets no further round once it has taken this long.
const TIME_FOR_A_ROW: Duration = Duration::from_secs(5);
const VIEWS: [&str; 23] = [
    "/",
    "/chat/cabal",
    "/chat/cabal?page=100",
    "/inbox",
    "/inbox?only=failures",
    "/inbox?in=archive",
    "/inbox?in=archive&q=nowhere",
    "/approvals",
    "/threads",
    "/threads?page=20",
    "/threads?q=nowhere",
    "/threads/last",
    "/projects",
    "/digest",
    "/digest?days=30",
    "/files/agents/cabal/memory",
    "/edit/agents/cabal/SOUL.md",
    "/schedule",
    "/spend?days=90",
    "/spend?days=366",
    "/memory?q=matter",
    "/metrics",
    "/api/v1/cost?days=90",
];

struct Home {
    root: PathBuf,
    /// Its clock stands at the time when it was made, so that nothing is ever due.
    now: String,
}

#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    peak_mib: Option<f64>,
}

struct Server {
    process: Running,
    address: String,
    authorization: String,
}

fn main() {
    let scratch = TempDir::new().unwrap();
    let given = std::env::args()
        .skip(1)
        .find(|word| !word.starts_with("--"));
    let folder = given.map_or(scratch.path().into(), |given| {
        std::path::absolute(given).unwrap()
    });
    // A child's peak memory starts from its parent's, so a process of its own makes the homes.
    if std::env::args().any(|word| word == "--only-make") {
        for (name, factor) in HOMES {
            Home::make(&folder.join(name), factor);
        }
        return;
    }
    let mut maker = Command::new(std::env::current_exe().unwrap());
    assert!(
        maker
            .arg(&folder)
            .arg("--only-make")
            .status()
            .unwrap()
            .success()
    );

    let homes = HOMES.map(|(name, _)| Home::open(&folder.join(name)));
    println!(
        "| | {} |\n|---|---|---|---|",
        HOMES.map(|(name, _)| name).join(" | ")
    );
    if std::env::args().any(|word| word == "--only-views") {
        return views(&homes);
    }
    commands(&homes);
    views(&homes);
    backups(&homes, scratch.path());
}

fn commands(homes: &[Home]) {
    for line in ["cost", "cost --days 90"] {
        row(&format!("`{line}`, with no cache"), homes, |home| {
            let _ = fs::remove_dir_all(home.root.join("state/cache/spend"));
            home.measure(line)
        });
    }
    for home in homes {
        home.measure("cost --days 366");
        home.measure("memory index");
    }
    for line in [
        "tick --all",
        "status",
        "cost",
        "cost --json",
        "cost --days 366 --json",
        "inbox",
        "inbox --json",
        "trace last",
        "threads",
        "threads nowhere",
        "digest",
        "doctor",
        "forecast",
        "jobs history",
        "jobs history --days 366 --json",
        "memory search matter",
    ] {
        row(&format!("`{line}`"), homes, |home| home.measure(line));
    }
    row("`trace` by an id's ending", homes, |home| {
        let journal = fs::read_dir(home.root.join("state/runs")).unwrap().next();
        let name = journal.unwrap().unwrap().file_name();
        home.measure(&format!("trace {}", &name.to_str().unwrap()[18..26]))
    });
}

fn backups(homes: &[Home], scratch: &Path) {
    let backup = |home: &Home| {
        scratch
            .join(home.root.file_name().unwrap())
            .with_extension("tar.gz")
    };
    row("`backup`", homes, |home| {
        measure(home.command().arg("backup").arg(backup(home)))
    });
    row("`restore`", homes, |home| {
        let restored = TempDir::new_in(scratch).unwrap();
        measure(
            orchestrator(scratch)
                .arg("--home")
                .arg(restored.path())
                .arg("restore")
                .arg(backup(home)),
        )
    });
}

fn views(homes: &[Home]) {
    let servers: Vec<_> = homes.iter().map(Server::start).collect();
    for path in VIEWS {
        // The first search of each kind fills a cache.
        for server in &servers {
            server.get(path);
        }
        row(&format!("`GET {path}`"), &servers, |server| {
            server.get(path)
        });
    }
    let peaks: Vec<_> = servers
        .iter()
        .map(|server| format!("{:.0} MiB", server.peak_mib()))
        .collect();
    println!(
        "| The peak of `serve` over all those | {} |",
        peaks.join(" | ")
    );
}

/// Prints each subject's median time and highest peak. They take turns, because the speed of the
/// machine drifts.
fn row<T>(title: &str, subjects: &[T], measure: impl Fn(&T) -> Cost) {
    let mut costs = vec![Vec::new(); subjects.len()];
    let began = Instant::now();
    while costs[0].len() < MOST_ROUNDS && began.elapsed() < TIME_FOR_A_ROW {
        for (subject, costs) in subjects.iter().zip(&mut costs) {
            costs.push(measure(subject));
        }
    }
    let mut cells = Vec::new();
    for mut costs in costs {
        costs.sort_by_key(|cost| cost.time);
        let time = costs[costs.len() / 2].time;
        cells.push(
            match costs
                .iter()
                .filter_map(|cost| cost.peak_mib)
                .reduce(f64::max)
            {
                Some(peak) => format!("{time:.1?}, {peak:.0} MiB"),
                None => format!("{time:.1?}"),
            },
        );
    }
    println!("| {title} | {} |", cells.join(" | "));
}

/// Runs a command, which must succeed.
#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
fn measure(command: &mut Command) -> Cost {
    let began = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    Cost {
        time: began.elapsed(),
        peak_mib: Some(usage.ru_maxrss as f64 / 1024.0),
    }
}

impl Home {
    /// Makes the starter team, with one real run of three model calls, unless it has been made.
    fn make(root: &Path, factor: i64) {
        let made_at = root.with_extension("made");
        if made_at.exists() {
            return;
        }
        let model = Model::start(|call| match call.step {
            0 | 1 => tool("ls", json!({})),
            _ => say("All is in order. ".repeat(40)),
        });
        fs::create_dir_all(root).unwrap();
        let command = || {
            let mut command = orchestrator(root);
            command.env("ANTHROPIC_API_KEY", "none");
            command
        };
        run(command().args(["init", "--base-url", &model.url])).exits(0);
        run(command().args(["send", "cabal", "Look into it", "--conversation", "web"])).exits(0);
        run(command().args(["tick", "--all"])).exits(0);
        let now = chrono::Utc::now();
        if factor > 0 {
            past::add_a_year(root, factor);
        }
        fs::write(made_at, now.to_rfc3339()).unwrap();
    }

    fn open(root: &Path) -> Self {
        Self {
            root: root.into(),
            now: fs::read_to_string(root.with_extension("made")).unwrap(),
        }
    }

    fn command(&self) -> Command {
        let mut command = orchestrator(&self.root);
        command
            .env("ANTHROPIC_API_KEY", "none")
            .args(["--now", &self.now]);
        command
    }

    fn measure(&self, line: &str) -> Cost {
        measure(self.command().args(line.split(' ')))
    }
}

impl Server {
    fn start(home: &Home) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let path = home.root.join("orchestrator.toml");
        let mut settings: toml_edit::DocumentMut =
            fs::read_to_string(&path).unwrap().parse().unwrap();
        settings["web"]["listen"] = toml_edit::value(&address);
        fs::write(path, settings.to_string()).unwrap();
        let mut command = home.command();
        command.args(["serve", "--web"]).stdout(Stdio::null());
        let process = Running(command.spawn().unwrap());
        let token = home.root.join("state/web-token");
        until("the page is open", || {
            token.exists() && std::net::TcpStream::connect(&address).is_ok()
        });
        let token = fs::read_to_string(token).unwrap();
        Self {
            process,
            address,
            authorization: format!("Authorization: Bearer {}", token.trim()),
        }
    }

    fn get(&self, path: &str) -> Cost {
        let began = Instant::now();
        http(
            &self.address,
            &format!("GET {path}"),
            &[&self.authorization],
            "",
        )
        .is(200);
        Cost {
            time: began.elapsed(),
            peak_mib: None,
        }
    }

    fn peak_mib(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        let kib: f64 = rest.split_whitespace().next().unwrap().parse().unwrap();
        kib / 1024.0
    }
}
