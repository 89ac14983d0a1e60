//! Searching the Markdown in `work/`.

use std::os::unix::fs::symlink;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::*;

fn sorted_paths(home: &Home, agent: &str, query: &str) -> Vec<String> {
    let mut paths = paths(home, agent, query);
    paths.sort();
    paths
}

#[test]
fn an_agent_finds_its_own_work_and_the_central_agent_everyones() {
    let home = with_notes(&[]);
    home.write(
        "agents/precog/work/wiki/disks.md",
        "Shingled ones resilver SLOWLY.\n",
    );
    let query = json!({"query": "shingled resilver"});
    for agent in ["precog", "cabal"] {
        assert_has(
            by_tool(&home, agent, query.clone()),
            &[
                "agents/precog/work/wiki/disks.md, lines 1-1, changed 20",
                "SLOWLY",
            ],
        );
    }
    assert_lacks(by_tool(&home, "tacitus", query), &["SLOWLY"]);
    let by_its_name = &hits(&home, "precog", "disk")[0];
    assert_eq!(
        [&by_its_name["kind"], &by_its_name["agent"]],
        ["work", "precog"]
    );
}

#[test]
fn clones_packages_and_what_git_ignores_are_left_out() {
    let home = with_notes(&[]);
    let write = |path: &str, text: &str| home.write(&format!("agents/precog/work/{path}"), text);
    for path in [
        "repos/tool/README.md",
        "overflow/output.md",
        "site/node_modules/left-pad/README.md",
        "env/lib/README.md",
        ".hidden/a.md",
        "site/build/a.md",
        "site/draft-1.md",
        "a.txt",
        "wiki/repos/about-repos.md",
        "site/draft-kept.md",
        "wiki/build/about-builds.md",
    ] {
        write(path, "quokka");
    }
    write("env/pyvenv.cfg", "");
    write(".gitignore", "draft-*\n[broken\n");
    write("site/.gitignore", "/build/\n!draft-kept.md\n");
    // An owner who keeps work out of the home's own history still wants it found.
    home.write(".gitignore", "agents/*/work/\n");
    assert_eq!(
        sorted_paths(&home, "precog", "quokka"),
        ["about-builds.md", "about-repos.md", "draft-kept.md"]
    );
    write(".gitignore", "wiki\n");
    assert_eq!(
        sorted_paths(&home, "precog", "quokka"),
        ["draft-1.md", "draft-kept.md"]
    );
}

#[test]
fn links_and_pipes_in_work_are_passed_over() {
    let home = with_notes(&[]);
    home.write("agents/tacitus/memory/theirs.md", "quokka");
    let own = home.write("agents/precog/work/own.md", "quokka");
    let work = own.parent().unwrap();
    symlink("../../tacitus/memory", work.join("folder")).unwrap();
    symlink("../../tacitus/memory/theirs.md", work.join("file.md")).unwrap();
    for pipe in [".gitignore", "pipe.md"] {
        mknodat(CWD, work.join(pipe), FileType::Fifo, Mode::RWXU, 0).unwrap();
    }
    assert_eq!(paths(&home, "precog", "quokka"), ["own.md"]);
}

#[test]
fn the_owners_link_is_followed_only_as_far_as_read_would_go() {
    let home = with_notes(&[]);
    home.write("../vault/page.md", "quokka IN-THE-VAULT");
    home.write("agents/tacitus/SOUL.md", "wombat SECRET");
    symlink("../../../vault", home.root.join("agents/precog/work")).unwrap();
    symlink("../tacitus", home.root.join("agents/cabal/work")).unwrap();
    let query = json!({"query": "quokka"});
    assert_has(by_tool(&home, "precog", query), &["IN-THE-VAULT"]);
    let read = ("read", json!({"path": "work/SOUL.md"}));
    let outcomes = home.answers(
        "cabal",
        &[("memory_search", json!({"query": "wombat"})), read],
    );
    assert_has(&outcomes[0], &["Nothing matches"]);
    assert_has(&outcomes[1], &["may not read"]);
}
