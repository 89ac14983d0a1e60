//! The team's files, on the page.

use std::os::unix::fs::symlink;

use super::{ask, outcome};
use crate::support::*;

const WORK: &str = "agents/cabal/work";

#[test]
fn every_path_in_an_answer_is_a_link_and_the_owners_words_stay_as_typed() {
    let answer = "See work/my_post.md, [it](work/my%5Fpost.md) or `agents/cabal/work/my_post.md`, not \
                  work/gone.md or work/../../../sign-out. From https://a.example/work/my_post.md.\n\n- [x] done";
    let attach = tool("attach", json!({"paths": ["work/my_post.md"]}));
    let home = Home::new(steps([attach, say(answer)]));
    home.write(
        &format!("{WORK}/my_post.md"),
        format!("**BOLD** {KEY} <script>"),
    );
    let served = Served::start(&home, "");
    let typed = "rm /srv/*/tmp/*.log, 2*3*4";
    outcome(
        &served,
        &ask(&served, json!({"text": typed, "conversation": "web"})),
    );
    let chat = served.get("/chat").body;
    let link = format!("href=\"/files/{WORK}/my_post.md\"");
    assert_eq!(chat.matches(&link).count(), 3, "{chat}");
    assert_eq!(chat.matches("href=\"/files/").count(), 3);
    assert_has(
        &chat,
        &[
            typed,
            "href=\"https://a.example/work/my_post.md\"",
            "☑ done",
        ],
    );

    let file = served.get(&format!("/files/{WORK}/my_post.md")).body;
    assert_has(
        file,
        &["<strong>BOLD</strong> [secret MODEL_KEY] &lt;script&gt;"],
    );
    let download = served.get(&format!("/download/{WORK}/my_post.md")).body;
    assert_eq!(download, "**BOLD** [secret MODEL_KEY] <script>");
    let attached = chat
        .split("href=\"")
        .find(|it| it.starts_with("/attachments/"));
    let attached = attached.unwrap().split('"').next().unwrap();
    assert_has(served.get(attached).is(200).body, &["**BOLD**"]);
}

#[test]
fn no_file_runs_and_no_path_or_link_leads_to_what_is_the_runtimes() {
    let home = Home::new(|_| say("done"));
    for name in ["a.html", "b.svg", "c.png"] {
        home.write(&format!("{WORK}/{name}"), "<svg><script>x()</script></svg>");
    }
    let beside = home.write("../beside.txt", "PRIVATE");
    let served = Served::start(&home, "");
    for (name, target) in [
        ("token", home.root.join("state/web-token")),
        ("beside", beside),
    ] {
        symlink(target, home.root.join(WORK).join(name)).unwrap();
    }
    for name in ["a.html", "b.svg", "c.png"] {
        assert_lacks(
            served.get(&format!("/files/{WORK}/{name}")).is(200).body,
            &["<script>"],
        );
        let raw = served.get(&format!("/download/{WORK}/{name}")).is(200);
        assert_eq!(raw.header("content-type"), "application/octet-stream");
        assert_eq!(raw.header("content-disposition"), "attachment");
    }
    for path in [
        "orchestrator.toml",
        "state",
        "state/web-token",
        "shared/handoffs",
        "agents/cabal/work/token",
        "agents/cabal/work/beside",
        "agents/cabal/%2e%2e/%2e%2e/state/web-token",
        "%2Fetc/hostname",
    ] {
        served.get(&format!("/files/{path}")).is(404);
        served.get(&format!("/download/{path}")).is(404);
    }
    let notes = home.root.join("agents/cabal/memory");
    std::fs::create_dir_all(&notes).unwrap();
    symlink(
        home.root.join("state/web-token"),
        notes.join("2020-01-01.md"),
    )
    .unwrap();
    assert_lacks(served.get("/memory?agent=cabal").body, &["2020-01-01"]);
    let top = served.get("/files").body;
    assert_has(&top, &["/files/agents\"", "/files/personas\""]);
    assert_lacks(top, &["/files/state", "orchestrator.toml"]);
    let work = served.get(&format!("/files/{WORK}")).body;
    assert_has(&work, &["a.html"]);
    assert_lacks(work, &["/token", "/beside"]);
}

#[test]
fn a_memory_that_is_too_long_for_the_prompt_is_shown_whole_with_the_cut() {
    let home = Home::new(|_| say("done"));
    let filler = "A line of memory.\n".repeat(5_000);
    home.write("agents/cabal/MEMORY.md", format!("FIRST\n{filler}LAST"));
    let page = Served::start(&home, "").get("/memory?agent=cabal").body;
    assert_has(page, &["FIRST", "prompt ends here", "LAST"]);
}

#[test]
fn an_agents_words_are_shown_as_it_wrote_them_and_no_label_hides_a_host() {
    let answer = "Run `orchestrator pause precog`, or `cancel`. `orchestrator steer 7K2M9Q use borg` \
                  is 2*3*4 in agents/*/work/*.md, *really*. [Your bank](https://evil.example/x), `plan(1).md`";
    let home = Home::new(move |_| say(answer));
    home.write(&format!("{WORK}/plan(1).md"), "x");
    home.run(&["send", "cabal", "x", "--conversation", "web"], 0);
    home.tick(0);
    assert_has(
        Served::start(&home, "").get("/chat").body,
        &[
            "Run <code>orchestrator pause precog</code>, or <code>cancel</code>.",
            "<code>orchestrator steer 7K2M9Q use borg</code>",
            "2*3*4 in agents/*/work/*.md, <em>really</em>",
            "Your bank</a> (evil.example)",
            "<code>plan(1).md</code></a>",
        ],
    );
}

#[test]
fn no_route_gives_the_old_contents_that_are_kept_for_undo() {
    let write = tool("write", json!({"path": "work/a.md", "content": "NEW"}));
    let home = Home::new(steps([write, say("done")]));
    home.write("agents/cabal/work/a.md", "OLD");
    home.run(&["send", "cabal", "x", "--wait"], 0);
    let served = Served::start(&home, "");
    let kept: Vec<_> = std::fs::read_dir(home.root.join("state/blobs"))
        .unwrap()
        .collect();
    assert!(!kept.is_empty());
    for file in kept {
        let name = file.unwrap().file_name().into_string().unwrap();
        served.get(&format!("/api/v1/state/blobs/{name}")).is(404);
        served.get(&format!("/attachments/{name}/a.md")).is(404);
    }
}
