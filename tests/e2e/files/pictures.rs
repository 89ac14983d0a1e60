//! What a model is shown of a picture, and what that may cost.

use super::*;

#[test]
fn a_photo_arrives_upright_small_and_bare_in_every_format_and_from_a_tool_too() {
    for api in APIS {
        let read = tool("read", json!({"path": "work/a.jpg"})).and("ls", json!({"path": "work"}));
        let home = Home::speaking(api, steps([read, say("done")]));
        home.set(QUIET)
            .write("agents/cabal/work/a.jpg", sample_bytes("photo.jpg"));
        let last = shown(&home, "photo.jpg");
        assert_eq!(last.pictures.len(), 2, "{api}");
        assert_eq!(last.pictures[0], last.pictures[1]);
        let pixels = image::load_from_memory(&last.pictures[0])
            .unwrap()
            .into_rgb8();
        assert_eq!(pixels.dimensions(), (1_500, 2_000));
        let [red, _, blue] = pixels[(750, 100)].0;
        assert!(red > 200 && blue < 50, "red belongs on top");
        assert_lacks(
            String::from_utf8_lossy(&last.pictures[0]),
            &["Exif", "SECRET-CAMERA"],
        );
        let journal = home.read(&format!(
            "state/runs/{}.jsonl",
            home.result().text("thread")
        ));
        assert_lacks(journal, &["/9j/"]);
    }
}

#[test]
fn an_iphones_format_and_a_scanned_pdf_arrive_as_pictures() {
    let home = home();
    assert_eq!(shown(&home, "photo.heic").pictures.len(), 1);
    let scan = shown(&home, "scan.pdf");
    assert_has(&scan.user, &["[Picture: scan.pdf, page 1]"]);
    let pixels = image::load_from_memory(&scan.pictures[0])
        .unwrap()
        .into_luma8();
    assert!(
        pixels.pixels().any(|pixel| pixel.0[0] < 128),
        "the page is blank"
    );
}

#[test]
fn a_model_that_cant_see_gets_the_text_and_is_told_what_it_misses() {
    let refusal = json!({"message": "unknown variant `image_url`, expected `text`"});
    for (settings, calls) in [("providers.local.vision = false", 1), ("", 2)] {
        let refusal = refusal.clone();
        let home = Home::speaking("openai", move |call| match call.pictures.len() {
            0 => say("done"),
            _ => fail(400, refusal.clone()),
        });
        home.set(&format!("{QUIET}\n{settings}"));
        let last = shown(&home, "chromium-english.pdf");
        assert_has(last.user, &["Total 4711", "your model can't see it"]);
        assert_eq!(home.model.count(), calls);
    }
}

#[test]
fn a_picture_is_reserved_by_its_tokens_and_not_by_its_bytes() {
    let reserved = |attach: &[&str]| {
        let home = home();
        home.set("prices.'local/big' = {input = 1000, output = 0, cache_write = 1000}\nbudget = {day = 99, agent_day = 99, thread = 99}");
        home.run(&[&["send", "cabal", "x", "--wait"], attach].concat(), 0);
        let journal = home.read(&format!(
            "state/runs/{}.jsonl",
            home.result().text("thread")
        ));
        let lines = journal
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines
            .filter_map(|line| line["reserved_usd"].as_f64())
            .sum::<f64>()
    };
    let thousands_of_tokens = reserved(&["--attach", &sample("photo.jpg")]) - reserved(&[]);
    assert!(
        (4.8..5.5).contains(&thousands_of_tokens),
        "{thousands_of_tokens}"
    );
}

#[test]
fn read_shows_the_pages_that_are_asked_for_and_a_persona_can_be_given_files() {
    let home = home();
    home.write(
        "agents/cabal/work/a.pdf",
        sample_bytes("pdftex-english.pdf"),
    );
    home.write("agents/cabal/work/b.jpg", sample_bytes("photo.jpg"));
    let read = |pages: Value| ("read", json!({"path": "work/a.pdf", "pages": pages}));
    let given = json!({"name": "editor", "task": "x", "files": ["work/a.pdf", "work/b.jpg"]});
    let said = home.answers(
        "cabal",
        &[
            read(Value::Null),
            read("2-3".into()),
            read(9.into()),
            ("persona", given),
        ],
    );
    assert_has(&said[0], &["[Page 4 of 4]"]);
    assert_has(&said[1], &["[Picture: work/a.pdf, page 3]"]);
    assert_has(&said[2], &["only the pages 1 to 4"]);
    assert_eq!(home.model.last().pictures.len(), 2);
    let editor = &home.model.calls()[1];
    assert_has(&editor.user, &["Total 4711"]);
    assert_eq!(editor.pictures.len(), 1);
}

#[test]
fn a_photo_joins_an_active_run_and_the_next_turn_knows_where_it_lies() {
    let gate = Gate::default();
    let held = gate.clone();
    let home = Home::new(move |_| say(held.pass().to_string()));
    let talk = |more: &[&str]| {
        home.run(
            &[&["send", "cabal", "--conversation", "c"], more].concat(),
            0,
        )
    };
    home.set(QUIET);
    talk(&["What is this light?"]);
    let mut tick = home.start_tick();
    until("the call", || home.model.count() == 1);
    talk(&["--attach", &sample("photo.jpg")]);
    gate.open();
    assert_eq!(tick.code(), Some(0));
    assert_eq!(home.model.last().pictures.len(), 1);
    assert_eq!(home.model.count(), 2);
    talk(&["And the other one?", "--wait"]);
    assert_has(home.model.last().user, &["work/attachments/", "photo.jpg"]);
}

#[test]
fn a_screenshot_of_a_whole_page_is_cut_into_pieces_that_can_be_read() {
    let home = home();
    let path = home.outside.path().join("page.png");
    image::GrayImage::new(400, 5_000).save(&path).unwrap();
    home.run(
        &[
            "send",
            "cabal",
            "--attach",
            path.to_str().unwrap(),
            "--wait",
        ],
        0,
    );
    let heights = home.model.last().pictures.into_iter();
    let heights: Vec<_> = heights
        .map(|png| image::load_from_memory(&png).unwrap().height())
        .collect();
    assert_eq!(heights, [2_000, 2_000, 1_000]);
}
