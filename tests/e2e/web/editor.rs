//! Editing the owner's own files.

use std::os::unix::fs::symlink;

use super::submit;
use crate::support::*;

const SOUL: &str = "agents/cabal/SOUL.md";

#[track_caller]
fn seen(served: &Served, path: &str) -> String {
    let page = served.get(&format!("/edit/{path}")).is(200).body;
    page.split("name=\"seen\" value=\"").nth(1).unwrap()[..26].into()
}

fn save(served: &Served, path: &str, seen: &str, text: &str) -> Response {
    submit(
        served,
        &format!("/edit/{path}"),
        &format!("seen={seen}&text={text}"),
    )
}

#[test]
fn a_save_keeps_the_old_text_and_the_files_own_form_and_a_clash_loses_neither_side() {
    let home = Home::new(|_| say("done"));
    home.write(
        SOUL,
        utf16("\r\nSOUL-OF-cabal \u{202b}</textarea>&amp;\r\n"),
    );
    let served = Served::start(&home, "");
    assert_has(
        served.get(&format!("/edit/{SOUL}")).body,
        &[">\n\nSOUL-OF-cabal &#8235;&#60;/textarea>&#38;amp;\n<"],
    );

    let first = seen(&served, SOUL);
    for _ in 0..2 {
        save(&served, SOUL, &first, "SOUL-OF-cabal%0D%0ABe+kind.%0D%0A").is(303);
    }
    assert_eq!(
        std::fs::read(home.root.join(SOUL)).unwrap(),
        utf16("SOUL-OF-cabal\r\nBe kind.\r\n")
    );
    home.run(&["send", "cabal", "x", "--wait"], 0);
    assert_has(home.model.last().system, &["Be kind."]);

    let clash = save(&served, SOUL, &first, "MINE").is(409).body;
    assert_has(&clash, &["-Be kind.", "\nMINE</textarea>"]);
    let versions: Vec<_> = clash.split("?version=").skip(1).collect();
    assert_eq!(versions.len(), 1);
    assert_has(
        served
            .get(&format!("/edit/{SOUL}?version={}", &versions[0][..26]))
            .body,
        &["&#8235;"],
    );
}

#[test]
fn a_new_project_is_saved_only_once_it_can_be_read_and_then_begins() {
    const PLAN: &str = "shared/projects/my-novel.md";
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    assert_eq!(
        served
            .get("/new?kind=project&name=My+Novel.md")
            .header("location"),
        format!("/edit/{PLAN}")
    );
    let nothing = seen(&served, PLAN);
    assert_has(
        save(&served, PLAN, &nothing, "WORDS").is(400).body,
        &["names no agent", "\nWORDS</textarea>"],
    );
    let misspelt = "---%0Aagent:+precgo%0A---%0A-+[+]+ONE%0A";
    assert_has(
        save(&served, PLAN, &nothing, misspelt).is(400).body,
        &["precgo"],
    );
    assert!(!home.root.join(PLAN).exists());
    save(
        &served,
        PLAN,
        &nothing,
        "---%0Aagent:+precog%0A---%0A-+[+]+ONE%0A",
    )
    .is(303);
    until("its step is done", || home.read(PLAN).contains("[x] ONE"));
    served.get("/new?kind=persona&name=../x").is(400);
}

#[test]
fn the_settings_the_keys_and_what_agents_write_stay_out() {
    let home = Home::new(|_| say("done"));
    home.write("agents/cabal/work/a.md", "x");
    let served = Served::start(&home, "");
    symlink(
        home.root.join("orchestrator.toml"),
        home.root.join("personas/link.md"),
    )
    .unwrap();
    let settings = home.read("orchestrator.toml");
    let digest = seen(&served, "personas/new.md");
    for path in [
        "orchestrator.toml",
        "keys.env",
        "state/x.md",
        "personas/link.md",
        "personas/%2e%2e/x.md",
        "personas/x.toml",
        "shared/handoffs/cabal/x.md",
        "shared/skills/x/SKILL.md",
        "agents/cabal/work/a.md",
        "%2Ftmp/x.md",
    ] {
        served.get(&format!("/edit/{path}")).is(400);
        assert_has(
            save(&served, path, &digest, "x").is(400).body,
            &["be edited here"],
        );
    }
    assert_eq!(home.read("orchestrator.toml"), settings);
}
