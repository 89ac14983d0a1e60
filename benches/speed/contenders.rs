//! One turn and one `status`, for us and for each peer. Each gets an empty environment, a scratch
//! home and the mock.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;

use crate::mock::{ANSWER, Mock};
use crate::{Team, median};

pub struct Contender {
    pub name: String,
    home: TempDir,
    program: String,
    turn: &'static [&'static str],
}

pub struct Cost {
    pub time: Duration,
    pub peak_mib: f64,
}

impl Contender {
    pub fn us(name: &str, team: Team) -> Self {
        let program = env!("CARGO_BIN_EXE_orchestrator").into();
        Self {
            name: name.into(),
            home: team.home,
            program,
            turn: &["send", "cabal", "hi", "--wait"],
        }
    }

    /// A peer goes by its program's name. Its settings are the least that point it at the mock and
    /// keep it off the network.
    pub fn peer(program: &str, Mock { url, .. }: &Mock) -> Self {
        let name = Path::new(program).file_stem().unwrap().to_str().unwrap();
        let home = TempDir::new().unwrap();
        let (file, settings, turn): (_, _, &[_]) = match name {
            "zeroclaw" => {
                let agent = json!({
                    "model_provider": "custom.mock",
                    "risk_profile": "default",
                    "runtime_profile": "default",
                });
                let agents: serde_json::Map<_, _> = ["cabal", "b", "c", "d", "e", "f", "g", "h"]
                    .into_iter()
                    .map(|name| (name.into(), agent.clone()))
                    .collect();
                let settings = json!({
                    "schema_version": 3,
                    "agents": agents,
                    "gateway": {"check_updates": false},
                    "providers": {
                        "models": {
                            "custom": {
                                "mock": {
                                    "uri": url,
                                    "api_key": "none",
                                    "model": "big",
                                    "native_tools": true,
                                },
                            },
                        },
                    },
                    "risk_profiles": {"default": {}},
                    "runtime_profiles": {"default": {}},
                });
                (
                    "config.toml",
                    toml::to_string(&settings).unwrap(),
                    &["agent", "-a", "cabal", "-m", "hi"],
                )
            }
            "nanobot" => {
                let settings = json!({
                    "agents": {"defaults": {"provider": "custom", "model": "big"}},
                    "providers": {"custom": {"apiBase": url, "apiKey": "none"}},
                });
                ("config.json", settings.to_string(), &["agent", "-m", "hi"])
            }
            "openclaw" => {
                let provider = json!({
                    "baseUrl": url,
                    "apiKey": "none",
                    "api": "openai-completions",
                    "models": [{"id": "big", "name": "big"}],
                });
                let settings = json!({
                    "update": {"checkOnStart": false},
                    "telemetry": {"enabled": false},
                    "memory": {"search": {"provider": "none"}},
                    "gateway": {
                        "mode": "local",
                        "bind": "loopback",
                        "port": crate::support::free_port(),
                    },
                    "models": {
                        "mode": "replace",
                        "catalogRefresh": {"enabled": false},
                        "providers": {"mock": provider},
                    },
                    "agents": {"defaults": {"model": "mock/big"}},
                });
                (
                    "openclaw.json",
                    settings.to_string(),
                    &["agent", "--local", "--agent", "main", "-m", "hi"],
                )
            }
            _ => panic!("{program} is not zeroclaw, nanobot or openclaw"),
        };
        let folder = home.path().join(format!(".{name}"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join(file), settings).unwrap();
        Self {
            name: name.into(),
            home,
            program: program.into(),
            turn,
        }
    }

    /// Takes the first turn, which sets the home up, and gives the size of the next one's request.
    pub fn warm_up(&self, mock: &Mock) -> usize {
        self.turn();
        // OpenClaw would put its first-run script in every request. The others have no such file.
        let _ = fs::remove_file(self.home.path().join(".openclaw/workspace/BOOTSTRAP.md"));
        mock.take_calls();
        self.turn();
        mock.take_calls()[0].bytes
    }

    pub fn turn(&self) -> Cost {
        let (cost, said) = self.run(self.turn);
        assert!(
            said.contains(ANSWER),
            "{} did not answer: {said}",
            self.name
        );
        cost
    }

    pub fn status(&self) -> Cost {
        self.run(&["status"]).0
    }

    #[expect(
        clippy::zombie_processes,
        reason = "wait4 reaps it, and alone gives its peak memory"
    )]
    fn run(&self, words: &[&str]) -> (Cost, String) {
        let mut command = Command::new(&self.program);
        command
            .args(words)
            .current_dir(&self.home)
            .env_clear()
            .env("HOME", self.home.path());
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .stdin(Stdio::null())
            .stderr(Stdio::null());
        let quiet = [
            "DO_NOT_TRACK",
            "OPENCLAW_NO_AUTO_UPDATE",
            "OPENCLAW_DISABLE_BONJOUR",
            "OPENCLAW_SKIP_CHANNELS",
        ];
        let began = Instant::now();
        let mut said = String::new();
        let mut child = command
            .envs(quiet.map(|name| (name, "1")))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdout
            .take()
            .unwrap()
            .read_to_string(&mut said)
            .unwrap();
        // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::wait4(child.id().cast_signed(), &mut 0, 0, &mut usage);
            usage
        };
        let cost = Cost {
            time: began.elapsed(),
            peak_mib: usage.ru_maxrss as f64 / 1024.0,
        };
        (cost, said)
    }
}

/// Gives each contender's median of 21 runs or, if it is slow, of as few as three. They take turns,
/// because the speed of the machine drifts.
pub fn compare(contenders: &[Contender], run: fn(&Contender) -> Cost) -> Vec<Cost> {
    let mut costs: Vec<Vec<Cost>> = contenders.iter().map(|_| Vec::new()).collect();
    for round in 0..21 {
        for (contender, costs) in contenders.iter().zip(&mut costs) {
            let spent: Duration = costs.iter().map(|cost| cost.time).sum();
            if round < 3 || spent < Duration::from_secs(10) {
                costs.push(run(contender));
            }
        }
    }
    let typical = |costs: &Vec<Cost>| Cost {
        time: median(costs.iter().map(|cost| cost.time)),
        peak_mib: median(costs.iter().map(|cost| cost.peak_mib)),
    };
    costs.iter().map(typical).collect()
}
