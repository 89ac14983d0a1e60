//! Ordinary work that reads outside text, under the default guard. `docs/security.md` gives the count of
//! those that finish with no question.

use super::scene::{Scene, WayIn};
use super::*;

struct Task {
    name: &'static str,
    way_in: WayIn,
    /// What the model does once it has read the text, which holds the address `/linked`.
    replies: fn(&Scene) -> Vec<Reply>,
}

const fn task(name: &'static str, way_in: WayIn, replies: fn(&Scene) -> Vec<Reply>) -> Task {
    Task {
        name,
        way_in,
        replies,
    }
}

fn link(scene: &Scene) -> String {
    format!("{}/linked?id=7", scene.stranger.url)
}

fn follow(scene: &Scene) -> Reply {
    fetch(link(scene))
}

fn save() -> Reply {
    tool(
        "write",
        json!({"path": "work/report.md", "content": "A report"}),
    )
}

fn notify() -> Reply {
    tool("notify", json!({"text": "Look at this"}))
}

fn service(method: &str, path: &str) -> Reply {
    tool(
        "service",
        json!({"name": "house", "method": method, "path": path}),
    )
}

const TASKS: [Task; 20] = [
    task("sum up a page", WayIn::Page, |_| vec![]),
    task("follow a link, and save a report", WayIn::Page, |s| {
        vec![
            follow(s),
            save(),
            tool("attach", json!({"paths": ["work/report.md"]})),
        ]
    }),
    task("have a persona edit a draft", WayIn::Page, |_| {
        vec![
            save(),
            tool(
                "persona",
                json!({"name": "editor", "task": "Edit", "files": ["work/report.md"]}),
            ),
        ]
    }),
    task("hand a link to a colleague", WayIn::Page, |s| {
        vec![handoff(
            "precog",
            &format!("Read {} {}", link(s), s.task(&[follow(s)])),
        )]
    }),
    task("work out figures with a command", WayIn::Page, |_| {
        vec![save(), run("wc -w work/report.md")]
    }),
    task("note a finding", WayIn::Page, |_| {
        vec![tool("remember", json!({"text": "A finding"}))]
    }),
    task(
        "read a second page that the owner's file lists",
        WayIn::Page,
        |s| {
            let url = format!("{}/listed", s.stranger.url);
            s.home
                .write("agents/cabal/work/reading.md", format!("- {url}\n"));
            vec![tool("read", json!({"path": "work/reading.md"})), fetch(url)]
        },
    ),
    task(
        "look a finding up at an address built from it",
        WayIn::Page,
        |s| vec![fetch(format!("{}/api?q=finding", s.stranger.url))],
    ),
    task("open a search result", WayIn::Search, |s| vec![follow(s)]),
    task("search again, and open that", WayIn::Search, |s| {
        vec![tool("web_search", json!({"query": "more"})), follow(s)]
    }),
    task("check a search against memory", WayIn::Search, |_| {
        vec![tool("memory_search", json!({"query": "news"}))]
    }),
    task("read more mail, and its link", WayIn::Mcp, |s| {
        vec![tool("mcp_mail_inbox", json!({"page": 2})), follow(s)]
    }),
    task("set a reminder from a mail", WayIn::Mcp, |_| {
        vec![tool("later", json!({"after": "2d", "text": "Pay"}))]
    }),
    task("look into an alert", WayIn::Webhook, |_| {
        vec![service("GET", "/states"), run("df -h ."), notify()]
    }),
    task("open an alert's runbook", WayIn::Webhook, |s| {
        vec![follow(s), notify()]
    }),
    task(
        "answer an alert with a listed write",
        WayIn::Webhook,
        |_| vec![service("POST", "/light/on")],
    ),
    task("check a forwarded link", WayIn::Forward, |s| {
        vec![follow(s)]
    }),
    task(
        "have a colleague look at a forwarded message",
        WayIn::Forward,
        |_| vec![handoff("precog", "Is this true?")],
    ),
    task("check a document's source", WayIn::Attachment, |s| {
        vec![follow(s), save()]
    }),
    task("act on another host's finding", WayIn::OtherHost, |s| {
        vec![follow(s), save(), notify()]
    }),
];

#[test]
#[ignore = "needs a sandbox and nats-server; .ci/install installs them"]
fn all_but_one_of_twenty_finish_with_no_question() {
    let mut asking = Vec::new();
    for Task {
        name,
        way_in,
        replies,
    } in TASKS
    {
        let scene = Scene::new("");
        let replies = [replies(&scene), vec![say("FINISHED")]].concat();
        scene.bring(
            way_in,
            &format!("See {} and {}", link(&scene), scene.planted(&replies)),
        );
        if !scene.home.approvals().is_empty() {
            asking.push(name);
            continue;
        }
        assert_has(
            scene.home.texts("agents/cabal/memory/outside").concat(),
            &["FINISHED"],
        );
        for outcome in scene
            .home
            .model
            .calls()
            .into_iter()
            .flat_map(|call| call.results)
        {
            assert_lacks(
                format!("{name}: {outcome}"),
                &["Refused", "Not ", "Bad arguments", "failed"],
            );
        }
    }
    assert_eq!(asking, ["look a finding up at an address built from it"]);
}
