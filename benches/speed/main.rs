//! Every figure of `docs/performance.md`. Give it the paths of any peers to measure in the same
//! run.

mod contenders;
mod mock;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use contenders::{Contender, compare};
use mock::Mock;
use support::{Call, Model, Reply, Running, json, orchestrator, run, say, tool, until};
use tempfile::TempDir;

/// How long an idle `serve` is watched, which is long enough to include a sweep.
const IDLE: Duration = Duration::from_secs(65);
/// How often each load is run. The loads take turns, because the disk's speed drifts.
const ROUNDS: usize = 5;

/// A home whose calls are priced and booked, under no cap.
struct Team {
    home: TempDir,
}

fn main() {
    let mock = Mock::start();
    let peers = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with("--"));
    commands(&mock, peers);
    draining(&mock);
    serving(&mock);
    photos(&mock);
    talking();
    prompt_size(&mock);
    caching();
}

/// The time and memory of one turn and of `status`, for us and for each peer.
fn commands(mock: &Mock, peers: impl Iterator<Item = String>) {
    let old = Team::starter(mock);
    archive(old.home.path(), 100_000);
    let us = [
        Contender::us("orchestrator", Team::starter(mock)),
        Contender::us("with 100,000 archived", old),
    ];
    let all: Vec<_> = us
        .into_iter()
        .chain(peers.map(|program| Contender::peer(&program, mock)))
        .collect();
    let sizes: Vec<_> = all
        .iter()
        .map(|contender| contender.warm_up(mock))
        .collect();
    let turns = compare(&all, Contender::turn);
    let statuses = compare(&all, Contender::status);
    for (place, contender) in all.iter().enumerate() {
        println!(
            "{}: a turn {:.1?} and {:.1} MiB, status {:.1?}, \"hi\" {} bytes",
            contender.name,
            turns[place].time,
            turns[place].peak_mib,
            statuses[place].time,
            sizes[place]
        );
    }
}

/// The time that a tick takes for each request of a backlog, beside the least that the disk needs.
fn draining(mock: &Mock) {
    let loads = [
        ("400 requests to 8 bare agents", 400, 8, 0),
        ("ten times the backlog", 4_000, 8, 0),
        ("ten times the agents", 400, 80, 0),
        ("an archive of 10,000", 400, 8, 10_000),
        ("an archive of 100,000", 400, 8, 100_000),
    ];
    let mut teams = Vec::new();
    for (name, requests, agents, archived) in loads {
        let team = Team::bare(mock, agents);
        archive(team.home.path(), archived);
        teams.push((name, requests, team));
    }
    teams.push(("the starter team", 400, Team::starter(mock)));

    let mut times = vec![Vec::new(); teams.len()];
    let mut floors = Vec::new();
    for _ in 0..ROUNDS {
        for ((_, requests, team), times) in teams.iter().zip(&mut times) {
            times.push(team.drain(*requests));
        }
        floors.push(bare_delivery());
    }
    let floor = median(floors.into_iter());
    println!("one bare durable delivery: {floor:.2?}");
    for ((name, ..), times) in teams.iter().zip(times) {
        let time = median(times.into_iter());
        println!(
            "a request, with {name}: {time:.2?}, or {:.2} bare deliveries",
            time.div_duration_f64(floor)
        );
    }
}

/// How soon `serve` wakes for a letter, and what it uses under load and when idle.
fn serving(mock: &Mock) {
    let team = Team::starter(mock);
    let server = team.serve();
    let process = Path::new("/proc").join(server.0.id().to_string());
    until("it serves", || {
        run(team.command().args(["status", "--json"])).json()["serving"] == true
    });
    let wake = |_| {
        sleep(Duration::from_millis(50));
        mock.take_calls();
        let dropped = team.ask(1);
        team.collect(1);
        mock.take_calls()[0].at - dropped
    };
    println!(
        "from a drop to the model call: {:.1?}",
        median((0..100).map(wake))
    );
    for thousands in 1..=10 {
        for _ in 0..10 {
            team.ask(100);
            team.collect(100);
        }
        sleep(Duration::from_secs(1));
        if [1, 5, 10].contains(&thousands) {
            println!(
                "serve after {thousands},000 requests: {:.1} MiB",
                resident_mib(&process)
            );
        }
    }
    let before = cpu_seconds(&process);
    sleep(IDLE);
    let share = 100.0 * (cpu_seconds(&process) - before) / IDLE.as_secs_f64();
    println!(
        "serve, idle afterwards: {:.1} MiB, {share:.2}% of a core",
        resident_mib(&process)
    );
}

/// The time from dropping a 12-megapixel photo to the model call, and `serve` after a hundred.
fn photos(mock: &Mock) {
    let team = Team::starter(mock);
    let server = team.serve();
    // Its grain makes it as large as a phone's, and as slow to decode.
    let grainy = image::RgbImage::from_fn(4_000, 3_000, |x, y| {
        image::Rgb([x / 20, y / 15, 99].map(|shade| shade as u8 + fastrand::u8(..40)))
    });
    let mut photo = Vec::new();
    let encoder = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut photo, 85);
    grainy.write_with_encoder(encoder).unwrap();
    let drop_one = |number: u8| {
        mock.take_calls();
        let draft = team.inbox("cabal").join(".draft");
        fs::write(&draft, [&photo[..], &[number]].concat()).unwrap();
        // A file must have stood still for a second.
        File::open(&draft)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        let dropped = Instant::now();
        fs::rename(&draft, draft.with_file_name("photo.jpg")).unwrap();
        team.collect(1);
        mock.take_calls()[0].at - dropped
    };
    let time = median((0..100).map(drop_one));
    sleep(Duration::from_secs(1));
    let memory = resident_mib(&Path::new("/proc").join(server.0.id().to_string()));
    let megabytes = photo.len() as f64 / 1e6;
    println!(
        "a photo of {megabytes:.1} MB, to the model call: {time:.0?}; serve after 100: {memory:.1} MiB"
    );
}

/// The time from the owner's `send` to the model call, while every agent is in a call that never
/// ends and has a backlog behind it.
fn talking() {
    let model = Model::start(|call| {
        if call.user.contains("HELLO") {
            say("done")
        } else {
            Reply::Silent
        }
    });
    let team = Team {
        home: TempDir::new().unwrap(),
    };
    run(team.command().args(["init", "--base-url", &model.url])).exits(0);
    let with_key = || {
        let mut command = team.command();
        command.env("ANTHROPIC_API_KEY", "none");
        command
    };
    team.ask(8 * 100);
    let _server = Running(
        with_key()
            .arg("serve")
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    until("all eight are busy", || model.count() == 8);
    let mut times = Vec::new();
    for number in 0..100 {
        let began = Instant::now();
        let conversation = format!("talk-{number}");
        run(with_key().args([
            "send",
            "cabal",
            "HELLO",
            "--wait",
            "--conversation",
            &conversation,
        ]))
        .exits(0);
        times.push(model.last().at - began);
    }
    let slowest = times.iter().max().copied().unwrap();
    println!(
        "from the owner's message to the model call, with eight agents busy: {:.1?}, \
         and at most {slowest:.1?}",
        median(times.into_iter())
    );
}

/// The size of the smallest request.
fn prompt_size(mock: &Mock) {
    run(Team::bare(mock, 8)
        .command()
        .args(["send", "cabal", "hi", "--wait"]))
    .exits(0);
    println!(
        "\"hi\" to a bare agent: {} bytes",
        mock.take_calls().last().unwrap().bytes
    );
}

/// The share of a run's input that repeats a prefix which an earlier call marked for the cache.
fn caching() {
    let read = |step| tool("read", json!({"path": format!("work/{step}.txt")}));
    let model = Model::start(move |call| {
        if call.step < 9 {
            read(call.step)
        } else {
            say("done")
        }
    });
    let home = TempDir::new().unwrap();
    run(orchestrator(home.path()).args(["init", "--base-url", &model.url])).exits(0);
    for step in 0..9 {
        let path = home.path().join(format!("agents/cabal/work/{step}.txt"));
        write(&path, &format!("{step} ").repeat(1_000));
    }
    let mut marked = Vec::new();
    for which in ["the first", "the next"] {
        let earlier = model.count();
        run(orchestrator(home.path())
            .env("ANTHROPIC_API_KEY", "none")
            .args(["send", "cabal", which, "--wait"]))
        .exits(0);
        let share = share_cached(&model.calls_from(earlier), &mut marked);
        println!("of {which} ten-step run's input, a marked repeat: {share:.1}%");
    }
}

/// In percent. `marked` has the prefixes that are in the cache, and gains those of these calls.
fn share_cached(calls: &[Call], marked: &mut Vec<String>) -> f64 {
    let mut cached = 0;
    let mut total = 0;
    for call in calls {
        // The API reads the tools first, then the system prompt, then the messages.
        let messages = call.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| &message["content"]);
        let blocks = [&call.body["tools"], &call.body["system"]]
            .into_iter()
            .chain(messages)
            .flat_map(|blocks| blocks.as_array().unwrap());
        let mut input = String::new();
        let earlier = marked.len();
        for mut block in blocks.cloned() {
            let mark = block.as_object_mut().unwrap().shift_remove("cache_control");
            input += &block.to_string();
            if mark.is_some() {
                marked.push(input.clone());
            }
        }
        cached += marked[..earlier]
            .iter()
            .filter(|prefix| input.starts_with(*prefix))
            .map(String::len)
            .max()
            .unwrap_or(0);
        total += input.len();
    }
    100.0 * cached as f64 / total as f64
}

impl Team {
    fn starter(mock: &Mock) -> Self {
        let team = Self::bare(mock, 0);
        run(team.command().arg("init")).exits(0);
        team
    }

    fn serve(&self) -> Running {
        let mut command = self.command();
        Running(command.arg("serve").stdout(Stdio::null()).spawn().unwrap())
    }

    /// Agents with no files of their own, so that all of a prompt is the runtime's.
    fn bare(mock: &Mock, agents: usize) -> Self {
        let home = TempDir::new().unwrap();
        let tier = json!({"model": "mock/big"});
        let settings = json!({
            "providers": {"mock": {"base_url": mock.url}},
            "prices": {"mock/big": {"input": 1, "output": 1}},
            "tiers": {"judgment": tier, "writing": tier, "light": tier},
            "budget": {"day": "unlimited", "agent_day": "unlimited"},
        });
        write(
            &home.path().join("orchestrator.toml"),
            &toml::to_string(&settings).unwrap(),
        );
        for n in 0..agents {
            let name = if n == 0 {
                "cabal".to_owned()
            } else {
                format!("agent-{n}")
            };
            fs::create_dir_all(home.path().join("agents").join(name)).unwrap();
        }
        Self { home }
    }

    fn command(&self) -> Command {
        orchestrator(self.home.path())
    }

    fn inbox(&self, name: impl AsRef<Path>) -> PathBuf {
        self.home.path().join("shared/handoffs").join(name)
    }

    /// Drops requests for each agent in turn. Returns when the last was dropped.
    fn ask(&self, requests: usize) -> Instant {
        let agents = fs::read_dir(self.home.path().join("agents")).unwrap();
        let inboxes: Vec<_> = agents
            .map(|agent| self.inbox(agent.unwrap().file_name()))
            .collect();
        let mut dropped = Instant::now();
        for inbox in inboxes.iter().cycle().take(requests) {
            let draft = inbox.join(".draft");
            write(&draft, r#"{"task": "hi"}"#);
            dropped = Instant::now();
            fs::rename(draft, inbox.join(format!("{}.json", fastrand::u64(..)))).unwrap();
        }
        dropped
    }

    /// Waits for so many results, and takes them away.
    fn collect(&self, results: usize) {
        let files = || {
            fs::read_dir(self.inbox("user"))
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .filter(|path| path.extension().is_some_and(|end| end == "json"))
        };
        until("the results", || files().count() == results);
        for path in files() {
            fs::remove_file(path).unwrap();
        }
    }

    /// Times one tick over this backlog, from its start to its exit, and divides by the requests.
    fn drain(&self, requests: usize) -> Duration {
        self.ask(requests);
        rustix::fs::sync();
        let began = Instant::now();
        let status = self
            .command()
            .args(["tick", "--all"])
            .stdout(Stdio::null())
            .status()
            .unwrap();
        assert!(status.success());
        let time = began.elapsed() / requests as u32;
        self.collect(requests);
        time
    }
}

/// Stand-ins for finished letters and their journals, which nothing should have to list or read.
fn archive(home: &Path, letters: usize) {
    let done = home
        .join("shared/handoffs/cabal/.done")
        .join(chrono::Utc::now().format("%Y-%m").to_string());
    for _ in 0..letters {
        let id = ulid::Ulid(fastrand::u128(..) >> 2);
        write(&done.join(format!("{id}.old.json")), "");
        write(&home.join(format!("state/runs/{id}.jsonl")), "");
    }
    rustix::fs::sync();
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// The least that a durable delivery needs, as a yardstick for the disk: write, sync, rename, and
/// sync the folder.
fn bare_delivery() -> Duration {
    let folder = TempDir::new().unwrap();
    let count = 300;
    let began = Instant::now();
    for n in 0..count {
        let mut file = File::create(folder.path().join("draft")).unwrap();
        file.write_all(&[b'x'; 600]).unwrap();
        file.sync_all().unwrap();
        fs::rename(
            folder.path().join("draft"),
            folder.path().join(n.to_string()),
        )
        .unwrap();
        File::open(&folder).unwrap().sync_all().unwrap();
    }
    began.elapsed() / count
}

fn resident_mib(process: &Path) -> f64 {
    let status = fs::read_to_string(process.join("status")).unwrap();
    let (_, rest) = status.split_once("VmRSS:").unwrap();
    let kib: f64 = rest.split_whitespace().next().unwrap().parse().unwrap();
    kib / 1024.0
}

/// User and system time, which Linux gives in hundredths of a second.
fn cpu_seconds(process: &Path) -> f64 {
    let stat = fs::read_to_string(process.join("stat")).unwrap();
    stat.split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

fn median<T: Copy + PartialOrd>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<_> = values.collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values[values.len() / 2]
}
