//! Unread mail, from a real Dovecot.

use super::*;

const JOB: &str = "[[jobs]]\nname = 'mail'\nagent = 'cabal'\nevery = '1h'\nskill = 'mail'";

fn subjects(home: &Home) -> Vec<String> {
    let facts = facts_in(&home.model.last());
    let unread = facts["mail"]["personal"]["unread"].as_array().unwrap();
    unread
        .iter()
        .map(|message| message.text("subject").to_owned())
        .collect()
}

#[test]
#[ignore = "needs dovecot and openssl; .ci/install installs them"]
fn only_news_calls_a_model_a_failed_run_loses_none_and_nothing_is_marked_as_read() {
    let dovecot = Dovecot::start();
    let home = home_with(&(dovecot.settings() + JOB), |call| {
        if call.serial == 1 {
            status(400)
        } else {
            say("NEWS")
        }
    });
    let check = |code| home.run(&["jobs", "run", "mail"], code);
    dovecot.deliver("cur/0:2,S", "Subject: READ\r\n\r\nx");
    check(0);
    assert_eq!(home.model.count(), 0);

    let first = dovecot.deliver("new/1", "Subject: ONE\r\n\r\nx");
    check(0);
    check(0);
    assert_eq!(home.model.count(), 1);
    assert_eq!(subjects(&home), ["ONE"]);

    dovecot.deliver("new/2", "Subject: TWO\r\n\r\nx");
    check(1);
    check(0);
    assert_eq!(subjects(&home), ["TWO"]);
    assert_eq!(home.model.count(), 3);

    home.run(&["skills", "run", "mail"], 0);
    assert_eq!(subjects(&home), ["TWO", "ONE"], "whoever asks is shown all");
    assert!(
        first.exists(),
        "even a message that only stopped being new would have moved"
    );
}

#[test]
#[ignore = "needs dovecot and openssl; .ci/install installs them"]
fn real_messages_are_readable_in_any_folder_and_a_flood_is_cut() {
    let dovecot = Dovecot::start();
    dovecot.make_folder(".&jSZTVQ- &- more");
    let mut message = b"From: =?UTF-8?Q?J=C3=BCrgen?= <j@a.example>\r\nSubject: =?GB2312?B?xOO6ww==?=\r\n\
        Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: text/html; charset=iso-8859-1\r\n\r\n\
        <style>p {}</style><p>Gr\xfc\xdfe &amp; <a href='https://t.example/long/path'>more</a></p><table><td>2<td>15.00</table>\r\n--b\r\n\
        Content-Type: application/pdf; name=bill.pdf\r\nContent-Transfer-Encoding: base64\r\n\r\n".to_vec();
    message.extend(
        "QUJD"
            .repeat(19)
            .as_bytes()
            .iter()
            .chain(b"\r\n")
            .cycle()
            .take(2 << 20),
    );
    dovecot.deliver(".&jSZTVQ- &- more/new/1", message);
    // The other port starts in plain text, and is upgraded.
    let url = format!("imap://127.0.0.1:{}/账单 & more", dovecot.plain_port);
    let home = home_with(&dovecot.settings_for(&url), |_| say("done"));
    home.run(&["skills", "run", "mail"], 0);
    let mut shown = facts_in(&home.model.last())["mail"]["personal"]["unread"][0].take();
    assert!(shown["received"].take().is_string());
    let expected = json!({
        "from": "<j@a.example> Jürgen", "subject": "你好", "received": null, "text": "Grüße & more <https://t.example> | 2 | 15.00",
        "files": ["bill.pdf", "[and perhaps more]"],
    });
    assert_eq!(shown, expected);

    for number in 0..130 {
        dovecot.deliver(
            &format!("new/{number:03}"),
            format!("Subject: x\r\n\r\n{}", "word ".repeat(9_000)),
        );
    }
    home.set(&dovecot.settings())
        .run(&["skills", "run", "mail"], 0);
    assert_eq!(
        facts_in(&home.model.last())["mail"]["personal"]["more_unread"],
        30
    );
    assert!(home.model.last().user.len() < 40_000);
}

#[test]
#[ignore = "needs dovecot and openssl; .ci/install installs them"]
fn a_mailbox_that_cannot_be_read_is_a_failure_with_its_remedy_and_no_call() {
    let dovecot = Dovecot::start();
    let mut home = home_with("", |_| say("done"));
    let unpinned = dovecot.settings().replace("certificate", "# certificate");
    let digits = dovecot.certificate.fingerprint.rsplit('=').next().unwrap();
    let no_folder = dovecot.settings_for(&format!("127.0.0.1:{}/Nowhere", dovecot.tls_port));
    for (settings, password, remedy) in [
        (unpinned, PASSWORD, digits),
        (
            no_folder,
            PASSWORD,
            "can't open the folder Nowhere (Mailbox doesn't exist",
        ),
        (dovecot.settings(), "a wrong password", "app password"),
        (dovecot.settings(), "", "PASSWORD is not set"),
    ] {
        home.env = vec![("PASSWORD".into(), password.into())];
        let ran = home.set(&settings).run(&["skills", "run", "mail"], 1);
        assert_has(ran.out + &ran.err, &["[mail.personal]", remedy]);
    }
    assert_has(home.run(&["doctor"], 1).out, &["PASSWORD is not set"]);
    assert_eq!(home.model.count(), 0);
}

#[test]
#[ignore = "needs dovecot and openssl; .ci/install installs them"]
fn no_message_is_lost_behind_a_flood_or_a_long_pause_and_a_long_one_is_decoded() {
    let dovecot = Dovecot::start();
    let home = home_with(&(dovecot.settings() + JOB), |_| say("NEWS"));
    let bank = format!(
        "Subject: BANK\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\
         Content-Type: text/plain\r\nContent-Transfer-Encoding: base64\r\n\r\n{}--b--\r\n",
        ("UGF5IG5vdy4g".repeat(6) + "\r\n").repeat(3_000)
    );
    dovecot.deliver("new/1", bank);
    home.run(&["skills", "run", "mail"], 0);
    assert_has(home.model.last().user, &["Pay now. Pay now."]);

    for number in 0..100 {
        dovecot.deliver(&format!("new/2{number:02}"), "Subject: x\r\n\r\nx");
    }
    home.run(&["jobs", "run", "mail"], 0);
    assert_eq!(subjects(&home).len(), 100);
    home.run(&["--now", &morning(20), "jobs", "run", "mail"], 0);
    assert_eq!(subjects(&home), ["BANK"]);
}
