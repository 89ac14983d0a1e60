//! An agent's own files, which the owner has linked into a vault of notes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::support::*;

/// Puts a link in the place of one of precog's files. `target` is a path from the home.
fn link(home: &Home, name: &str, target: &str) -> PathBuf {
    let link = home.root.join("agents/precog").join(name);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    if link.is_file() {
        fs::remove_file(&link).unwrap();
    }
    symlink(home.root.join(target), &link).unwrap();
    link
}

/// A home in which precog's memory, soul and work lie in a vault, beside the owner's diary.
fn with_vault(settings: &str) -> Home {
    let home = Home::new(|_| say("done"));
    home.set(settings).write("../vault/diary.md", "PRIVATE");
    home.write("../vault/lasting.md", "- OLD\n");
    home.write("../vault/soul.md", "SOUL-OF-precog");
    home.write("../vault/days/2020-01-01.md", "quokka");
    home.write("../vault/desk/draft.md", "DRAFT");
    link(&home, "MEMORY.md", "../vault/lasting.md");
    link(&home, "SOUL.md", "../vault/soul.md");
    link(&home, "memory", "../vault/days");
    link(&home, "work", "../vault/desk");
    home
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": "WRITTEN"}))
}

fn remember(text: &str, lasting: bool) -> (&'static str, Value) {
    ("remember", json!({"text": text, "lasting": lasting}))
}

#[test]
fn a_linked_file_works_as_it_would_in_its_place() {
    // A grant that covers the home doesn't make the owner's links an agent's.
    for settings in ["", "agents.tacitus.write = ['.']"] {
        let home = with_vault(settings);
        let calls = [
            remember("NEW", true),
            remember("TODAY", false),
            write("memory/SYNTHESIS.md"),
            write("work/new.md"),
            read("memory/2020-01-01.md"),
            ("memory_search", json!({"query": "quokka"})),
        ];
        let outcomes = home.answers("precog", &calls);
        assert_eq!(outcomes[4], "quokka");
        assert_has(&outcomes[5], &["2020-01-01.md"]);
        assert_eq!(home.read("../vault/lasting.md"), "- OLD\n- NEW\n");
        assert_has(home.texts("../vault/days").concat(), &["TODAY", "WRITTEN"]);
        assert_eq!(home.read("../vault/desk/new.md"), "WRITTEN");
        assert!(home.root.join("agents/precog/MEMORY.md").is_symlink());
        assert_has(
            home.run(&["memory", "history", "--agent", "precog"], 0).out,
            &["+- NEW"],
        );

        home.begin("precog", &[write("SOUL.md")]);
        assert_eq!(home.read("../vault/soul.md"), "SOUL-OF-precog");
        home.run(&["approve", home.approval().text("id")], 0);
        home.tick(0);
        assert_eq!(home.read("../vault/soul.md"), "WRITTEN");
    }
}

#[test]
fn a_link_opens_no_more_than_its_place_would() {
    let home = with_vault("agents.daedalus.write = ['~/vault']");
    let own = [
        write("memory/2020-01-01.md"),
        read("memory/../diary.md"),
        write("~/vault/diary.md"),
    ];
    let refused = [
        home.answers("precog", &own),
        home.answers(
            "tacitus",
            &[read("agents/precog/MEMORY.md"), read("~/vault/lasting.md")],
        ),
        home.answers(
            "daedalus",
            &[write("~/vault/soul.md"), write("~/vault/lasting.md")],
        ),
    ];
    for outcome in refused.concat() {
        assert_has(outcome, &["Refused"]);
    }
    assert_eq!(
        home.answers("cabal", &[read("agents/precog/MEMORY.md")]),
        ["- OLD\n"]
    );

    let settings = home.read("orchestrator.toml");
    link(&home, "AGENTS.md", "orchestrator.toml");
    assert_has(
        &home.answers("precog", &[write("AGENTS.md")])[0],
        &["Refused", "is a link"],
    );
    assert_eq!(home.read("orchestrator.toml"), settings);
}

#[test]
fn a_link_that_an_agent_could_have_made_opens_nothing() {
    let home = Home::new(|_| say("done"));
    home.write("../vault/diary.md", "PRIVATE");
    link(&home, "work/hop.md", "../vault/diary.md");
    link(&home, "memory/SYNTHESIS.md", "agents/precog/work/hop.md");
    let calls = [
        read("work/hop.md"),
        read("memory/SYNTHESIS.md"),
        write("memory/SYNTHESIS.md"),
    ];
    for outcome in home.answers("precog", &calls) {
        assert_has(
            outcome,
            &["Refused", "a link that an agent could have made"],
        );
    }
    link(&home, "MEMORY.md", "agents/precog/work/hop.md");
    assert_has(
        home.run(&["prompt", "precog"], 1).err,
        &[
            "agents/precog/MEMORY.md",
            "a link that an agent could have made",
        ],
    );
    let found = home.answers("cabal", &[("memory_search", json!({"query": "private"}))]);
    assert_lacks(&found[0], &["PRIVATE"]);
    assert_eq!(home.read("../vault/diary.md"), "PRIVATE");
}

#[test]
fn a_write_does_not_undo_what_the_owner_has_just_added_in_the_vault() {
    let home = with_vault("");
    let lasting = home.root.join("../vault/lasting.md");
    home.model.script(move |call| {
        if call.step > 0 {
            return say("done");
        }
        fs::write(&lasting, "- THE OWNER'S\n").unwrap();
        tool("write", write("MEMORY.md").1)
    });
    home.ask("precog", "x");
    home.tick(0);
    assert_has(&home.model.last().results[0], &["has changed since"]);
    assert_eq!(home.read("../vault/lasting.md"), "- THE OWNER'S\n");
}

#[test]
fn two_agents_can_share_one_memory() {
    let home = Home::new(|_| say("done"));
    link(&home, "MEMORY.md", "agents/tacitus/MEMORY.md");
    home.answers("precog", &[remember("ONE", true)]);
    home.answers("tacitus", &[remember("TWO", true)]);
    assert_eq!(
        home.read("agents/tacitus/MEMORY.md"),
        "MEMORY-OF-tacitus\n- ONE\n- TWO\n"
    );
}

#[test]
fn a_linked_synthesis_keeps_its_link_when_it_is_pruned() {
    let home = Home::new(|_| say("NO_REPLY"));
    home.set("jobs = [{ name = 'j', cron = '0 9 * * *', builtin = 'prune-synthesis' }]");
    home.write("../vault/thoughts.md", "A PATTERN");
    let link = link(&home, "memory/SYNTHESIS.md", "../vault/thoughts.md");
    home.tick_at("2027-01-05T08:00:00Z", 0);
    home.tick_at("2027-01-05T09:01:00Z", 0);
    home.tick_at("2027-01-06T09:01:00Z", 0);
    assert!(link.is_symlink());
    assert_eq!(home.read("../vault/thoughts.md"), "");
    assert_eq!(home.texts("agents/precog/memory/archive"), ["A PATTERN"]);
    assert_eq!(home.model.count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_command_has_the_same_bounds_in_the_vault() {
    require_program("bwrap");
    for sandbox in ["bubblewrap", "landlock"] {
        let settings = format!("sandbox = '{sandbox}'\nagents.daedalus.write = ['~/vault']");
        let home = with_vault(&settings).with_path();
        let vault = home.root.with_file_name("vault").display().to_string();
        let own = [
            exec("cat SOUL.md MEMORY.md > work/copy"),
            exec(format!("cat {vault}/diary.md")),
        ];
        assert_lacks(home.answers("precog", &own).concat(), &["PRIVATE"]);
        assert_eq!(home.read("../vault/desk/copy"), "SOUL-OF-precog- OLD\n");

        let commands = [
            "echo MORE >> diary.md",
            "echo MORE >> soul.md",
            "ln -sf diary.md lasting.md",
            "ln -s ../diary.md days/SYNTHESIS.md",
        ];
        home.answers(
            "daedalus",
            &commands.map(|command| exec(format!("cd {vault} && {command}"))),
        );
        assert_eq!(home.read("../vault/diary.md"), "PRIVATEMORE\n");
        assert_eq!(home.read("../vault/soul.md"), "SOUL-OF-precog");
        assert_eq!(home.read("../vault/lasting.md"), "- OLD\n");
        assert!(!home.root.join("../vault/days/SYNTHESIS.md").is_symlink());
    }
}
