//! A `keys.env` with a fault in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const TOKEN: &str = "dummy-house-token-1234";

fn save_keys(home: &Home, content: impl AsRef<[u8]>, mode: u32) {
    let keys = home.write("keys.env", content);
    fs::set_permissions(keys, fs::Permissions::from_mode(mode)).unwrap();
}

/// What a model is shown of a file that holds this text.
fn as_read(home: &Home, text: &str) -> String {
    home.write("agents/cabal/work/script", text);
    home.answers("cabal", &[("read", json!({"path": "work/script"}))])
        .remove(0)
}

#[test]
fn whatever_can_be_read_is_masked_and_the_fault_is_a_problem() {
    let line = format!("HA_TOKEN={TOKEN}\n");
    let unmarked_utf16 = utf16(&line)[2..].to_vec();
    for (content, mode, fault) in [
        (line.clone().into_bytes(), 0o644, "chmod 600 keys.env"),
        (
            format!("remember tomorrow\n{line}").into(),
            0o600,
            "line 1 as NAME=value",
        ),
        (
            format!("\nHA_TOKEN: {TOKEN}").into(),
            0o600,
            "line 2 as NAME=value",
        ),
        (TOKEN.into(), 0o640, "line 1 as NAME=value"),
        (
            [b"# caf\xe9\n", line.as_bytes()].concat(),
            0o600,
            "save it as UTF-8",
        ),
        (unmarked_utf16, 0o600, "save it as UTF-8"),
    ] {
        let home = Home::new(|_| say("done"));
        save_keys(&home, content, mode);
        let shown = as_read(&home, &format!("remember HA_TOKEN tomorrow {TOKEN}"));
        assert!(
            shown.starts_with("remember HA_TOKEN tomorrow [secret "),
            "{shown}"
        );
        assert_has(home.problems(), &["keys.env", fault]);
        assert_lacks(home.run(&["status"], 1).out + &shown, &[TOKEN]);
        save_keys(&home, &line, 0o600);
        assert_eq!(home.problems(), "");
    }
}

#[test]
fn a_short_value_that_is_granted_stays_masked_under_the_wrong_mode() {
    let home = Home::new(|_| say("done"));
    home.set("agents.precog.env = ['DOOR_PIN']");
    save_keys(&home, "DOOR_PIN=4711\n", 0o644);
    assert_eq!(as_read(&home, "pin 4711"), "pin [secret DOOR_PIN]");
}

#[test]
fn a_key_is_masked_in_whatever_form_it_was_saved() {
    for content in [
        format!("A={TOKEN}\nA=its-successor"),
        format!("A=\" {TOKEN} \""),
        format!("A=“{TOKEN}”"),
        format!("A=Bearer {TOKEN}"),
        format!("A={TOKEN};"),
        format!("{TOKEN}=="),
        format!("A=\"-----BEGIN\n{TOKEN}==\n-----END\" # mine"),
        format!("A=\"never closed\nB={TOKEN}\""),
    ] {
        let home = Home::new(|_| say("done"));
        save_keys(&home, &content, 0o600);
        assert!(as_read(&home, TOKEN).starts_with("[secret "), "{content}");
        assert_eq!(home.problems(), "", "{content}");
    }
}

#[test]
fn a_stray_line_stops_no_work_and_a_value_may_take_several_lines() {
    let home = Home::new(|_| say("done"));
    home.set("commands.show = { run = ['sh', '-c', 'printf %s \"$PEM\" > pem'], env = ['PEM'], agents = ['cabal'] }");
    save_keys(
        &home,
        format!("a note\r\nPEM='one\r\n two=\r\n'\r\nMODEL_KEY={KEY}\r\n"),
        0o600,
    );
    home.model
        .script(steps([tool("command_show", json!({})), say("done")]));
    home.ask("cabal", "x");
    run(home.command(&["tick", "--all"]).env_remove("MODEL_KEY"));
    assert_eq!(home.body("ok"), "done");
    assert_eq!(home.read("pem"), "one\n two=");
}
