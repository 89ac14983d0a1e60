//! Stories of routines, changes and projects.

use std::os::unix::fs::symlink;

use super::*;

/// Two hours of a job that watches a file, a briefing, a reflection and a marked heartbeat.
pub fn routines(owner: &mut Owner) {
    owner.hire("keeper", "write = 'allow', command_feed = 'allow'");
    owner.set("calendars.personal.agents = ['keeper']");
    owner.set(&format!(
        "calendars.personal.url = '{}/basic.ics'",
        owner.site.url
    ));
    owner.set(
        "jobs = [
            {name = 'scans', agent = 'keeper', every = '1h', task = 'SORT', watch = ['work/scans']},
            {name = 'briefing', agent = 'keeper', every = '1d', skill = 'briefing'},
            {name = 'reflect', agent = 'keeper', every = '1d', builtin = 'reflect'},
        ]",
    );
    owner.write("agents/keeper/HEARTBEAT.md", "- Read the feed\n");
    owner.write("agents/keeper/work/scans", "A SCAN");
    owner.set_for_now("agents.keeper.heartbeat = '1h'");
    owner.script(|call| match (call.user.contains("SORT"), call.step) {
        (true, 0) => say("One scan is blurred. NO_REPLY"),
        (true, _) => say("One scan is blurred."),
        (false, 0) => read_feed(),
        (false, _) => say("The feed has news."),
    });
    owner.tick("keeper");
    for _ in 0..2 {
        owner.minutes += 60;
        owner.tick("keeper");
    }

    owner.replies(&[say("THE-BRIEFING")]);
    owner.run(&["jobs", "run", "briefing"], 0);
    owner.write("agents/keeper/memory/2026-12-24.md", "- A NOTE\n");
    owner.replies(&[write("MEMORY.md", "REFLECTED\n"), say("NO_REPLY")]);
    owner.run(&["jobs", "run", "reflect"], 0);
}

/// One thread's changes have been undone, and the other's can be.
pub fn changes_and_an_undo(owner: &mut Owner) {
    owner.hire("builder", "write = 'allow', exec = 'allow'");
    let work = owner.home.root.join("agents/builder/work");
    owner.write("agents/builder/work/draft.md", "FIRST\n");
    owner.write("agents/builder/work/old/kept.md", "KEPT\n");
    symlink("draft.md", work.join("link")).unwrap();
    let too_large_to_keep = fs::File::create(work.join("film")).unwrap();
    too_large_to_keep.set_len(17 << 20).unwrap();

    let regretted = owner.request("builder", "REGRETTED", &[write("work/draft.md", "WORSE\n")]);
    owner.run(&["undo", &regretted], 0);
    let replies = [
        write("work/draft.md", "SECOND\n")
            .and("write", json!({"path": "work/new.md", "content": "NEW\n"})),
        shell("cd work; rm -r old link film"),
    ];
    owner.request("builder", "REBUILD", &replies);
}

/// The clone is deleted afterwards, since git can't hold a repository within another.
pub fn a_repository(owner: &mut Owner) {
    require_program("git");
    owner.hire("mender", "persona = 'allow', exec = 'allow'");
    let coder = "---\nrunner: tools\n---\nPERSONA-coder\n";
    owner.write("personas/coder.md", coder);
    let rules = owner.write("../tool/AGENTS.md", "HOUSE-RULES\n");
    let first_commit = "git init -qb main; git add -A; \
                        git -c user.name=owner -c user.email=owner@localhost commit -qm First";
    run(Command::new("sh")
        .args(["-ec", first_commit])
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(rules.parent().unwrap()))
    .exits(0);
    owner.script(|call| match (call.who(), call.step) {
        ("mender", 0) => persona("coder", "Mend it"),
        ("coder", 0) => shell("echo mended > bug.txt; git add -A; git commit -qm Mend"),
        _ => say("done"),
    });
    owner.send(&["mender", "MEND", "--repo", "tool"]);
    owner.tick("mender");
    fs::remove_dir_all(owner.home.root.join("agents/mender/work")).unwrap();
}

fn plan(agent: &str, front_matter: &str, items: &str) -> String {
    format!("---\nagent: {agent}\n{front_matter}\n---\nTHE-GOAL\n\n{items}")
}

/// All that can befall a project. Its name ends up with a second plan, which is paused.
pub fn a_project_with_mishaps(owner: &mut Owner) {
    const PLAN: &str = "shared/projects/shed.md";
    owner.hire("carpenter", "ask_owner = 'allow'");
    owner.write(
        PLAN,
        plan("carpenter", "", "- [ ] ROOF (review)\n- [ ] DOOR\n"),
    );
    owner.replies(&[say("BLOCKED: there are no nails")]);
    owner.run(&["tick", "carpenter"], 1);
    owner.replies(&[]);
    let failed = owner.row("projects", "carpenter");
    owner.run(&["retry", failed.text("thread")], 0);
    owner.tick("carpenter");

    // Without its plan, the review is dropped.
    let ticked = owner.home.read(PLAN);
    fs::remove_file(owner.home.root.join(PLAN)).unwrap();
    owner.tick("carpenter");
    owner.write(PLAN, ticked);
    owner.tick("carpenter");
    let review = owner.row("questions", "carpenter");
    owner.run(&["answer", review.text("id"), "Go on"], 0);
    owner.tick("carpenter");

    owner.write(PLAN, plan("carpenter", "", "- [ ] FENCE\n"));
    owner.replies(&[question("Which paint?")]);
    owner.tick("carpenter");
    let asking = owner.row("projects", "carpenter");
    owner.run(&["cancel", asking.text("thread")], 0);
    owner.tick("carpenter");
    owner.run(&["resume", "shed"], 0);
    owner.run(&["pause", "shed"], 0);
}

/// It began as a proposal. Of its three items the first is done, and waits for its review.
pub fn a_project_at_a_review(owner: &mut Owner) {
    owner.hire(
        "author",
        "propose = 'allow', write = 'allow', attach = 'allow'",
    );
    let content = plan("author", "", "- [ ] ONE (review)\n- [ ] TWO\n- [ ] THREE\n");
    let proposal = json!({"summary": "A novel", "project": {"name": "novel", "content": content}});
    owner.request("author", "Plan a novel", &[tool("propose", proposal)]);
    owner.replies(&[
        write("work/one.md", "CHAPTER\n").and("attach", json!({"paths": ["work/one.md"]})),
        say("OUTCOME-OF-ONE"),
    ]);
    owner.approve("author", &[]);
}

/// It has been extended once, and its step waits at the cap again.
pub fn a_project_at_its_cap(owner: &mut Owner) {
    owner.hire("spender", "ls = 'allow'");
    let content = plan("spender", "budget: $0.12", "- [ ] SURVEY\n");
    owner.write("shared/projects/survey.md", content);
    let look = |path| tool("ls", json!({"path": path})).costing_cents(9);
    owner.replies(&[look("."), look("personas")]);
    owner.run(&["tick", "spender"], 1);
    owner.run(&["extend", "survey"], 0);
    owner.run(&["tick", "spender"], 1);
}

/// A run is told to wrap up and fails. Its retry lies in the inbox of the agent, which is paused.
pub fn a_retry_and_a_pause(owner: &mut Owner) {
    owner.hire("rambler", "write = 'allow'");
    owner.set_for_now("limits.steps = 5");
    owner.script(|call| match call.step {
        0..3 => write(&format!("work/part{}", call.step), "x"),
        _ => say("x").stopping("novel"),
    });
    let failed = owner.send(&["rambler", "RAMBLE"]);
    owner.run(&["tick", "rambler"], 1);
    owner.run(&["retry", &failed], 0);
    owner.run(&["pause", "rambler"], 0);
}
