//! Photos, voice notes and files, to and from each service.

use super::*;

fn with_photo(bot: &Bot) {
    bot.mock.state().file = Some(sample_bytes("photo.jpg"));
}

#[test]
fn a_photo_reaches_the_model_and_a_picture_and_a_file_come_back() {
    for dialect in SERVICES {
        let paths = json!({"paths": ["work/shot.jpg", "work/notes.md"]});
        let bot = Bot::new(dialect, steps([tool("attach", paths), say("ANSWER")]));
        bot.home
            .write("agents/cabal/work/shot.jpg", sample_bytes("photo.jpg"));
        bot.home.write("agents/cabal/work/notes.md", "FILE-CONTENT");
        with_photo(&bot);
        let _server = bot.serve();
        bot.mock
            .push(bot.mock.event_with_file("photo", "What is this?"));
        assert_has(bot.mock.post(1).text, &["ANSWER"]);
        until("all is sent", || bot.is_drained());

        let first = &bot.home.model.calls()[0];
        assert_eq!(first.pictures.len(), 1, "{}", dialect.name());
        assert_has(
            &first.user,
            &["What is this?", "agents/cabal/work/attachments/"],
        );
        assert_lacks(&first.user, &["../"]);
        let uploads = bot.mock.state().uploads.clone();
        assert_eq!(
            uploads.len(),
            if dialect.name() == "telegram" { 2 } else { 4 }
        );
        assert_has(uploads.concat(), &["SECRET-CAMERA", "FILE-CONTENT"]);
        assert_eq!(bot.mock.texts().len(), 1);
    }
}

#[test]
fn a_voice_note_is_transcribed_and_shown_back_or_the_reply_says_what_to_set() {
    for dialect in SERVICES {
        let speech = Site::api(|_, _| (200, json!({"text": "Scrub the pool"})));
        let bot = Bot::new(dialect, |_| say("ANSWER"));
        bot.mock.state().file = Some(sample_bytes("voice.oga"));
        let server = bot.serve();
        bot.mock.push(bot.mock.event_with_file("voice", ""));
        assert_has(bot.mock.post(1).text, &["[speech]"]);
        assert_eq!(bot.home.model.count(), 0);
        until("it is sent", || bot.is_drained());

        bot.set(
            &format!(
                "speech.model = 'ears/w'\nproviders.ears.base_url = '{}'",
                speech.url
            ),
            "",
        );
        let _server = restart(server, &bot);
        bot.mock.push(bot.mock.event_with_file("voice", ""));
        assert_eq!(bot.mock.post(2).text, "🎤 “Scrub the pool”");
        assert_has(bot.mock.post(3).text, &["ANSWER"]);
        assert_has(bot.home.model.last().user, &["Scrub the pool"]);
    }
}

#[test]
fn an_album_is_one_request_and_outlasts_a_kill_and_holds_up_no_command() {
    let bot = Bot::new(TELEGRAM, |_| say("ANSWER"));
    for caption in ["Which is broken?", ""] {
        let mut photo = bot.mock.event_with_file("photo", caption);
        photo.extra["media_group_id"] = "7".into();
        bot.mock.push(photo);
    }
    let server = bot.serve();
    assert_has(bot.answer("/status"), &["Spent today"]);
    bot.mock.settle();
    until("it is sent", || bot.is_drained());
    drop(server);

    with_photo(&bot);
    let _server = bot.serve();
    assert_has(bot.mock.post(2).text, &["ANSWER"]);
    assert_eq!(bot.home.model.count(), 1);
    assert_eq!(bot.home.model.last().pictures.len(), 2);
}

#[test]
fn a_file_that_cant_be_had_or_sent_is_named_and_holds_up_nothing() {
    let bot = Bot::new(
        SLACK,
        steps([
            tool("attach", json!({"paths": ["MEMORY.md"]})),
            say("ANSWER"),
        ]),
    );
    let elsewhere = Site::start(|_| page("200 OK", "x"));
    let _server = bot.serve();
    let mut foreign = bot.mock.event_with_file("photo", "x");
    foreign.extra["files"][0]["url_private_download"] = elsewhere.url.clone().into();
    bot.mock.push(foreign);
    assert_has(bot.mock.post(1).text, &["didn't get through"]);
    assert_eq!(elsewhere.requests(), [""; 0]);

    bot.mock.state().refuse = Some(|request| {
        let refusal = (200, json!({"ok": false, "error": "missing_scope"}));
        request.path.starts_with("/files.").then_some(refusal)
    });
    bot.mock.write("Send me that");
    assert_has(
        bot.mock.post(3).text,
        &["MEMORY.md", "files:write", "state/blobs/"],
    );
    until("it is done with", || bot.is_drained());
}

#[test]
fn slacks_own_transcript_is_used_and_shown_back() {
    let bot = Bot::echoing(SLACK);
    let _server = bot.serve();
    let mut clip = bot.mock.event_with_file("voice", "");
    clip.extra["files"][0]["transcription"] =
        json!({"status": "complete", "preview": {"content": "SPOKEN", "has_more": false}});
    bot.mock.push(clip);
    bot.mock.post(2);
    let mut texts = bot.mock.texts();
    texts.sort();
    assert_eq!(texts, ["🎤 “SPOKEN”", "🔹 cabal: SPOKEN"]);
}
