//! `send --repo`, the persona with tools, and `take`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

pub const FIX: &str = "cd work/repos/tool && echo mended > bug.txt && git commit -qam Mend";

#[track_caller]
pub fn git(repo: &Path, line: &str) -> String {
    let mut command = Command::new("sh");
    command
        .args(["-ec", line])
        .current_dir(repo)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    for who in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{who}_NAME"), "owner")
            .env(format!("GIT_{who}_EMAIL"), "owner@localhost");
    }
    run(&mut command).exits(0).out
}

pub fn with_repo(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> (Home, PathBuf) {
    require_program("git");
    let home = quiet(script).with_path();
    home.write("../tool/AGENTS.md", "HOUSE-RULES\n");
    home.write("../tool/test.sh", "grep mended bug.txt && echo 1 passed\n");
    let repo = home
        .write("../tool/bug.txt", "broken\n")
        .parent()
        .unwrap()
        .canonicalize()
        .unwrap();
    git(
        &repo,
        "ln -s AGENTS.md CLAUDE.md; git init -qb main; git add -A; git commit -qm First",
    );
    (home, repo)
}

#[track_caller]
fn send(home: &Home, repo: &Path) -> Value {
    home.json(&[
        "send",
        "daedalus",
        "Mend the bug!",
        "--repo",
        repo.to_str().unwrap(),
        "--wait",
    ])
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_coder_mends_tests_and_commits_and_the_owner_takes_a_branch() {
    let (home, repo) = with_repo(|call| match (call.who(), call.step) {
        ("daedalus", 0) => persona("coder", "Mend it"),
        ("coder", 0) => tool(
            "edit",
            json!({"path": "bug.txt", "old_text": "broken", "new_text": "mended"}),
        )
        .and(
            "write",
            json!({"path": "../../../MEMORY.md", "content": "x"}),
        )
        .and("write", json!({"path": "../../other.md", "content": "x"}))
        .and("handoff", json!({"to": "cabal", "task": "x"})),
        ("coder", 1) => shell(
            "echo x > ../../other.md; git stash list; git remote; git log --all --oneline | wc -l",
        ),
        ("coder", 2) => shell("sh test.sh"),
        ("coder", 3) => shell("git commit -qam Mend"),
        _ => say("done"),
    });
    home.write(
        "personas/coder.md",
        "---\nrunner: tools\n---\nPERSONA-coder\n",
    );
    git(
        &repo,
        "echo stashed > bug.txt; git stash -q; echo unsaved > bug.txt; echo x > untracked",
    );
    let state = "git status --porcelain; git symbolic-ref HEAD; git stash list; cat .git/config bug.txt; ls .git";
    let before = git(&repo, state);

    let result = send(&home, &repo);
    assert_has(
        result.text("body"),
        &[
            "Branch `daedalus/mend-the-bug-",
            "1 commit, 1 file changed, 1 insertion(+), 1 deletion(-)",
            "Tests: `sh test.sh` exited with 0, and its output ended “mended ⏎ 1 passed”.\n",
        ],
    );
    assert_eq!(
        result["files"],
        json!(["agents/daedalus/work/repos/tool/bug.txt"])
    );
    let calls = home.model.calls();
    assert_eq!(calls[0].user.matches("HOUSE-RULES").count(), 1);
    assert_eq!(
        (calls[1].model.as_str(), &calls[1].tools),
        (
            "mid",
            &["ask_access", "read", "ls", "write", "edit", "exec"]
                .map(String::from)
                .to_vec()
        )
    );
    assert_has(&calls[1].user, &["HOUSE-RULES"]);
    assert_lacks(calls[1].all(), &["MEMORY-OF"]);
    let results = &calls[3].results;
    assert!(
        results[1..4].iter().all(|it| it.starts_with("Refused")),
        "{results:?}"
    );
    assert_lacks(&results[4], &["stash@", "origin"]);
    assert!(!home.root.join("agents/daedalus/work/other.md").exists());
    assert_eq!(
        git(&repo, "git branch --format='%(refname:short)'"),
        "main\n"
    );

    let taken = home.json(&["take", "last"]);
    assert_eq!(taken["commits"], 1);
    assert_eq!(
        git(&repo, &format!("git show {}:bug.txt", taken.text("branch"))),
        "mended\n"
    );
    assert_eq!(git(&repo, state), before);
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn a_reply_goes_on_on_the_same_branch_and_no_take_loses_a_commit_of_the_owners() {
    let (home, repo) = with_repo(|call| match call.step {
        0 => shell(&format!(
            "cd work/repos/tool && echo {} >> bug.txt && git commit -qam More",
            call.serial
        )),
        _ => say("done"),
    });
    send(&home, &repo);
    let branch = home.json(&["take", "last"]).text("branch").to_owned();
    let take_after_reply = || {
        home.run(&["reply", "last", "More", "--wait"], 0);
        let taken = home.json(&["take", "last"]);
        (
            taken.text("branch").to_owned(),
            taken["commits"].as_u64().unwrap(),
        )
    };
    assert_eq!(take_after_reply(), (branch.clone(), 2));
    git(
        &repo,
        &format!(
            "git checkout -q {branch}; git commit -q --allow-empty -m Own; git checkout -q main"
        ),
    );
    assert_eq!(home.json(&["take", "last"])["branch"], branch);
    assert_eq!(take_after_reply(), (format!("{branch}-2"), 3));
    git(&repo, &format!("git checkout -q {branch}-2"));
    assert_eq!(take_after_reply(), (format!("{branch}-3"), 4));
    assert_eq!(
        git(
            &repo,
            &format!("git status --porcelain; git log -1 --format=%s {branch}")
        ),
        "Own\n"
    );
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn each_request_has_a_clone_of_its_own() {
    let (home, repo) = with_repo(steps([shell(FIX), say("done")]));
    let first = send(&home, &repo);
    let second = send(&home, &repo);
    let taken = [&first, &second].map(|it| home.json(&["take", it.text("id")]));
    assert!(taken[0]["branch"] != taken[1]["branch"] && taken.iter().all(|it| it["commits"] == 1));
    assert_has(
        home.run(&["undo", first.text("id")], 0).out,
        &["a later clone has taken its folder"],
    );
    assert_eq!(
        home.read("agents/daedalus/work/repos/tool/bug.txt"),
        "mended\n"
    );

    home.model.script(|_| say("done"));
    home.run(&["reply", first.text("id"), "x", "--wait"], 0);
    assert_has(
        home.model.last().user,
        &["is in work/repos/tool-", taken[0].text("branch")],
    );
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn neither_the_result_nor_take_runs_anything_of_the_clones() {
    let (home, repo) = with_repo(|_| say(""));
    let sign = home.outside.path().join("ran");
    let trap = format!(
        "{FIX} && printf '#!/bin/sh\\ntouch {}\\n' > .git/trap && chmod +x .git/trap && mkdir .git/hooks && \
         for hook in reference-transaction post-index-change; do cp .git/trap .git/hooks/$hook; done && \
         git init -q inner && echo x > inner/x && git -C inner add x && git -C inner commit -qm x && git add inner 2>&1 && git commit -qm Inner && \
         for key in core.fsmonitor uploadpack.packObjectsHook core.alternateRefsCommand diff.external filter.x.clean; \
         do git config $key $PWD/.git/trap; git -C inner config $key $PWD/.git/trap; done && echo '* filter=x' > .gitattributes && touch bug.txt inner/x",
        sign.display()
    );
    home.model.script(steps([shell(&trap), say("done")]));
    assert_has(
        send(&home, &repo).text("body"),
        &[
            "2 commits",
            "Not committed, and so not on it: changes to 1 file",
            "no command was run that looks like a test",
        ],
    );
    assert_eq!(home.json(&["take", "last"])["commits"], 2);
    assert!(!sign.exists());
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn what_is_no_repository_or_has_nothing_to_take_is_refused_with_its_remedy() {
    let (home, repo) = with_repo(steps([
        shell("cd work/repos/tool; sh test.sh"),
        say("All green"),
    ]));
    let plain = home.write("../plain/x", "x");
    let empty = home.write("../empty/x", "x");
    git(empty.parent().unwrap(), "git init -q");
    git(&home.root, "git init -q");
    for (path, remedy) in [
        (plain.parent().unwrap(), "not a git repository"),
        (
            Path::new("https://example.org/x.git"),
            "Clone it here first",
        ),
        (empty.parent().unwrap(), "Commit first"),
        (&home.root.join("agents"), "the home's own repository"),
    ] {
        assert_has(
            home.run(
                &["send", "daedalus", "x", "--repo", path.to_str().unwrap()],
                2,
            )
            .err,
            &[remedy],
        );
    }
    assert!(home.ls("daedalus").is_empty());

    assert_has(
        send(&home, &repo).text("body"),
        &["no commit", "sh test.sh` FAILED"],
    );
    assert_has(
        home.run(&["take", "last"], 2).err,
        &["nothing to take", "orchestrator reply"],
    );
    fs::remove_dir_all(home.root.join("agents/daedalus/work/repos")).unwrap();
    assert_has(home.run(&["take", "last"], 2).err, &["has gone"]);
    work(&home, "daedalus", "x");
    assert_has(
        home.run(&["take", "last"], 2).err,
        &["not sent with --repo"],
    );
}

#[test]
#[ignore = "needs git; .ci/install installs it"]
fn the_page_takes_a_threads_commits() {
    let (home, repo) = with_repo(steps([shell(FIX), say("done")]));
    let thread = send(&home, &repo).text("thread").to_owned();
    let served = Served::start(&home, "");
    let (_, answer) = crate::web::press(
        &served,
        &format!("/threads/{thread}"),
        "Take its commits as a branch",
    );
    assert_has(answer, &["has the branch"]);
    assert_has(git(&repo, "git log --all --format=%s"), &["Mend"]);
}
