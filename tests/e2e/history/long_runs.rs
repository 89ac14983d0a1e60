//! A run near its step limit, and one that has failed there.

use super::*;

fn endless_writer() -> Home {
    let home = Home::new(|call| write(&format!("work/chapter{}.md", call.step), "x"));
    home.set(&format!("{QUIET}\nlimits.steps = 6"));
    home
}

#[test]
fn near_the_limit_the_model_is_told_once_to_wrap_up() {
    let home = endless_writer();
    work(&home, "daedalus", "x");
    let told: Vec<_> = home
        .model
        .calls()
        .iter()
        .map(|call| call.user.matches("Wrap up").count())
        .collect();
    assert_eq!(told, [0, 0, 0, 1, 1, 1]);
    assert_has(home.model.last().user, &["3 steps left"]);
}

#[test]
fn a_run_that_fails_names_what_it_made_and_retry_goes_on_from_there() {
    let home = endless_writer();
    let id = work(&home, "daedalus", "THE-NOVEL");
    assert_eq!(home.result()["status"], "failed");
    assert_eq!(home.result()["files"].as_array().unwrap().len(), 6);
    assert_has(
        home.run(&["inbox"], 0).out,
        &["Changed: agents/daedalus/work/chapter0.md"],
    );

    home.model.script(|_| say("done"));
    home.run(&["retry", &id], 0);
    home.tick(0);
    let opening = home.model.last().user;
    assert_has(
        &opening,
        &[
            "Go on from where that stopped",
            "chapter5.md",
            "not done within 6 steps",
        ],
    );
    assert_eq!(opening.matches("THE-NOVEL").count(), 1);
}

#[test]
fn a_retry_after_an_undo_starts_afresh_and_keeps_the_mark_of_what_was_read() {
    let home = endless_writer();
    let id = work(&home, "daedalus", "x");
    home.run(&["undo", &id], 0);
    home.model.script(|_| say("done"));
    home.run(&["retry", &id], 0);
    home.tick(0);
    assert_has(
        home.model.last().user,
        &["has undone its changes. Start afresh"],
    );
    assert_lacks(home.model.last().user, &["chapter5.md"]);

    let site = Site::start(|_| page("200 OK", "PLANTED"));
    home.set(&format!("{QUIET}\ndefaults.hosts = ['127.0.0.1']"));
    home.model.script(steps([
        tool("web_fetch", json!({"url": site.url})),
        status(400),
    ]));
    let id = work(&home, "precog", "x");
    home.model.script(|_| say("done"));
    let again = home.run(&["retry", &id], 0).out;
    home.tick(0);
    assert_has(home.model.last().user, &["PLANTED"]);
    assert_has(home.run(&["trace", again.trim()], 0).out, &["marked by"]);
}

#[test]
fn a_tick_that_has_run_a_command_does_not_say_that_nothing_was_done() {
    let home = quiet(|_| say(""));
    home.set(&format!("{QUIET}\nagents.tacitus.tools.exec = 'ask'"));
    home.begin("tacitus", &[exec("true"), exec("false")]);
    home.run(&["approve", home.approval().text("id")], 0);
    let printed = home.tick(0);
    assert_has(&printed, &["No letter was finished"]);
    assert_lacks(&printed, &["Nothing was done"]);
}
