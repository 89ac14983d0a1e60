//! What `serve` costs while idle, and how soon it wakes. `docs/performance.md` has the figures.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use support::*;

const DROPS: usize = 200;
/// Long enough to include a sweep.
const IDLE: Duration = Duration::from_secs(120);

fn main() {
    let (model, folder) = (Model::start(|_| say("done")), tempfile::tempdir().unwrap());
    let home = folder.path();
    run(orchestrator(home).args(["init", "--base-url", &model.url])).exits(0);
    let settings = fs::read_to_string(home.join("orchestrator.toml")).unwrap();
    fs::write(home.join("orchestrator.toml"), settings.replace("key_env", "free = true\nkey_env")).unwrap();
    let server =
        Running(orchestrator(home).arg("serve").env("ANTHROPIC_API_KEY", KEY).stdout(Stdio::null()).spawn().unwrap());
    let process = Path::new("/proc").join(server.0.id().to_string());
    until("it serves", || run(orchestrator(home).args(["status", "--json"])).json()["serving"] == true);

    let (inbox, results) = (home.join("shared/handoffs/cabal"), home.join("shared/handoffs/user"));
    let wakes = (0..DROPS).map(|n| {
        sleep(Duration::from_millis(50));
        fs::write(inbox.join(".draft"), r#"{"task": "hi"}"#).unwrap();
        let dropped = Instant::now();
        fs::rename(inbox.join(".draft"), inbox.join(format!("{n}.json"))).unwrap();
        until("the result", || model.count() > n && fs::read_dir(&results).unwrap().count() > n);
        model.last().at - dropped
    });
    println!("from a drop to the model call: {}", spread(wakes.collect()));
    println!("one bare durable delivery:     {}", spread((0..DROPS).map(|n| bare_delivery(home, n)).collect()));

    let before = cpu_seconds(&process);
    sleep(IDLE);
    let share = 100.0 * (cpu_seconds(&process) - before) / IDLE.as_secs_f64();
    let status = fs::read_to_string(process.join("status")).unwrap();
    let kib: f64 = status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    println!("idle afterwards:               {:.1} MiB, {share:.2}% of a core", kib / 1024.0);
}

/// The least that a durable delivery needs, as a yardstick for the disk.
fn bare_delivery(folder: &Path, n: usize) -> Duration {
    let (began, mut file) = (Instant::now(), File::create(folder.join("draft")).unwrap());
    file.write_all(&[b'x'; 600]).and_then(|()| file.sync_all()).unwrap();
    fs::rename(folder.join("draft"), folder.join(format!(".{n}"))).unwrap();
    File::open(folder).unwrap().sync_all().unwrap();
    began.elapsed()
}

/// User and system time, which Linux gives in hundredths.
fn cpu_seconds(process: &Path) -> f64 {
    let stat = fs::read_to_string(process.join("stat")).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("median {:.1?}, 95th percentile {:.1?}", times[times.len() / 2], times[times.len() * 95 / 100])
}
