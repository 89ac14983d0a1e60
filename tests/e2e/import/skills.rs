//! Skills come from every folder that OpenClaw loaded, and only to the agents that had them.

use super::*;

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does it\n---\nDo it.")
}

/// The folder of each skill in the home.
fn skill_folders(home: &Home) -> Vec<String> {
    let files = tree(&home.root)
        .into_keys()
        .filter(|path| path.ends_with("SKILL.md"));
    let folders = files.map(|path| {
        path.parent()
            .unwrap()
            .strip_prefix(&home.root)
            .unwrap()
            .to_owned()
    });
    folders.map(|folder| folder.display().to_string()).collect()
}

#[test]
fn skills_come_from_the_extra_folders_and_nothing_else_does() {
    let migration = Migration::new();
    let outside = migration
        .home
        .write("../tools/lone/SKILL.md", skill("lone"));
    let extra = json!(["/old/.openclaw/more", outside.parent(), "/nowhere/gone"]);
    migration.put(
        "openclaw.json",
        json!({"skills": {"load": {"extraDirs": extra}}}).to_string(),
    );
    migration.put("skills/tides/SKILL.md", skill("tides"));
    migration.put("more/tides/SKILL.md", skill("tides"));
    migration.put("more/tides/other.py", "");
    migration.put("more/sea/waves/SKILL.md", skill("waves"));
    migration.put("more/diary.md", "");
    migration.put(
        "agents/main/agent/workshop-skills/made/SKILL.md",
        skill("made"),
    );
    assert_has(
        migration.import(&[], 0),
        &["the skills in /nowhere/gone", "more/tides"],
    );
    assert_eq!(
        skill_folders(&migration.home),
        [
            "agents/main/skills/made",
            "agents/main/skills/tidy",
            "shared/skills/lone",
            "shared/skills/tides",
            "shared/skills/waves"
        ]
    );
    assert_eq!(tree(&migration.home.root.join("shared/skills")).len(), 3);
}

#[test]
fn no_agent_gains_a_skill_that_it_was_kept_from() {
    let migration = Migration::configured(&json!({
        "agents": {"entries": {"main": {"skills": ["common", "Nap"]}, "precog": {}}},
        "skills": {"entries": {"Nap": {"enabled": false}}},
    }));
    for (folder, name) in [("common", "common"), ("bank", "bank"), ("nap-1.0", "nap")] {
        migration.put(&format!("skills/{folder}/SKILL.md"), skill(name));
    }
    assert_has(
        migration.import(&[], 0),
        &["agents/main/skills/tidy", "shared/skills/nap-1.0"],
    );
    assert_eq!(
        skill_folders(&migration.home),
        ["agents/precog/skills/bank", "shared/skills/common"]
    );
}
