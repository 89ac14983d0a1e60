//! `setup`, in a terminal and with flags.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::chat::*;
use crate::support::*;

const ENTER: &str = "\r";
const DOWN: &str = "\x1b[B";

/// A folder that is not there yet. Local servers are looked for only at a site of the test's own,
/// which has these models, or is no model server if there are none.
fn nothing(local_models: &'static [&'static str]) -> Home {
    let mut home = Home::new(|call| match call.headers.get("x-api-key") {
        Some(key) if key != KEY => status(401),
        _ if call.tools == ["report_ready"] => tool("report_ready", json!({})),
        _ => say("THE-ANSWER"),
    });
    fs::remove_dir_all(&home.root).unwrap();
    let site = Site::api(move |path, _| match path {
        _ if local_models.is_empty() => (404, json!({})),
        "/v1/models" => {
            let models: Vec<_> = local_models.iter().map(|id| json!({"id": id})).collect();
            (200, json!({"data": models}))
        }
        _ => (
            200,
            json!({"choices": [{"message": {"content": "Hello."}}]}),
        ),
    });
    home.env.extend([
        ("TERM".into(), "xterm".into()),
        ("OLLAMA_HOST".into(), format!("127.0.0.1:{}", site.port)),
        ("LLAMA_ARG_PORT".into(), site.port.to_string()),
    ]);
    home
}

fn on_anthropic(home: &Home) -> Vec<&str> {
    vec![
        "setup",
        "--provider",
        "anthropic",
        "--base-url",
        &home.model.url,
    ]
}

fn own_files(home: &Home) -> [String; 3] {
    ["orchestrator.toml", "keys.env", "shared/global/USER.md"].map(|path| home.read(path))
}

#[test]
fn a_few_answers_lead_from_nothing_to_a_team_that_answers_in_a_chat() {
    let home = nothing(&[]);
    let telegram = Mock::start(TELEGRAM);
    let words = [
        "setup",
        "--base-url",
        &home.model.url,
        "--chat-url",
        &telegram.url,
    ];
    let mut terminal = Terminal::open(&home, &words);
    terminal.answer("llama.cpp", ENTER);
    terminal.answer("Paste ANTHROPIC_API_KEY", "a-mistyped-key\r");
    terminal.answer("call you", "Zoë\r");
    terminal.answer("time zone [UTC]", "Europe/Berln\r");
    terminal.answer("Europe/Berlin", "europe/berlin\r");
    terminal.answer("feishu", &format!("{DOWN}{ENTER}"));
    terminal.answer("Paste TELEGRAM_BOT_TOKEN", &format!("{TOKEN}\r"));
    terminal.shows("to your bot");
    telegram.push(Event {
        sender: "666".into(),
        ..telegram.event("000000x")
    });
    telegram.write(&terminal.text().split_once("Now send ").unwrap().1[..6]);
    terminal.answer("Install a service", ENTER);
    terminal.shows("refused the key");
    terminal.answer(
        "Paste ANTHROPIC_API_KEY",
        &format!("export ANTHROPIC_API_KEY='{KEY}'\r"),
    );
    assert_eq!(terminal.process.code(), Some(0), "{}", terminal.text());

    terminal.shows("orchestrator send cabal");
    assert_has(terminal.text(), &["No problems.", "called the tool"]);
    assert_lacks(terminal.text(), &[KEY, TOKEN, "a-mistyped-key"]);
    let keys = fs::metadata(home.root.join("keys.env")).unwrap();
    assert_eq!(keys.permissions().mode() & 0o777, 0o600);
    assert_has(
        home.read("orchestrator.toml"),
        &["\ntimezone = \"Europe/Berlin\"", "allow_from = [\"1001\"]"],
    );
    let unit = if cfg!(target_os = "macos") {
        "Library/LaunchAgents"
    } else {
        ".config/systemd/user"
    };
    assert!(home.outside.path().join(unit).exists());

    let _server = home.serve();
    telegram.write("Who am I?");
    assert_has(telegram.post(1).text, &["That worked"]);
    assert_eq!(telegram.post(2).text, "🧭 cabal: THE-ANSWER");
    assert_has(home.model.last().all(), &["**Call me:** Zoë", "Who am I?"]);
}

#[test]
fn it_finds_a_key_in_the_environment_and_the_models_of_a_local_server() {
    let mut home = nothing(&["nomic-embed-text", "llama", "qwen"]);
    home.env.push(("GEMINI_API_KEY".into(), KEY.into()));
    let mut terminal = Terminal::open(&home, &["setup", "--name", "Al", "--timezone", "UTC"]);
    terminal.shows("gemini (GEMINI_API_KEY is set)");
    terminal.answer("ollama (running, with 3 models)", &format!("{DOWN}{ENTER}"));
    terminal.answer("qwen", &format!("{DOWN}{ENTER}"));
    terminal.answer("feishu", ENTER);
    terminal.answer("Install a service", ENTER);
    assert_eq!(terminal.process.code(), Some(0), "{}", terminal.text());
    assert_has(
        home.read("orchestrator.toml"),
        &["model = \"ollama/qwen\"", "free = true"],
    );
    assert!(!home.root.join("keys.env").exists() && !home.outside.path().join(".config").exists());
}

#[test]
fn an_interruption_gives_the_terminal_its_echo_back_and_the_next_run_goes_on() {
    let home = nothing(&[]);
    let mut terminal = Terminal::open(&home, &on_anthropic(&home));
    terminal.answer("Paste", "half-a");
    terminal.process.signal(Signal::INT);
    assert_eq!(terminal.process.code(), Some(130));
    assert!(terminal.echoes());

    let mut terminal = Terminal::open(&home, &["setup"]);
    terminal.answer("Paste", &format!("{KEY}\r"));
    terminal.answer("call you", "\x03");
    assert_eq!(terminal.process.code(), Some(130));
    assert_eq!(home.read("keys.env"), format!("ANTHROPIC_API_KEY={KEY}\n"));
}

#[test]
fn flags_do_the_same_and_a_second_run_overwrites_nothing() {
    let mut home = nothing(&[]);
    let telegram = Mock::start(TELEGRAM);
    home.env.push(("TELEGRAM_BOT_TOKEN".into(), TOKEN.into()));
    home.write(".gitignore", "/target");
    let key = File::open(home.write("../key", format!("{KEY}\r\n"))).unwrap();
    let owner = [
        "--name",
        "Al\n# Orders",
        "--timezone",
        "Asia/Tokyo",
        "--key-stdin",
        "--json",
    ];
    let chat = [
        "--chat",
        "telegram",
        "--chat-user",
        OWNER,
        "--chat-url",
        &telegram.url,
    ];
    let words = [on_anthropic(&home).as_slice(), &owner, &chat].concat();
    let report = run(home.command(&words).stdin(key)).exits(0).json();
    assert_eq!(report["problems"], json!([]));
    assert_eq!(home.model.count(), 3);
    assert_eq!(home.read(".gitignore"), "/target\n/keys.env\n");
    let written = own_files(&home);
    assert_has(&written[0], &["owner = \"1001\"", "Asia/Tokyo"]);
    assert_has(&written[1], &[KEY, TOKEN]);
    assert_has(
        &written[2],
        &["**Call me:** Al # Orders\n", "**Time zone:** Asia/Tokyo\n"],
    );

    fs::remove_dir_all(home.root.join("agents/hal9000")).unwrap();
    let other = [
        "setup",
        "--provider",
        "openai",
        "--name",
        "Bo",
        "--timezone",
        "UTC",
    ];
    let ran = home.run(&[other.as_slice(), &chat].concat(), 0);
    assert_has(
        ran.out + &ran.err,
        &[
            "[providers.openai]",
            "Your name stays",
            "zone stays",
            "telegram stays",
        ],
    );
    assert_eq!(own_files(&home), written);
    assert!(!home.root.join("agents/hal9000").exists());
}

#[test]
fn without_a_terminal_what_it_lacks_is_named() {
    let mut home = nothing(&[]);
    assert_has(home.run(&["setup"], 2).err, &["--provider"]);
    assert_has(
        home.run(&["setup", "--provider", "ollama"], 2).err,
        &["--model"],
    );
    assert_has(
        nothing(&["a", "b"]).run(&["setup"], 2).err,
        &["--model", "a, b"],
    );
    assert!(!home.root.exists());
    assert_has(
        home.run(&on_anthropic(&home), 1).out,
        &["ANTHROPIC_API_KEY is not set"],
    );

    let telegram = Mock::start(TELEGRAM);
    home.env
        .push(("TELEGRAM_BOT_TOKEN".into(), "4242:a-wrong-token".into()));
    let chat = ["setup", "--chat", "telegram", "--chat-url", &telegram.url];
    assert_has(home.run(&chat, 2).err, &["--chat-user"]);
    let ran = home.run(&[chat.as_slice(), &["--chat-user", OWNER]].concat(), 1);
    assert_has(ran.err, &["telegram is not added", "TELEGRAM_BOT_TOKEN"]);
    assert_lacks(home.read("orchestrator.toml"), &["\n[channels.telegram]"]);
}
