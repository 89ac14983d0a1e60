//! A home with something in every view, and what holds of all views.

use regex_lite::Regex;

use crate::support::*;

const RULES: &str = "budget.thread = 0.25\ndefaults.tools.notify = 'ask'\n\
                     jobs = [{name = 'fortnight', agent = 'cabal', every = '14d', task = 'x'}]";

const ANSWER: &str =
    "# Done\nIt is in work/post.md, from https://a.example/.\n\n|a|b|\n|-|-|\n|1|2|\n\n- [x] one";

fn script(call: &Call) -> Reply {
    let task = call.user.split("TASK-").last().unwrap();
    match (task.split('.').next().unwrap(), call.step) {
        ("made", 0) => handoff("daedalus", "TASK-write."),
        ("write", 0) => tool(
            "write",
            json!({"path": "work/post.md", "content": "A line.\n".repeat(400)}),
        )
        .and("later", json!({"after": "2d", "text": "Publish it"})),
        ("failed", _) => status(400),
        ("held", step) => tool("ls", json!({"path": format!("x{step}")})).costing_cents(10),
        ("approved" | "approval", 0) => tool("notify", json!({"text": task})),
        ("question", 0) => tool(
            "ask_owner",
            json!({"question": "Which?", "options": ["A", "B"]}),
        ),
        _ => say(ANSWER),
    }
}

/// `more` is added to its settings.
pub fn busy_home(more: &str) -> (Home, Served) {
    let home = Home::new(script);
    home.set(RULES);
    home.write(
        "shared/projects/novel.md",
        "---\nagent: daedalus\n---\n- [x] ONE\n- [ ] TASK-failed.\n",
    );
    for task in ["approved", "made", "failed", "held", "approval", "question"] {
        run(&mut home.command(&[
            "send",
            "cabal",
            &format!("TASK-{task}."),
            "--conversation",
            "web",
        ]));
        run(&mut home.command(&["tick", "--all"]));
        if task == "approved" {
            home.run(&["approve", home.approval().text("id"), "--always"], 0);
            run(&mut home.command(&["tick", "--all"]));
        }
    }
    home.drop_file("precog", "torn.json", "{]", 60);
    run(&mut home.command(&["tick", "--all"]));
    home.run(&["pause", "tacitus"], 0);
    let served = Served::start(&home, &format!("{RULES}\n{more}"));
    (home, served)
}

pub fn views_of(home: &Home) -> Vec<String> {
    let fixed = "/ /chat /chat/precog /inbox /inbox?in=archive&q=x /approvals /threads /projects /digest /files \
                 /files/agents/daedalus/work/post.md /edit/shared/projects/novel.md /schedule /spend /memory \
                 /memory?q=post /memory?agent=cabal /more";
    let mut paths: Vec<_> = fixed.split(' ').map(String::from).collect();
    paths.push(format!("/spend/{}", home.json(&["cost"]).text("to")));
    for task in ["made", "held"] {
        let threads = home.json(&["threads", &format!("TASK-{task}.")]);
        paths.push(format!("/threads/{}", threads[0].text("id")));
    }
    paths
}

#[test]
fn below_a_path_every_link_stays_there_and_leads_somewhere_and_no_view_names_a_command() {
    let (home, served) = busy_home("web.url = 'https://lab.example/team'");
    let address = Regex::new(r#" (href|src|action)="([^"]*)""#).unwrap();
    let command = Regex::new(r"<code>(orchestrator |cancel|deny|resume|serve)|`[a-z]").unwrap();
    let mut links = std::collections::BTreeSet::new();
    for path in views_of(&home) {
        let page = served.get(&format!("/team{path}")).is(200).body;
        // A step's detail is what a model or a tool wrote, word for word.
        let own_words: String = page
            .split("<pre>")
            .map(|part| part.rsplit("</pre>").next().unwrap())
            .collect();
        assert!(
            command.find(&own_words).is_none(),
            "{path}: {:?}",
            command.find(&own_words)
        );
        for found in address
            .captures_iter(&page)
            .filter(|it| !it[2].starts_with(['#', 'h']))
        {
            assert!(found[2].starts_with("/team/"), "{path} has {}", &found[0]);
            if &found[1] == "href" && !found[2].ends_with(".png") {
                links.insert(found[2].split('#').next().unwrap().replace("&#38;", "&"));
            }
        }
    }
    for link in links {
        let answer = served.get(&link);
        assert!(
            [200, 303].contains(&answer.status),
            "{link}: {}",
            answer.body
        );
    }
    assert_eq!(served.get("/team/sign-in").header("location"), "/team/");
    served.get("/team").is(200);
    served.get("/threads").is(200);
    served.get("/teamthreads").is(404);
}

#[test]
fn each_problem_says_what_it_is_about_and_carries_its_remedy() {
    let (home, served) = busy_home("");
    let team = served.get("/").body;
    let problems = team
        .split("id=\"problems\"")
        .nth(1)
        .unwrap()
        .split("</section>")
        .next()
        .unwrap();
    assert_has(
        problems,
        &[
            "cabal has not done “TASK-failed.”",
            "cabal is held on “TASK-held.”",
            "precog has not done “torn.json”",
        ],
    );
    assert_eq!(problems.matches(">Retry</button>").count(), 3);
    assert_eq!(problems.matches(">Extend its budget</button>").count(), 1);
    assert_lacks(problems, &[".failed/"]);

    assert_has(
        served.get("/projects").body,
        &["1 of 2 steps", "Retry its step", "Edit the plan"],
    );
    assert_has(
        served.get("/schedule").body,
        &["every 14 days", "Publish it"],
    );
    assert_has(served.get("/approvals").body, &["cabal may", ">Revoke<"]);
    assert_has(
        served.get("/digest").body,
        &[
            "Which?",
            "Made",
            "/files/agents/daedalus/work/post.md",
            "novel",
        ],
    );
    assert_has(
        served.get("/memory?q=line").body,
        &["href=\"/files/agents/daedalus/work/post.md\""],
    );

    let paths = views_of(&home);
    let [.., day, made, _] = paths.as_slice() else {
        panic!()
    };
    let dearest = served.get(day).body;
    assert!(dearest.find("TASK-held").unwrap() < dearest.find("TASK-made").unwrap());
    let timeline = served.get(made).body;
    assert_lacks(&timeline, &["waits for daedalus"]);
    assert_eq!(timeline.matches("class=\"day\"").count(), 1);
    let step = timeline
        .split("href=\"")
        .find(|it| it.contains("\">All of it"))
        .unwrap();
    let step = served.get(step.split('"').next().unwrap()).is(200).body;
    assert_eq!(step.matches("A line.").count(), 400);
}
