//! Writes the frozen homes of this release, by using the real binary as an owner would.
//!
//! Each story has an agent of its own, and ticks only that one, so what an earlier story has left
//! open stays open. For a new kind of record, add a story and a piece of its text to
//! [`freezing::KINDS`]. A run that stays open must not have been shown a whole path or a mock's
//! address: freezing replaces those, and the model would refuse the run's signed thinking.

mod freezing;
mod machines;
mod talking;
mod trust;
mod work;

use super::*;

/// In minutes after `WRITTEN_AT`.
const FIRST_COMMAND: i64 = -5 * 60;

/// An agent is offered only the tools that its story needs, which keeps the journals small.
const SETTINGS: &str = "timezone = 'UTC'\ndefaults.heartbeat = 'off'\ndefaults.tools.'*' = 'deny'";

#[test]
#[ignore = "it adds to the repository; run it for a release that changes a stored format"]
fn keep_a_home_of_this_release() {
    let release = env!("CARGO_PKG_VERSION");
    assert!(
        !Path::new(HOMES).join(release).exists(),
        "this release has its home already"
    );
    let mut owner = Owner::new();

    // `serve` takes up all work, so its story comes before any is left open.
    talking::a_chat_and_the_page(&mut owner);
    work::routines(&mut owner);
    work::changes_and_an_undo(&mut owner);
    work::a_repository(&mut owner);
    work::a_project_with_mishaps(&mut owner);
    work::a_project_at_a_review(&mut owner);
    work::a_project_at_its_cap(&mut owner);
    trust::permissions(&mut owner);
    trust::access(&mut owner);
    trust::the_outside_mark(&mut owner);
    talking::a_question(&mut owner);
    talking::reminders(&mut owner);
    talking::messages_that_join(&mut owner);
    talking::forwarded_requests_with_files(&mut owner);
    talking::a_steer(&mut owner);
    work::a_retry_and_a_pause(&mut owner);
    machines::a_kill_during_a_marked_command(&mut owner);
    machines::a_kill_under_a_crowded_cap(&mut owner);
    machines::a_kill_during_a_models_trial(&mut owner);
    let hub = machines::another_host(&mut owner);

    freezing::freeze(&owner, &[(&owner.home, ""), (&hub, "-hub")], release);
}

/// The owner of the home that is being written, with a clock that moves on with each command.
struct Owner {
    home: Home,
    site: Site,
    settings: String,
    minutes: i64,
    /// The address of each mock, with what the frozen home has in its place.
    stand_ins: Vec<(String, &'static str)>,
}

impl Owner {
    /// The home is made by `init`, and then loses all of the starter team but one skill.
    fn new() -> Self {
        let home = Home::starter(|_| say("done")).with_path();
        let briefing = "shared/skills/briefing/SKILL.md";
        let text = home.read(briefing);
        remove_team(&home);
        home.write(briefing, text);
        home.write("personas/editor.md", "PERSONA-editor\n");
        let site = calendar_site();
        let mut owner = Self {
            stand_ins: vec![
                (home.model.url.clone(), NOWHERE),
                (site.url.clone(), NO_SITE),
            ],
            home,
            site,
            settings: String::new(),
            minutes: FIRST_COMMAND,
        };
        owner.set(SETTINGS);
        let readers = ["keeper", "scout", "killed"];
        for agent in readers {
            add_agent(&owner.home, agent);
        }
        owner.set("commands.feed.run = ['/bin/echo', 'OUTSIDE-TEXT']");
        owner.set("commands.feed.outside = true");
        owner.set(&format!("commands.feed.agents = {readers:?}"));
        owner
    }

    /// Adds to the settings for good. The lines must open no table.
    fn set(&mut self, lines: &str) {
        self.settings += &format!("{lines}\n");
        self.home.set(&self.settings);
    }

    /// Adds to the settings until they are next changed.
    fn set_for_now(&self, lines: &str) {
        self.home.set(&format!("{}{lines}", self.settings));
    }

    /// Adds an agent, with these levels for its tools.
    fn hire(&mut self, agent: &str, tools: &str) {
        add_agent(&self.home, agent);
        self.set(&format!("agents.{agent}.tools = {{{tools}}}"));
    }

    /// The time for the next command.
    fn next_time(&mut self) -> String {
        self.minutes += 1;
        assert!(self.minutes < 0, "the stories must begin earlier");
        after(WRITTEN_AT, self.minutes)
    }

    #[track_caller]
    fn run(&mut self, words: &[&str], code: i32) -> Ran {
        let now = self.next_time();
        self.home.run(&[&["--now", &now], words].concat(), code)
    }

    fn start(&mut self, words: &[&str]) -> Running {
        let now = self.next_time();
        self.home.start(&[&["--now", &now], words].concat())
    }

    #[track_caller]
    fn tick(&mut self, agent: &str) {
        self.run(&["tick", agent], 0);
    }

    /// `words` follow `send`. Returns the request's id.
    #[track_caller]
    fn send(&mut self, words: &[&str]) -> String {
        let sent = self.run(&[&["send"], words].concat(), 0);
        sent.out.trim().to_owned()
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.home.write(path, content)
    }

    fn script(&self, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) {
        self.home.model.script(script);
    }

    /// Has the model give these replies in turn within each run, and then say "done".
    fn replies(&self, replies: &[Reply]) {
        let replies = replies.to_vec();
        self.script(move |call| {
            let reply = replies.get(call.step).cloned();
            reply.unwrap_or_else(|| say("done"))
        });
    }

    /// Has an agent give these replies to a request, as far as one tick gets. Returns the thread.
    #[track_caller]
    fn request(&mut self, agent: &str, text: &str, replies: &[Reply]) -> String {
        self.replies(replies);
        let thread = self.send(&[agent, text]);
        self.tick(agent);
        thread
    }

    /// The row for an agent in a list such as `approvals`.
    #[track_caller]
    fn row(&self, list: &str, agent: &str) -> Value {
        let rows = later(&self.home, self.minutes, &[list]).json();
        entry(&rows, "agent", agent)
    }

    /// Approves what an agent has asked, and lets it go on. Returns the approval's id.
    #[track_caller]
    fn approve(&mut self, agent: &str, flags: &[&str]) -> String {
        let id = self.row("approvals", agent).text("id").to_owned();
        self.run(&[&["approve", &id], flags].concat(), 0);
        self.tick(agent);
        id
    }

    /// Waits until a file in this folder has these words.
    #[track_caller]
    fn wait_for(&self, folder: &str, words: &str) {
        until(words, || {
            let files = fs::read_dir(self.home.root.join(folder)).unwrap();
            files
                .filter_map(|file| fs::read_to_string(file.ok()?.path()).ok())
                .any(|text| text.contains(words))
        });
    }
}

fn add_agent(home: &Home, name: &str) {
    home.write(
        &format!("agents/{name}/SOUL.md"),
        format!("SOUL-OF-{name}\n"),
    );
}

fn remove_team(home: &Home) {
    for folder in ["agents", "personas", "shared"] {
        fs::remove_dir_all(home.root.join(folder)).unwrap();
    }
}

fn write(path: &str, content: &str) -> Reply {
    tool("write", json!({"path": path, "content": content}))
}

fn shell(command: &str) -> Reply {
    tool("exec", json!({"command": command}))
}

fn question(text: &str) -> Reply {
    let arguments = json!({"question": text, "options": ["restic", "kopia"], "default": "restic"});
    tool("ask_owner", arguments)
}

/// The tool of the command `feed`, whose output is outside text.
fn read_feed() -> Reply {
    tool("command_feed", json!({}))
}
