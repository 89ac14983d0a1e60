//! Secrets reach no model, file or log, and no text drives the owner's terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::*;

const SECRET: &str = "plain/looking\"value";
const SAVED: &str = "saved-in-the-file";

/// The text of a file, or of all the files below a folder.
fn all_text(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| all_text(&entry.unwrap().path()))
            .collect(),
        Err(_) => fs::read_to_string(path).unwrap_or_default(),
    }
}

#[test]
fn a_secret_is_masked_by_whatever_way_it_comes_in() {
    check_masking(false);
}

#[test]
#[ignore = "needs bwrap; .ci/install installs it"]
fn a_secret_that_a_command_prints_is_masked() {
    require_program("bwrap");
    check_masking(true);
}

fn check_masking(runs_a_command: bool) {
    let mut home = Home::new(|_| say("done"));
    home.env.push(("HA_TOKEN".into(), SECRET.into()));
    home.set("agents.precog = { env = ['HA_TOKEN'], read = ['~/notes'] }");
    let keys = home.write("keys.env", format!("UNUSED={SAVED}"));
    fs::set_permissions(&keys, fs::Permissions::from_mode(0o600)).unwrap();
    let user = home.write("shared/global/USER.md", format!("My key is {KEY}"));
    // A secret is masked across the end of a page of `read`, and as JSON or a URL would encode it.
    home.write(
        "../notes/a.md",
        format!(
            "{}{SAVED} {} plain%2flooking%22value plain/looking%22value \
             plain\\/looking\\u0022value",
            "x".repeat(7_990),
            json!(SECRET)
        ),
    );
    home.model.script(move |call| match call.step {
        0 if call.who() == "precog" => {
            let for_editor = json!({
                "name": "editor",
                "task": "x",
                "files": ["~/notes/a.md"],
                "save_to": "work/out.md",
            });
            let reply = tool("read", json!({"path": "~/notes/a.md", "limit": 1}))
                .and("persona", for_editor);
            if runs_a_command {
                let command = "echo ${#HA_TOKEN}; env; seq 20000; env";
                reply.and("exec", json!({"command": command}))
            } else {
                reply
            }
        }
        _ => say(format!("a proxy added {KEY}")),
    });
    let ran = home.run(
        &[
            "-vv",
            "send",
            "precog",
            &format!("The token is {SECRET}"),
            "--wait",
        ],
        0,
    );
    fs::remove_file(keys).unwrap();
    fs::remove_file(user).unwrap();

    let sent: String = home
        .model
        .calls()
        .iter()
        .map(|call| call.body.to_string())
        .collect();
    assert_has(
        &sent,
        &["[secret HA_TOKEN]", "[secret UNUSED]", "[secret MODEL_KEY]"],
    );
    assert_lacks(
        sent + &ran.out + &ran.err + &all_text(&home.root),
        &["looking", "saved-in", KEY],
    );
    assert!(
        !runs_a_command || home.model.last().results[2].starts_with("19\n"),
        "the command itself gets the value"
    );
}

#[test]
fn a_key_reaches_a_command_as_it_was_written_in_the_keys_file() {
    let cases = [
        // Quotes and comments work as in a shell, and nothing is expanded.
        (r#"PASS="ab #cd""#, "ab #cd"),
        ("SINGLE='ab #cd' # the NAS's", "ab #cd"),
        (r#"ESCAPED="a\"b\\c\d""#, r#"a"b\c\d"#),
        (r"JOINED='it'\''s'", "it's"),
        (r#"INNER="ends in '""#, "ends in '"),
        (r#"DOLLAR="$HOME `id`""#, "$HOME `id`"),
        ("export SPACED = \"a #b\"\t# work", "a #b"),
        ("COMMENT=abc # work", "abc"),
        ("TABBED=abc\t# work", "abc"),
        // A value that is not in quotes is taken literally.
        ("WORDS = two  words", "two  words"),
        (r"BACKSLASH=a\b\\c\", r"a\b\\c\"),
        ("APOSTROPHE=it's", "it's"),
        (r#"PAIR=a"b"c"#, r#"a"b"c"#),
        ("HASH=#a#b", "#a#b"),
        ("PADDED=YQ==", "YQ=="),
        // A quote that has no partner is dropped from either end, and kept inside.
        ("UNCLOSED=\"abc", "abc"),
        ("UNOPENED=abc'", "abc"),
        ("ODD='it's'", "it's"),
    ];
    let lines = cases.map(|(line, _)| line);
    let names = lines.map(|line| {
        line.trim_start_matches("export ")
            .split([' ', '='])
            .next()
            .unwrap()
    });
    let home = Home::new(|_| say("done"));
    home.set(&format!("sandbox = 'none'\nagents.cabal.env = {names:?}"));
    let keys = home.write("keys.env", lines.join("\r\n"));
    fs::set_permissions(&keys, fs::Permissions::from_mode(0o600)).unwrap();

    // The values go to a file, because they would be masked in the command's output.
    let command = format!("printenv {} > work/values", names.join(" "));
    home.begin("cabal", &[exec(command)]);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    let values = home.read("agents/cabal/work/values");
    assert_eq!(
        values.lines().collect::<Vec<_>>(),
        cases.map(|(_, value)| value)
    );
}

#[test]
fn a_secret_in_a_dropped_letter_goes_no_further_than_that_file() {
    let home = Home::new(|call| say(call.user.clone()));
    for _ in 0..2 {
        home.drop("cabal", json!({"id": 1, "task": format!("Use {KEY}")}));
        assert_lacks(
            home.tick(0) + &all_text(&home.root.join("state")) + &home.body("ok"),
            &[KEY],
        );
    }
}

#[test]
fn text_from_a_model_cannot_drive_the_terminal_or_disguise_a_command() {
    const LIVE: &str = "a\u{1b}[2K\rb\u{9b}1m\u{202e}c\u{7}";
    let home = Home::new(|_| say("done"));
    let mut shown = home
        .set("agents.cabal.tools.exec = 'ask'")
        .begin("cabal", &[("notify", json!({"text": LIVE})), exec(LIVE)]);
    let approval = home.approval();
    assert!(
        approval.text("summary").ends_with(LIVE),
        "JSON keeps it exactly"
    );
    for command in [
        &["approvals"][..],
        &["inbox"],
        &["status"],
        &["trace", approval.text("thread")],
    ] {
        shown += &home.run(command, 0).out;
        shown += &home.run(&[command, &["--json"]].concat(), 0).out;
    }
    assert_lacks(
        shown + &all_text(&home.inbox("user")),
        &["\u{1b}", "\r", "\u{9b}", "\u{202e}", "\u{7}"],
    );
}

#[test]
fn masking_corrupts_no_file() {
    let mut home = Home::new(|_| say("done"));
    home.env.push(("LEVEL".into(), "info".into()));
    home.set("defaults.env = ['LEVEL']")
        .write("agents/cabal/work/config", format!("key={KEY}\nport=1"));
    let outcomes = home.answers(
        "cabal",
        &[
            (
                "edit",
                json!({"path": "work/config", "old_text": "port=1", "new_text": "port=2"}),
            ),
            (
                "write",
                json!({"path": "work/config", "content": "key=[secret MODEL_KEY]\nport=3"}),
            ),
            (
                "write",
                json!({"path": "work/information.md", "content": "information"}),
            ),
        ],
    );
    assert_has(&outcomes[1], &["Use `edit`"]);
    assert_eq!(
        [
            home.read("agents/cabal/work/config"),
            home.read("agents/cabal/work/information.md")
        ],
        [format!("key={KEY}\nport=2"), "information".into()]
    );
}
