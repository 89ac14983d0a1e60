//! `ask_owner`, `questions` and `answer`.

use super::*;

/// cabal hands on to daedalus, who asks with these arguments. Each repeats what it was told.
fn asking(arguments: Value) -> Home {
    home(move |call| match (call.who(), call.step) {
        ("cabal", 0) => handoff("daedalus", "set it up"),
        ("daedalus", 0) => tool("ask_owner", arguments.clone()),
        _ => say(&call.results[0]),
    })
}

fn which_tool() -> Value {
    json!({"question": "Which tool?", "options": ["restic", "kopia"]})
}

#[test]
fn a_question_from_down_a_handoff_waits_for_free_and_its_answer_counts_once() {
    let home = asking(which_tool());
    let thread = send(&home, "Set up backups");
    home.tick(0);
    home.tick(0);
    assert_eq!(home.model.count(), 2);
    let open = question(&home);
    assert_eq!(
        ["agent", "thread", "question", "options"].map(|field| open[field].clone()),
        [
            json!("daedalus"),
            json!(thread),
            json!("Which tool?"),
            json!(["restic", "kopia"])
        ]
    );
    assert_has(home.notice(), &["Which tool?", "2. kopia"]);
    assert_has(home.run(&["status"], 0).out, &["orchestrator questions"]);
    assert_eq!(listed(&home, "approvals").len(), 0);
    assert_eq!(home.problems(), "");

    let id = open.text("id");
    assert_has(home.run(&["approve", id], 2).err, &["orchestrator answer"]);
    home.run(&["answer", id, " "], 2);
    home.run(&["answer", id, "2"], 0);
    assert_has(home.run(&["answer", id, "1"], 2).err, &["answered"]);
    home.tick(0);
    assert_has(home.body("ok"), &["The owner answered: kopia"]);
    assert_eq!(home.notices(), [""; 0]);
    assert_eq!(listed(&home, "questions").len(), 0);
}

#[test]
fn a_number_is_no_choice_among_options_that_are_numbers() {
    let home = asking(json!({"question": "How many?", "options": ["2 disks", "4 disks"]}));
    send(&home, "x");
    home.tick(0);
    home.run(&["answer", question(&home).text("id"), "2"], 0);
    home.tick(0);
    assert_lacks(home.body("ok"), &["4 disks"]);
}

#[test]
fn once_the_time_is_up_the_default_holds_and_the_handoff_has_not_timed_out() {
    for (default, told) in [
        (json!("restic"), "your default holds: restic"),
        (Value::Null, "say what you assumed"),
    ] {
        let home = asking(json!({"question": "Which?", "default": default, "wait": "9d"}));
        home.ask("cabal", "x");
        home.tick_at(MONDAY, 0);
        home.tick_at(&after(MONDAY, 8 * 24 * 60), 0);
        assert_eq!(home.results().len(), 0);
        home.tick_at(&after(MONDAY, 9 * 24 * 60 + 1), 0);
        assert_has(home.body("ok"), &["Nobody answered in time", told]);
    }
}

#[test]
fn a_question_that_cant_be_put_tells_the_model_why() {
    let home = home(|_| say("unused"));
    let cases = [
        (json!({"question": " "}), "1 to 3000 characters"),
        (json!({"question": "x", "wait": "soon"}), "like \"30m\""),
        (json!({"question": "x", "wait": "61d"}), "up to \"60d\""),
        (
            json!({"question": "x", "options": vec!["a"; 11]}),
            "at most 10 options",
        ),
    ];
    let calls = cases.clone().map(|(arguments, _)| ("ask_owner", arguments));
    for (said, (_, expected)) in home.answers("cabal", &calls).iter().zip(cases) {
        assert_has(said, &[expected]);
    }
    assert_eq!(listed(&home, "questions").len(), 0);
}

#[test]
fn the_next_message_of_its_conversation_is_the_answer_and_no_other_is() {
    let home = asking(which_tool());
    talk(&home, "Set up backups");
    home.tick(0);
    home.run(&["send", "tacitus", "x", "--conversation", "kitchen"], 0);
    question(&home);
    let answered = home.run(
        &[
            "send",
            "cabal",
            "borg",
            "--conversation",
            "kitchen",
            "--wait",
        ],
        0,
    );
    assert_has(answered.out, &["The owner answered: borg"]);
}

#[test]
fn cancelling_or_steering_the_thread_takes_its_question_back() {
    for verb in [&["cancel", "last"][..], &["steer", "last", "Use borg"]] {
        let home = asking(which_tool());
        send(&home, "x");
        home.tick(0);
        let open = question(&home);
        home.run(verb, 0);
        assert_eq!(listed(&home, "questions").len(), 0);
        let late = home.run(&["answer", open.text("id"), "kopia"], 2);
        assert_has(late.err, &["withdrawn"]);
    }
}

#[test]
fn the_page_and_the_api_show_a_question_as_text_and_take_its_answer() {
    let home = asking(json!({"question": "<b>Which?</b>", "options": ["\"><i>"]}));
    let served = Served::start(&home, SETTINGS);
    let open_question = || {
        send(&home, "x");
        until("it asks", || listed(&home, "questions").len() == 1);
        question(&home).text("id").to_owned()
    };

    let id = open_question();
    assert_eq!(served.get("/api/v1/questions").json()[0]["id"], id);
    let page = served.get("/approvals").body;
    assert_has(&page, &["Which?"]);
    assert_lacks(&page, &["<b>Which", "<i>"]);
    let route = format!("/api/v1/questions/{id}/answer");
    served.post(&route, json!({"text": "BY API"})).is(200);
    until("the result", || home.results().len() == 1);
    assert_has(home.body("ok"), &["BY API"]);

    let id = open_question();
    let form = ["Content-Type: application/x-www-form-urlencoded"];
    let route = format!("POST /approvals/{id}");
    served
        .send(&route, &form, "answer=answer&note=BY+PAGE")
        .is(303);
    until("the result", || home.results().len() == 2);
    assert_has(&home.model.last().results[0], &["BY PAGE"]);
}
