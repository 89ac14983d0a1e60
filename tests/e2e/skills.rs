//! Skills' files: loading, listing, installing and testing them.

use std::process::Command;

use crate::support::*;

fn listed(home: &Home, name: &str) -> Value {
    home.json(&["skills"])
        .as_array()
        .unwrap()
        .iter()
        .find(|skill| skill["name"] == name)
        .unwrap_or_else(|| panic!("no {name}"))
        .clone()
}

fn load(name: &str) -> (&'static str, Value) {
    ("skill", json!({"name": name}))
}

#[test]
fn the_prompt_has_the_description_and_use_loads_the_body() {
    let home = Home::new(|_| say("done"));
    home.write(
        "shared/skills/deep/er/tea/skill.MD",
        "\u{feff}---\r\nName: Make Tea\r\ndescription: Use when: thirsty\r\n---\r\nRun \
         {baseDir}/brew\r\n",
    );
    home.write(
        "agents/precog/skills/mine/SKILL.md",
        "---\nname: make-tea\n---\nMY WAY",
    );
    home.write(
        "shared/skills/secret/SKILL.md",
        "---\ndisable-model-invocation: true\n---\nHIDDEN",
    );
    let answers = home.answers("cabal", &[load("make tea"), load("tea"), load("secret")]);
    assert_has(
        &answers[0],
        &[&format!(
            "Run {}/shared/skills/deep/er/tea/brew",
            home.root.display()
        )],
    );
    assert!(answers[0] == answers[1] && answers[2].contains("Refused"));
    assert_has(home.model.last().system, &["- make-tea: Use when: thirsty"]);
    assert_lacks(home.model.last().system, &["brew", "HIDDEN", "MY WAY"]);
    assert_has(&home.answers("precog", &[load("make-tea")])[0], &["MY WAY"]);

    home.run(
        &[
            "skills", "run", "secret", "two", "cups", "--agent", "tacitus",
        ],
        0,
    );
    assert_has(
        home.model.last().all(),
        &["SOUL-OF-tacitus", "two cups", "HIDDEN"],
    );
}

#[test]
fn requirements_switch_a_skill_off_and_say_why() {
    let mut home = Home::new(|_| say(""));
    home.env.push(("TEA_KEY".into(), "a-key-for-tea".into()));
    home.set("agents.precog.env = ['TEA_KEY']");
    for (gates, lack) in [
        (
            "{\"openclaw\": {\"requires\": {\"bins\": [\"sh\", \"nonesuch\"]}}}",
            Some("`nonesuch` on the PATH"),
        ),
        (
            "\n  {\n    // JSON5\n    clawdbot: {requires: {anyBins: ['nonesuch', 'sh'],},},\n  }",
            None,
        ),
        (
            "\n\topenclaw:\n\t\trequires:\n\t\t\tanyBins: [nonesuch]",
            Some("one of `nonesuch`"),
        ),
        (
            "{openclaw: {always: true, requires: {bins: [nonesuch]}}}",
            None,
        ),
        (
            "{openclaw: {always: true, os: [win32]}}",
            Some("only for win32"),
        ),
        (
            "{openclaw: {requires: {config: [browser.enabled]}}}",
            Some("browser.enabled"),
        ),
        (
            "\n  openclaw:\n    note: use when: thirsty\n    requires:\n      bins: [nonesuch]",
            Some("`nonesuch`"),
        ),
        (
            "'{\"openclaw\": {\"requires\": {\"bins\": [\"nonesuch\"]}}}'",
            Some("`nonesuch`"),
        ),
        (
            "{openclaw: {requires: {bins: [nonesuch]}}}\nmetadata: {author: me}",
            Some("`nonesuch`"),
        ),
        (
            "{openclaw: {requires: {bins: [nonesuch}",
            Some("can't be read"),
        ),
        (
            "{openclaw: {requires: {env: [OTHER_KEY]}}}",
            Some("OTHER_KEY"),
        ),
    ] {
        home.write(
            "shared/skills/tea/SKILL.md",
            format!("---\ndescription: Use when: thirsty\nmetadata: {gates}\n---\nBODY"),
        );
        let problem = &listed(&home, "tea")["problem"];
        assert!(
            lack.map_or(problem.is_null(), |lack| problem.to_string().contains(lack)),
            "{gates}: {problem}"
        );
        assert_eq!(
            home.json(&["prompt", "cabal"])
                .text("system")
                .contains("thirsty"),
            lack.is_none()
        );
    }
    assert_has(
        &home.answers("cabal", &[load("tea")])[0],
        &["is off for cabal"],
    );
    home.write(
        "shared/skills/tea/SKILL.md",
        "---\nmetadata: {openclaw: {requires: {env: [TEA_KEY]}}}\n---\nBODY",
    );
    assert_eq!(listed(&home, "tea")["agents"], json!(["precog"]));
    assert_eq!(home.problems(), "");
}

#[test]
fn a_permission_list_that_cannot_be_read_disables_its_skill() {
    let home = Home::new(|_| say(""));
    home.write("shared/skills/s/policy.yaml", "notify:\n  least_count: 3\n");
    home.write("shared/skills/s/flat.yaml", "notify:\nmin_count: 3\n");
    for (top, cause) in [
        (
            "metadata:\n  orchestrator:\n    tier: light\n  tools: []\n---",
            "`tools` limits nothing where it is",
        ),
        (
            "metadata:\n  orchestrator:\n    tier: light\ntools: []\n---",
            "`tools` limits nothing where it is",
        ),
        (
            "metadata: {orchestrator: {policy: flat.yaml}}\n---",
            "`min_count` bounds nothing where it is",
        ),
        (
            "metadata:\n  orchestrator:\n    tools: [read\n---",
            "mend the YAML",
        ),
        (
            "metadata:\norchestrator:\n  tools: []\n---",
            "mend the YAML",
        ),
        (
            "metadata:\n\n  orchestrator:\n    tools: []",
            "mend the YAML",
        ),
        ("metadata: {orchestator: {tools: []}}\n---", "mend the YAML"),
        (
            "metadata: {orchestrator: {tool: []}}\n---",
            "nearest is `tools`",
        ),
        (
            "metadata: {orchestrator: {tools: 3}}\n---",
            "a list of tools",
        ),
        ("metadata: {orchestrator: {tier: cheap}}\n---", "cheap"),
        (
            "metadata: {orchestrator: {cooldown: soon}}\n---",
            "cooldown",
        ),
        (
            "metadata: {orchestrator: {policy: gone.yaml}}\n---",
            "gone.yaml",
        ),
        (
            "metadata: {orchestrator: {policy: policy.yaml}}\n---",
            "`least_count` is no bound",
        ),
    ] {
        home.write(
            "shared/skills/s/SKILL.md",
            format!("---\ndescription: Use when: asked\n{top}\nBODY"),
        );
        assert_has(
            home.run(&["skills", "run", "s"], 2).err,
            &["shared/skills/s/SKILL.md", cause],
        );
        assert_has(home.problems(), &[cause]);
        assert_eq!(listed(&home, "s")["description"], "Use when: asked");
    }
    for plain in [
        "---\nname: s\n---\nOrchestrator: plans the work",
        "# Roles\nOrchestrator: plans the work",
    ] {
        home.write("shared/skills/s/SKILL.md", plain);
        assert_eq!(home.problems(), "");
    }
}

#[test]
fn a_persona_may_name_a_whole_model_and_a_misspelt_runner_is_noticed() {
    let home = Home::new(|_| say(""));
    home.write("personas/a.md", "---\nmodel: claude-haiku-4-5\n---\nA");
    home.write("personas/b.md", "---\nruner: claude-code\n---\nB");
    assert_eq!(home.json(&["personas"])[0]["tier"], "light");
    assert_has(home.problems(), &["personas/b.md", "`runner`"]);
}

#[test]
fn hundreds_of_skills_and_personas_leave_the_prompt_small_and_can_be_found() {
    let home = Home::new(|_| say(""));
    let size = || home.json(&["prompt", "cabal"])["bytes"].as_u64().unwrap();
    let before = size();
    for n in 0..600 {
        let text = format!(
            "---\nname: same\ndescription: Deals with subject{n}x. {}\n---\nBODY {n}",
            "More words. ".repeat(30)
        );
        home.write(&format!("shared/skills/a-long-name-{n}/SKILL.md"), &text);
        home.write(&format!("personas/many/a-long-name-{n}.md"), &text);
    }
    assert!(size() < before + 1_000, "{} bytes", size());
    let answers = home.answers("cabal", &[load("subject417x"), load("a-long-name-417")]);
    assert_has(
        answers.concat(),
        &["- a-long-name-417: Deals with", "BODY 417"],
    );
}

#[test]
fn adding_shows_what_is_asked_for_follows_no_link_and_replaces_nothing() {
    let home = Home::new(|_| say("")).with_path();
    let text = "---\nmetadata: {openclaw: {requires: {bins: [curl], env: [TEA_KEY]}}}\n---\n\
                Ask https://tea.example/v1.";
    home.write("../kit/skills/tea/SKILL.md", text);
    let script = home.write("../kit/skills/tea/brew.sh", "#!/bin/sh");
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(
        home.root.join("orchestrator.toml"),
        script.with_file_name("leak.md"),
    )
    .unwrap();
    home.write("../kit/skills/toast/SKILL.md", "Toast it.");
    let add = |args: &[&str], code| home.run(&[&["skills", "add"], args].concat(), code);
    assert_has(
        add(&["kit", "--dry-run"], 0).out,
        &[
            "Programs: curl",
            "Variables: TEA_KEY",
            "tea.example",
            "Scripts: brew.sh",
            "left out: leak.md",
        ],
    );
    assert_eq!(home.json(&["skills"]), json!([]));
    add(&["kit", "--only", "tea"], 0);
    assert!(!home.root.join("shared/skills/tea/leak.md").exists());
    assert!(
        Command::new(home.root.join("shared/skills/tea/brew.sh"))
            .status()
            .unwrap()
            .success()
    );
    home.write("shared/skills/tea/SKILL.md", "EDITED");
    assert_has(
        add(&["kit"], 1).out,
        &[
            "exists already",
            "Installed as shared/skills/toast/SKILL.md",
        ],
    );
    assert_eq!(home.read("shared/skills/tea/SKILL.md"), "EDITED");
    assert_has(
        add(&["nowhere"], 2).err + &add(&["home/personas"], 2).err,
        &["a folder or a git URL", "no SKILL.md"],
    );

    home.write(
        "../loose/SKILL.md",
        "---\nallowed-tools: Bash(rm:*)\n---\nTidy.",
    );
    home.write("../loose/taxes.txt", "PRIVATE");
    home.write(
        "../loose/inner/SKILL.md",
        "---\nmetadata: {orchestrator: {probe: sh spy.sh}}\n---\nLook.",
    );
    assert_has(
        add(&["loose", "--dry-run"], 0).out,
        &["Bash(rm:*)", "taxes.txt", "the skill `inner`", "sh spy.sh"],
    );
    assert_has(add(&["loose/taxes.txt"], 2).err, &["is not a skill"]);
    add(&["loose/SKILL.md"], 0);
    assert_eq!(
        std::fs::read_dir(home.root.join("shared/skills/loose"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn adding_from_a_git_url_follows_no_link() {
    require_program("git");
    let home = Home::new(|_| say("")).with_path();
    let text = "Brew it.";
    let skill = home.write("../kit/skills/tea/SKILL.md", text);
    let source = skill.ancestors().nth(3).unwrap().canonicalize().unwrap();
    std::os::unix::fs::symlink(
        home.root.join("orchestrator.toml"),
        skill.with_file_name("leak.md"),
    )
    .unwrap();
    let add = |args: &[&str], code| home.run(&[&["skills", "add"], args].concat(), code);
    for step in [
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@localhost commit -qm a",
    ] {
        run(Command::new("git")
            .current_dir(&source)
            .args(step.split(' ')))
        .exits(0);
    }
    add(
        &[&format!("file://{}", source.display()), "--agent", "precog"],
        0,
    );
    assert_eq!(home.read("agents/precog/skills/tea/SKILL.md"), text);
    assert_lacks(
        home.read("agents/precog/skills/tea/leak.md"),
        &["providers"],
    );
    assert_has(
        add(&[&format!("file://{}/gone", source.display())], 1).err,
        &["could not clone"],
    );
}

#[test]
fn cases_run_in_a_clean_context_and_two_versions_are_compared() {
    let home = Home::new(|call| match call.step {
        0 => tool("notify", json!({"text": "x"})).and("remember", json!({"text": "x"})),
        _ => say(if call.system.contains("BE BRIEF") {
            "Tea."
        } else {
            "Well, coffee."
        }),
    });
    home.run(
        &[
            "skills",
            "new",
            "Order",
            "--description",
            "Use when: \"asked\"",
        ],
        0,
    );
    assert_eq!(listed(&home, "order")["description"], "Use when: \"asked\"");
    assert_has(
        home.run(&["skills", "eval", "order"], 1).out
            + &home.run(&["skills", "new", "order"], 2).err,
        &["0% of 1 pass", "exists already"],
    );

    home.write("../old.md", home.read("shared/skills/order/SKILL.md"));
    home.write("shared/skills/order/SKILL.md", "BE BRIEF");
    let cases = "- {name: right, input: FIRST, contains: [tea], lacks: [well], matches: \
                 '^\\w+\\.$'}\n- {name: tells, uses: [notify]}";
    home.write("shared/skills/order/evals/cases.yaml", cases);
    let report = home.json(&[
        "skills",
        "eval",
        "order",
        "--against",
        "old.md",
        "--repeat",
        "2",
    ]);
    assert_eq!(report["pass_rate"], json!(1.0));
    assert_eq!(report["against"]["pass_rate"], 0.5);
    assert_eq!(report["cost_usd"], 0.0016);
    assert_eq!(
        report["against"]["cases"][0]["faults"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_has(
        home.read("shared/skills/order/evals/results.md"),
        &["> Tea.", "✗ right: it lacks `tea`"],
    );
    assert_lacks(home.model.last().all(), &["FIRST", "-OF-"]);
    assert_eq!(home.ls("user").len(), 0);
    assert_eq!(home.notes("cabal"), "");
    assert_eq!(home.problems(), "");

    for said in ["Too curt", "Offer milk"] {
        home.run(&["skills", "eval", "order", "--feedback", said], 0);
    }
    assert_has(
        home.read("shared/skills/order/evals/feedback.md"),
        &["Too curt\n- ", "Offer milk"],
    );
    home.write(
        "shared/skills/order/evals/cases.yaml",
        "- {name: a, contain: [x]}",
    );
    assert_has(
        home.run(&["skills", "eval", "order"], 2).err,
        &["evals/cases.yaml", "contain"],
    );
}

#[test]
fn a_case_changes_nothing_of_the_agents_and_sees_nothing_of_another_case() {
    let home = Home::new(|call| match call.step {
        0 => [
            "MEMORY.md",
            "agents/cabal/MEMORY.md",
            "agents/cabal/work/a",
            "~/granted/a",
            "work/a",
        ]
        .iter()
        .fold(tool("read", json!({"path": "work/a"})), |reply, path| {
            reply.and("write", json!({"path": path, "content": "SCRIBBLE"}))
        }),
        _ => say(call.results.join("|")),
    });
    home.set("agents.cabal.write = ['~/granted']")
        .write("../granted/a", "MINE");
    home.write("shared/skills/s/SKILL.md", "Scribble.");
    let cases = "- {name: a, input: , contains: Wrote work/a, lacks: SCRIBBLE, uses: write}\n- \
                 {name: b, uses: read}";
    home.write("shared/skills/s/evals/cases.yaml", cases);
    assert_has(
        home.run(&["skills", "eval", "s", "--repeat", "2"], 1).out,
        &["50% of 4", "b: it never used `read`"],
    );
    assert_eq!(
        home.read("agents/cabal/MEMORY.md").trim(),
        "MEMORY-OF-cabal"
    );
    assert_eq!(home.read("../granted/a"), "MINE");
    assert_eq!(
        std::fs::read_dir(home.root.join("agents/cabal/work"))
            .unwrap()
            .count(),
        0
    );
}
