//! Services as home labs have them: with other ways to sign in, their own certificates, and large replies.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use crate::support::*;

fn call(home: &Home, url: &str, more: &str) -> String {
    home.set(&format!(
        "[services.box]\nurl = '{url}'\nagents = ['cabal']\n{more}"
    ));
    home.answers("cabal", &[("service", json!({"name": "box", "path": "/"}))])
        .remove(0)
}

#[test]
fn each_scheme_is_sent_and_none_comes_back_to_the_model() {
    let echo = Site::listen(|_, request| page("200 OK\r\nconnection: close", request));
    let mut home = Home::new(|_| say("done"));
    for (settings, secret, header) in [
        (
            "user = 'admin'\npassword_env = 'BOX'",
            "pass wörd",
            "authorization: Basic YWRtaW46cGFzcyB3w7ZyZA==",
        ),
        (
            "token_env = 'BOX'\ntoken_scheme = 'Token'",
            "a-long-token",
            "authorization: Token a-long-token",
        ),
        (
            "token_env = 'BOX'",
            "Basic ZHVtbXk6ZHVtbXk=",
            "authorization: Basic ZHVtbXk6ZHVtbXk=",
        ),
        (
            "token_env = 'BOX'\ntoken_header = 'X-Key'",
            "Key a-long-token",
            "x-key: Key a-long-token",
        ),
    ] {
        home.env = vec![("BOX".into(), secret.into())];
        let shown = call(&home, &echo.url, settings);
        assert_has(echo.requests().pop().unwrap(), &[header]);
        assert_has(&shown, &["[secret BOX]"]);
        assert_lacks(shown, &[header.rsplit(' ').next().unwrap()]);
    }
}

#[test]
fn a_login_that_is_half_given_is_refused_with_its_remedy() {
    let home = Home::new(|_| say("done"));
    for (lines, remedy) in [
        ("url = 'http://me:hunter2@box'", "`user` and `password_env`"),
        ("url = 'http://box'\nuser = 'me'", "set both"),
        (
            "url = 'http://box'\nuser = 'me'\npassword_env = 'A'\ntoken_env = 'B'",
            "not both",
        ),
        (
            "url = 'https://box'\ncertificate = 'cert.pem'",
            "openssl x509",
        ),
    ] {
        let error = home
            .set(&format!("[services.box]\n{lines}"))
            .run(&["tick", "--all"], 2)
            .err;
        assert_has(&error, &["line", remedy]);
    }
}

#[test]
#[ignore = "needs openssl; .ci/install installs it"]
fn a_self_signed_certificate_holds_once_it_is_pinned_or_trusted_and_no_other_does() {
    let mut home = Home::new(|_| say("done"));
    let certificate = Certificate::make(home.outside.path(), "IP:127.0.0.1");
    let port = free_port();
    let mut server = Command::new("openssl");
    server.args(["s_server", "-www", "-accept", &format!("127.0.0.1:{port}")]);
    server
        .arg("-cert")
        .arg(&certificate.file)
        .arg("-key")
        .arg(&certificate.key);
    let _server = Running(
        server
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    until("it listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    let url = format!("https://127.0.0.1:{port}");
    let by_another_name = format!("https://localhost:{port}");
    let digits = certificate.fingerprint.rsplit('=').next().unwrap();

    assert_has(
        call(&home, &url, ""),
        &["not trusted", &format!("certificate = \"{digits}\"")],
    );
    for typed in [
        certificate.fingerprint.clone(),
        digits.replace(':', "").to_lowercase(),
    ] {
        assert_has(
            call(&home, &by_another_name, &format!("certificate = '{typed}'")),
            &["[HTTP 200"],
        );
    }

    home.env = vec![(
        "SSL_CERT_FILE".into(),
        certificate.file.to_str().unwrap().into(),
    )];
    assert_has(call(&home, &url, ""), &["[HTTP 200"]);
    assert_has(
        call(&home, &by_another_name, ""),
        &["Not fetched", "not valid for name"],
    );
    let wrong = format!("certificate = '{}'", "ab".repeat(32));
    assert_has(call(&home, &url, &wrong), &["not the pinned one", digits]);
}
