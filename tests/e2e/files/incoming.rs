//! The ways in, and files that can't be read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

#[test]
fn documents_from_real_programs_give_their_text() {
    let home = home();
    let english = [
        "The first office finished its backup & verified every",
        "4711",
    ];
    let chinese = ["第一办公室的文件已于星期二备份完毕", "4711"];
    for (name, words) in [
        ("libreoffice-english.pdf", english),
        ("chromium-english.pdf", english),
        ("pdftex-english.pdf", english),
        ("libreoffice-english.docx", english),
        ("pandoc-english.docx", english),
        ("libreoffice-chinese.pdf", chinese),
        ("chromium-chinese.pdf", chinese),
        ("libreoffice-chinese.docx", chinese),
    ] {
        let text = shown(&home, name).user;
        assert_has(&text, &words);
        assert_has(&text, &["<outside"]);
        assert_lacks(&text, &["备份报告备份报告"]);
    }
}

#[test]
fn a_dropped_file_is_a_request_whatever_its_name() {
    let home = home();
    home.drop_file(
        "cabal",
        "Scan 1.PDF",
        sample_bytes("chromium-english.pdf"),
        0,
    );
    home.drop_file("precog", "IMG_0001", sample_bytes("photo.jpg"), 60);
    home.tick(0);
    let mut calls = home.model.calls();
    calls.sort_by(|one, other| one.who().cmp(other.who()));
    assert_has(&calls[0].user, &["See to this file: Scan 1.PDF", "4711"]);
    assert_eq!(calls[1].pictures.len(), 1);
    assert_eq!(home.results().len(), 2);
}

#[test]
fn a_letters_paths_are_copied_once_and_a_retry_needs_them_no_more() {
    let home = Home::new(in_turn([status(400), say("done")]));
    home.set(QUIET);
    let log = home.write("../a.log", format!("THE LOG, with {KEY}"));
    home.write("notes/b.csv", "THE TABLE");
    let letter = json!({"id": 7, "Attachments": ["~/a.log", {"path": "notes/b.csv"}]});
    home.drop("cabal", letter.clone());
    home.tick(1);
    let shown = home.model.last().user;
    assert_has(&shown, &["THE LOG, with [secret MODEL_KEY]", "THE TABLE"]);
    let copy = shown
        .split("[Attached: ")
        .nth(1)
        .unwrap()
        .split(']')
        .next()
        .unwrap();
    assert_lacks(home.read(copy), &[KEY]);

    home.drop("cabal", letter);
    home.tick(0);
    assert_eq!(home.model.count(), 1);
    std::fs::remove_file(log).unwrap();
    home.run(&["retry", "7"], 0);
    home.tick(0);
    assert_has(home.model.last().user, &["THE LOG"]);
}

#[test]
fn a_path_that_cant_be_attached_refuses_the_letter_and_says_why() {
    let home = home();
    let huge = std::fs::File::create(home.root.join("huge.bin")).unwrap();
    huge.set_len(101 << 20).unwrap();
    for (paths, cause) in [
        (json!("missing.png"), "missing.png: No such file"),
        (json!(["agents"]), "not a plain file"),
        (json!(["huge.bin"]), "over 100 MiB"),
        (json!(vec!["a"; 21]), "20 attachments"),
    ] {
        home.drop("cabal", json!({"task": "x", "attachments": paths}));
        home.tick(1);
        assert_has(home.notices().concat(), &[cause]);
    }
    assert_has(
        home.run(&["send", "cabal", "--attach", "no.pdf"], 2).err,
        &["can't attach no.pdf"],
    );
    assert_eq!(home.ls("cabal/.failed").len(), 4);
    assert_eq!(home.model.count(), 0);
}

/// A PNG's header that claims this size, with no pixels after it.
fn vast_png() -> Vec<u8> {
    let mut png = Vec::new();
    let encoder = image::codecs::png::PngEncoder::new(&mut png);
    image::GrayImage::new(1, 1)
        .write_with_encoder(encoder)
        .unwrap();
    png[16..24].copy_from_slice(&[30_000_u32.to_be_bytes(); 2].concat());
    let mut sum = flate2::Crc::new();
    sum.update(&png[12..29]);
    png[29..33].copy_from_slice(&sum.sum().to_be_bytes());
    png
}

#[test]
fn a_file_that_cant_be_read_gets_its_cause_at_no_cost_and_is_kept() {
    let home = home();
    let word = sample_bytes("pandoc-english.docx");
    for (name, bytes, cause) in [
        ("locked.pdf", sample_bytes("locked.pdf"), "encrypted"),
        ("cut.pdf", b"%PDF-1.4\nnothing".to_vec(), "damaged"),
        (
            "cut.jpg",
            sample_bytes("photo.jpg")[..40_000].to_vec(),
            "stops short",
        ),
        ("excel.csv", b"Ger\xe4t;Preis".to_vec(), "UTF-8"),
        ("cut.docx", word[..word.len() - 40].to_vec(), "damaged"),
        ("vast.png", vast_png(), "over 250 megapixels"),
        ("a.gz", vec![0x1f, 0x8b, 8, 0, 0, 0], "application/gzip"),
        ("noise", vec![0, 1, 2, 255], "no known type"),
    ] {
        let path = home.write(&format!("../{name}"), &bytes);
        let said = home
            .run(
                &[
                    "send",
                    "cabal",
                    "--attach",
                    path.to_str().unwrap(),
                    "--wait",
                ],
                1,
            )
            .out;
        assert_has(&said, &[name, cause]);
        let kept = said
            .split("kept as ")
            .nth(1)
            .unwrap()
            .trim()
            .trim_end_matches('.');
        assert_eq!(std::fs::read(home.root.join(kept)).unwrap(), bytes);
    }
    assert_eq!(home.model.count(), 0);

    home.write("agents/precog/work/a.pdf", sample_bytes("locked.pdf"));
    assert_has(
        &home.answers("precog", &[("read", json!({"path": "work/a.pdf"}))])[0],
        &["encrypted"],
    );
}

#[test]
fn a_copy_follows_no_link_that_an_agent_has_left() {
    let home = home();
    let elsewhere = home.write("../elsewhere/a", "");
    home.write("agents/cabal/work/b", "");
    let attachments = home.root.join("agents/cabal/work/attachments");
    std::os::unix::fs::symlink(elsewhere.parent().unwrap(), attachments).unwrap();
    let call = shown(&home, "photo.jpg");
    assert_has(call.user, &["no copy in work/"]);
    assert_eq!(call.pictures.len(), 1);
    assert_eq!(elsewhere.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn the_api_hands_over_bytes_and_never_a_path() {
    let home = Home::new(steps([
        tool("attach", json!({"paths": ["MEMORY.md"]})),
        say("done"),
    ]));
    let served = Served::start(&home, QUIET);
    let post = |attachments: Value| {
        served.post(
            "/api/v1/requests",
            json!({"id": 1, "attachments": attachments}),
        )
    };
    post(json!(["keys.env"])).is(400);
    post(json!([{"path": "keys.env"}])).is(400);
    post(json!([{"name": "a", "data": "%%"}])).is(400);

    let long = "LINE\n".repeat(400_000);
    let files = json!([
        {"name": "../../../evil.png", "data": BASE64_STANDARD.encode(sample_bytes("photo.jpg"))},
        {"name": "long.txt", "data": BASE64_STANDARD.encode(long)},
    ]);
    let id = post(files.clone()).is(202).json().text("id").to_owned();
    let done = served.get(&format!("/api/v1/requests/{id}?wait=60")).json();
    let first = &home.model.calls()[0];
    assert_has(&first.user, &["/evil.png]", "`read` it from offset"]);
    assert_lacks(&first.user, &["../"]);
    assert_eq!(first.pictures.len(), 1);
    let path = done["attachments"][0].text("path");
    assert_eq!(
        served.get(&format!("/api/v1/{path}")).is(200).body,
        "MEMORY-OF-cabal\n"
    );
    served.get("/api/v1/state/blobs/..%2Fweb-token").is(404);
    post(files).is(200);
    post(json!([{"name": "long.txt", "data": "eA=="}])).is(202);
}

#[test]
fn a_photo_that_is_half_copied_waits_for_the_rest_and_a_dropped_log_is_material() {
    let home = home();
    let photo = sample_bytes("photo.jpg");
    home.drop_file("cabal", "a.jpg", &photo[..40_000], 5);
    home.tick(0);
    assert_eq!(home.model.count(), 0);
    home.drop_file("cabal", "a.jpg", &photo, 5);
    home.tick(0);
    assert_eq!(home.model.last().pictures.len(), 1);
    home.drop_file("cabal", "syslog.log", "disk 3 failed", 5);
    home.tick(0);
    assert_has(
        home.model.last().user,
        &["<outside source=\"syslog.log\">\ndisk 3 failed"],
    );
}

#[test]
fn a_glob_attaches_every_file_and_a_reply_has_them_again() {
    let home = home();
    let files = [sample("photo.jpg"), sample("photo.heic")];
    home.run(
        &[
            "send", "cabal", "Compare", "--attach", &files[0], &files[1], "--wait",
        ],
        0,
    );
    assert_eq!(home.model.last().pictures.len(), 2);
    home.run(&["reply", "last", "And the colour?", "--wait"], 0);
    assert_eq!(home.model.last().pictures.len(), 2);
}

#[test]
fn what_tex_draws_in_its_own_ways_is_read_as_letters() {
    assert_has(
        shown(&home(), "pdftex-accents.pdf").user,
        &["Müller’s café", "The office of Müller"],
    );
}
