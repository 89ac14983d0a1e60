//! What a prompt lists, and finding the rest.

use super::*;

#[test]
fn a_starter_agent_is_told_of_what_its_manual_names_and_what_the_owner_added_and_finds_the_rest() {
    let model = Model::start(steps([
        tool("persona", json!({"name": "story chapter"})).and("skill", json!({"name": "herbal"})),
        say("done"),
    ]));
    let folder = tempfile::tempdir().unwrap();
    let command = |args: &[&str]| {
        let mut command = orchestrator(folder.path());
        run(command.env("ANTHROPIC_API_KEY", KEY).args(args)).exits(0)
    };
    command(&["init", "--base-url", &model.url]);
    std::fs::write(folder.path().join("personas/plumber.md"), "Mends PIPES.").unwrap();
    command(&["send", "tacitus", "hi", "--wait"]);

    let last = model.last();
    assert_has(&last.system, &["- log-reader: ", "Also: plumber."]);
    assert_lacks(
        &last.system,
        &["fiction-writer", "formula-card", "PIPES", "<!--"],
    );
    assert_has(&last.results[0], &["- fiction-writer: Writes a story"]);
    assert_has(&last.results[1], &["- formula-card: "]);
}

#[test]
fn a_manual_that_names_nobody_gets_the_whole_list_and_comments_stay_out() {
    let home = quiet(|_| say("done"));
    let manual = "A <!-- PRIVATE\nnote --> B, `<!-- sample -->` and <!-- UNCLOSED";
    home.write("agents/daedalus/AGENTS.md", manual);
    home.write(
        "agents/precog/AGENTS.md",
        "请用Editor。No linkedin-formatter.",
    );
    home.run(&["send", "daedalus", "x", "--wait"], 0);
    let system = home.model.last().system;
    assert_has(
        &system,
        &[
            "- editor: ",
            "- formatter: ",
            "A  B, `<!-- sample -->`",
            "UNCLOSED",
        ],
    );
    assert_lacks(&system, &["PRIVATE"]);

    home.run(&["send", "precog", "x", "--wait"], 0);
    assert_has(
        home.model.last().system,
        &["- editor: ", "Also: formatter."],
    );
}
