//! A scratch home with small agents, and the binary run on it with an empty environment.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Call, Meeting, Model, Reply, Text, say, steps, tool};

pub const AGENTS: [&str; 4] = ["cabal", "daedalus", "precog", "tacitus"];
pub const APIS: [&str; 3] = ["anthropic", "openai", "responses"];
pub const KEY: &str = "dummy-key-for-tests";
pub const NOT_RUN: &str = "Not run, since an earlier call";
pub const UNLIMITED: &str = "[budget]\nday = 'unlimited'\nagent_day = 'unlimited'";

pub struct Home {
    pub root: PathBuf,
    pub model: Model,
    /// The folder above the home. The binary gets it as `$HOME`.
    pub outside: TempDir,
    /// More environment variables for the binary.
    pub env: Vec<(String, String)>,
    api: &'static str,
}

/// The exit code and the output of a process that has ended.
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// A process that is killed when dropped, so that a failing test leaves none behind.
pub struct Running(pub Child);

/// The binary, with an empty environment and `folder` as its `$HOME` and working folder.
pub fn orchestrator(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_orchestrator"));
    command
        .env_clear()
        .env("HOME", folder)
        .env("TMPDIR", folder)
        .env("TZ", "UTC")
        .current_dir(folder)
        .stdin(Stdio::null());
    command
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Home {
    pub fn new(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::speaking("anthropic", script)
    }

    /// A home whose model speaks this wire format, which is one of [`APIS`].
    pub fn speaking(
        api: &'static str,
        script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let outside = TempDir::new().unwrap();
        let home = Self {
            root: outside.path().canonicalize().unwrap().join("home"),
            model: Model::start(script),
            outside,
            env: Vec::new(),
            api,
        };
        for agent in AGENTS {
            home.write(
                &format!("agents/{agent}/SOUL.md"),
                format!("SOUL-OF-{agent}\n"),
            );
            home.write(
                &format!("agents/{agent}/MEMORY.md"),
                format!("MEMORY-OF-{agent}\n"),
            );
        }
        home.write("shared/global/VOICE.md", "THE-VOICE\n");
        home.write(
            "personas/writing/editor.md",
            "# Editor\n\nEdits a draft.\n\nPERSONA-editor\n",
        );
        home.write(
            "personas/writing/formatter.md",
            "---\ndescription: Formats a post\nmodel: haiku\n---\nPERSONA-formatter\n",
        );
        home.set("");
        home
    }

    /// Writes the settings: these lines, over three tiers of the scripted model whose every call
    /// reserves $0.10.
    pub fn set(&self, lines: &str) -> &Self {
        let url = self.model.base_url(self.api);
        let provider = json!({"api": self.api, "base_url": url, "key_env": "MODEL_KEY"});
        let mut settings = json!({"providers": {"local": provider}});
        for (tier, model) in [
            ("judgment", "local/big"),
            ("writing", "local/mid"),
            ("light", "local/small"),
        ] {
            settings["tiers"][tier] = json!({"model": model, "max_tokens": 10_000});
            settings["prices"][model] = json!({"input": 0, "output": 10});
        }
        overlay(&mut settings, toml::from_str(lines).unwrap());
        self.write("orchestrator.toml", toml::to_string(&settings).unwrap());
        self
    }

    /// The starter team as `init` writes it, on the scripted model.
    pub fn starter(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let home = Self::emptied(script);
        home.run(&["init", "--base-url", &home.model.url], 0);
        home
    }

    /// The starter team as `init` of 0.1.0 wrote it, on the scripted model.
    pub fn first_starter(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let home = Self::emptied(script);
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/starters/0.1.0.tar.gz");
        run(Command::new("tar")
            .args(["-xzf", archive, "-C"])
            .arg(&home.root))
        .exits(0);
        let settings = home.read("orchestrator.toml");
        home.write(
            "orchestrator.toml",
            settings.replace("https://api.anthropic.com", &home.model.url),
        );
        home
    }

    fn emptied(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let mut home = Self::new(script);
        fs::remove_dir_all(&home.root).unwrap();
        fs::create_dir(&home.root).unwrap();
        home.env.push(("ANTHROPIC_API_KEY".into(), KEY.into()));
        home
    }

    /// A home with a tick in cabal's first model call. That call gives a `notify` once the test has
    /// come to the meeting, and later ones follow the script.
    pub fn about_to_notify(script: fn(&Call) -> Reply) -> (Self, Running, Meeting) {
        let release = Meeting::of(2);
        let held = release.clone();
        let home = Self::new(move |call| match call.step {
            0 => tool("notify", json!({"text": held.arrive().to_string()})),
            _ => script(call),
        });
        home.ask("cabal", "x");
        let tick = home.start_tick();
        super::until("the call", || home.model.count() == 1);
        (home, tick, release)
    }

    /// Lets the binary find the programs that the tests can.
    pub fn with_path(mut self) -> Self {
        self.env
            .push(("PATH".into(), std::env::var("PATH").unwrap()));
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// The texts of the Markdown files in a folder, in the order of their names.
    pub fn texts(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> = entries
            .filter(|path| path.extension().is_some_and(|end| end == "md"))
            .collect();
        paths.sort();
        paths
            .iter()
            .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
            .collect()
    }

    /// All of an agent's daily notes.
    pub fn notes(&self, agent: &str) -> String {
        self.texts(&format!("agents/{agent}/memory")).concat()
    }

    pub fn inbox(&self, name: &str) -> PathBuf {
        self.root.join("shared/handoffs").join(name)
    }

    /// Drops a file into an inbox, as if it was last written `age` seconds ago.
    pub fn drop_file(
        &self,
        inbox: &str,
        name: &str,
        content: impl AsRef<[u8]>,
        age: u64,
    ) -> PathBuf {
        let draft = self.write(&format!("shared/handoffs/{inbox}/.draft"), content);
        File::open(&draft)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
        fs::rename(&draft, draft.with_file_name(name)).unwrap();
        draft.with_file_name(name)
    }

    /// Drops a letter into an inbox, under the first name that is free.
    pub fn drop(&self, inbox: &str, letter: Value) {
        let name = (0..)
            .map(|n| format!("request-{n:03}.json"))
            .find(|name| !self.inbox(inbox).join(name).exists());
        self.drop_file(inbox, &name.unwrap(), letter.to_string(), 0);
    }

    pub fn ask(&self, agent: &str, task: &str) {
        self.drop(agent, json!({"task": task}));
    }

    /// What plain `ls` shows in a folder under `shared/handoffs`.
    pub fn ls(&self, folder: &str) -> Vec<PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(self.inbox(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect();
        paths.retain(|path| {
            !path
                .file_name()
                .unwrap()
                .as_encoded_bytes()
                .starts_with(b".")
        });
        paths.sort();
        paths
    }

    /// The letters of one kind in an inbox. One that is archived while they are read is left out.
    pub fn letters(&self, inbox: &str, kind: &str) -> Vec<Value> {
        let mut letters = Vec::new();
        for path in self.ls(inbox) {
            let bytes = match fs::read(&path) {
                Ok(bytes) => bytes,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => panic!("can't read {}: {error}", path.display()),
            };
            let letter: Value = serde_json::from_slice(&bytes).unwrap();
            if letter["kind"] == kind {
                letters.push(letter);
            }
        }
        letters
    }

    pub fn results(&self) -> Vec<Value> {
        self.letters("user", "result")
    }

    /// The owner's one result.
    #[track_caller]
    pub fn result(&self) -> Value {
        let mut results = self.results();
        assert_eq!(results.len(), 1, "{results:#?}");
        results.remove(0)
    }

    /// The body of the owner's one result, which must have this status.
    #[track_caller]
    pub fn body(&self, status: &str) -> String {
        let result = self.result();
        assert_eq!(result["status"], status, "{result:#}");
        result.text("body").to_owned()
    }

    pub fn notices(&self) -> Vec<String> {
        self.letters("user", "notice")
            .iter()
            .map(|notice| notice.text("body").to_owned())
            .collect()
    }

    /// The owner's one notice.
    #[track_caller]
    pub fn notice(&self) -> String {
        let mut notices = self.notices();
        assert_eq!(notices.len(), 1, "{notices:#?}");
        notices.remove(0)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = orchestrator(self.outside.path());
        command
            .env("MODEL_KEY", KEY)
            .envs(self.env.iter().cloned())
            .arg("--home")
            .arg(&self.root)
            .args(args);
        command
    }

    /// Runs the binary on this home, and checks its exit code.
    #[track_caller]
    pub fn run(&self, args: &[&str], code: i32) -> Ran {
        run(&mut self.command(args)).exits(code)
    }

    #[track_caller]
    pub fn tick(&self, code: i32) -> String {
        self.run(&["tick", "--all"], code).out
    }

    #[track_caller]
    pub fn tick_at(&self, time: &str, code: i32) -> String {
        self.run(&["--now", time, "tick", "--all"], code).out
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        run(self.command(args).arg("--json")).json()
    }

    /// Has an agent make these calls in one step, and returns their outcomes. A call that is not run
    /// because one before it has failed is made again, so that every one is tried.
    #[track_caller]
    pub fn answers(&self, agent: &str, calls: &[(&str, Value)]) -> Vec<String> {
        self.begin(agent, calls);
        let mut outcomes = self.model.last().results;
        let left: Vec<_> = (0..outcomes.len())
            .filter(|place| outcomes[*place].starts_with(NOT_RUN))
            .collect();
        if !left.is_empty() {
            let again: Vec<_> = left.iter().map(|place| calls[*place].clone()).collect();
            for (place, outcome) in left.into_iter().zip(self.answers(agent, &again)) {
                outcomes[place] = outcome;
            }
        }
        outcomes
    }

    /// Has an agent make these calls in one step and then say "done", as far as one tick gets.
    #[track_caller]
    pub fn begin(&self, agent: &str, calls: &[(&str, Value)]) -> String {
        let first = calls.iter().fold(say(""), |reply, (name, arguments)| {
            reply.and(name, arguments.clone())
        });
        self.model.script(steps([first, say("done")]));
        self.ask(agent, "x");
        self.run(&["tick", agent], 0).out
    }

    /// The one approval that waits.
    #[track_caller]
    pub fn approval(&self) -> Value {
        let all = self.json(&["approvals"]);
        assert_eq!(all.as_array().unwrap().len(), 1, "{all:#}");
        all[0].clone()
    }

    /// What became of each slot of a job, or of an agent's duties: the reason for a skip, or how
    /// the run ended.
    pub fn outcomes(&self, name: &str) -> Vec<String> {
        let history = self.json(&["jobs", "history", name, "--days", "36500"]);
        let mut outcomes = Vec::new();
        for entry in history.as_array().unwrap() {
            let outcome = entry["skip"].as_str().unwrap_or(entry.text("outcome"));
            for _ in 0..entry["slots"].as_u64().unwrap() {
                outcomes.push(outcome.to_owned());
            }
        }
        outcomes
    }

    /// The problems that `status` reports, one to a line.
    pub fn problems(&self) -> String {
        self.problems_shown_by(&["status"])
    }

    /// The same for a home that has ticked at a fixed time, which the real clock will leave behind.
    pub fn problems_at(&self, time: &str) -> String {
        self.problems_shown_by(&["--now", time, "status"])
    }

    fn problems_shown_by(&self, args: &[&str]) -> String {
        self.json(args)["problems"]
            .as_array()
            .unwrap()
            .iter()
            .map(|problem| problem.as_str().unwrap())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Starts `serve`, and waits until it shows in `status`.
    pub fn serve(&self) -> Running {
        let server = self.start(&["serve"]);
        super::until("it serves", || self.json(&["status"])["serving"] == true);
        server
    }

    pub fn start_tick(&self) -> Running {
        self.start(&["tick", "--all"])
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running(
            self.command(args)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

/// Merges `top` into `base`. Objects are merged key by key, and anything else is replaced.
fn overlay(base: &mut Value, top: Value) {
    match top {
        Value::Object(fields) if base.is_object() => {
            for (key, value) in fields {
                overlay(&mut base[key], value);
            }
        }
        other => *base = other,
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}:\n{}{}", self.out, self.err))
    }
}

impl Running {
    /// Waits for the process to end, and returns its exit code.
    pub fn code(&mut self) -> Option<i32> {
        super::until("the process ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
