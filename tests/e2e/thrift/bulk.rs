//! Long pages and long outputs, of which the model sees only what it needs.

use super::*;

fn with_long_page(settings: &str) -> (Home, Site) {
    let filler: String = (0..1_500)
        .map(|number| format!("<p>Paragraph {number} is about disks in general.</p>"))
        .collect();
    let html = format!("<h1>TITLE</h1>{filler}<p>Shingled disks Resilver SLOWLY.</p>{filler}");
    let site = Site::start(move |path| match path {
        "/gone" => page("404 Not Found", "no such page"),
        _ => page("200 OK\r\ncontent-type: text/html", &html),
    });
    let home = quiet(|_| say("done"));
    let hosts = format!("defaults.hosts = ['127.0.0.1:{}']", site.port);
    home.set(&format!("{hosts}\n{settings}"));
    (home, site)
}

#[test]
fn a_page_is_searched_and_saved_with_its_mark() {
    let (home, site) = with_long_page("");
    home.write("agents/precog/work/old.md", "OLD");
    let url = &site.url;
    let answers = home.answers(
        "precog",
        &[
            (
                "web_fetch",
                json!({"url": url, "find": "disks resilver", "save_to": "work/page.md"}),
            ),
            ("web_fetch", json!({"url": url, "save_to": "work/copy.md"})),
            ("web_fetch", json!({"url": url, "find": "zebra"})),
            ("read", json!({"path": "work/page.md", "find": "shingled"})),
            (
                "web_fetch",
                json!({"url": format!("{url}/gone"), "save_to": "work/old.md"}),
            ),
            ("web_fetch", json!({"url": url})),
            ("web_fetch", json!({"url": url, "find": "disks"})),
        ],
    );
    let sizes: Vec<_> = answers.iter().map(String::len).collect();
    assert!(
        sizes[0] < 1_000 && sizes[6] < 6_000 && sizes[1] < 1_000 && sizes[5] < 17_000,
        "{sizes:?}"
    );
    assert_has(&answers[0], &["SLOWLY", "<outside source="]);
    assert_has(&answers[1], &["Wrote work/copy.md", "TITLE"]);
    assert_has(&answers[6], &["match less well"]);
    assert_has(&answers[2], &["Nothing matches"]);
    assert_has(&answers[3], &["SLOWLY", "<outside source="]);
    assert_has(&answers[5], &["All of it is in work/overflow/", "`find`"]);
    assert_eq!(home.read("agents/precog/work/old.md"), "OLD");

    // A passage's line is the offset at which to read on.
    let (_, rest) = answers[0].split_once("[line ").unwrap();
    let (line, rest) = rest.split_once("] ").unwrap();

    let offset: usize = line.parse().unwrap();
    let read = json!({"path": "agents/precog/work/page.md", "offset": offset, "limit": 1});
    let answers = home.answers("daedalus", &[("read", read)]);
    assert_has(&answers[0], &[rest.lines().next().unwrap()]);
    let results = home.results();
    assert!(
        results.iter().all(|it| it["outside"].is_object()),
        "{results:?}"
    );
}

#[test]
fn save_to_is_no_way_around_a_rule_for_writing() {
    let (home, site) = with_long_page("agents.precog.tools.write = 'deny'");
    let save = |path: &str| ("web_fetch", json!({"url": site.url, "save_to": path}));
    assert_has(
        &home.answers("precog", &[save("work/a")])[0],
        &["leave out `save_to`"],
    );
    assert_has(
        &home.answers("daedalus", &[save("SOUL.md")])[0],
        &["Refused"],
    );
    assert!(site.requests().is_empty());

    home.answers("tacitus", &[save("MEMORY.md")]);
    assert_lacks(home.read("agents/tacitus/MEMORY.md"), &["TITLE"]);
}

#[test]
fn a_persona_can_be_given_the_request_and_its_saved_output_shows_both_ends() {
    let home = quiet(|call| match (call.who(), call.step) {
        ("daedalus", 0) => tool(
            "persona",
            json!({"name": "editor", "task": "x", "request": true, "save_to": "work/a"}),
        ),
        ("editor", _) => say(format!("TITLE{0}MIDDLE{0}NOTES", " word".repeat(2_000))),
        _ => say("done"),
    });
    home.ask("daedalus", "THE-NOTES");
    home.tick(0);
    assert_has(&home.model.calls()[1].user, &["THE-NOTES"]);
    let shown = &home.model.last().results[0];
    assert_has(shown, &["TITLE", "NOTES", "left out"]);
    assert!(shown.len() < 3_000, "{}", shown.len());
}

#[test]
fn a_persona_can_be_given_only_the_passages_of_a_long_file_that_match() {
    let home = quiet(|_| say("done"));
    let filler = "Nothing of note stands in this line.\n".repeat(2_000);
    home.write(
        "agents/precog/work/long",
        format!("{filler}A Zebra stands HERE.\n{filler}"),
    );
    home.write("agents/precog/work/short", "ALL-OF-IT");
    let files = ["work/long", "work/short"];
    let call = json!({"name": "editor", "task": "x", "files": files, "find": "zebra"});
    home.answers("precog", &[("persona", call)]);
    let given = &home.model.calls()[1].user;
    assert_has(
        given,
        &["only the passages that match", "HERE", "ALL-OF-IT"],
    );
    assert!(given.len() < 1_000, "{given}");
}
