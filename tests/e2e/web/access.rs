//! Who may reach the page: the token, the cookie, hosts and other sites.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{FORM, REQUESTS, TOKEN_FILE, VIEWS, ask, outcome, submit};
use crate::support::*;

fn sign_in(served: &Served, more: &str) -> Response {
    served
        .knock(
            "POST /sign-in",
            &[FORM],
            &format!("token={}{more}", served.token),
        )
        .is(303)
}

fn cookie(served: &Served) -> String {
    format!(
        "Cookie: other=é; {}",
        sign_in(served, "")
            .header("set-cookie")
            .split(';')
            .next()
            .unwrap()
    )
}

#[test]
fn nothing_is_shown_or_done_without_the_token() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let writes = [
        "/chat/cabal",
        "/inbox",
        "/approvals/x",
        "/actions",
        "/inbox/unarchive",
        "/edit/shared/global/VOICE.md",
        REQUESTS,
        "/api/v1/webhooks/cabal",
    ]
    .map(|path| format!("POST {path}"));
    let reads = VIEWS.iter().chain(&[
        "/threads/x",
        "/events",
        "/files",
        "/digest",
        "/edit/shared/global/VOICE.md",
        "/metrics",
        "/api/v1/status",
        "/api/v1/requests/x",
    ]);
    let short = format!("Authorization: Bearer {}", &served.token[1..]);
    let long = format!("Authorization: Bearer {}0", served.token);
    let forged = cookie(&served).replace('.', "0.");
    for request in reads
        .map(|path| format!("GET {path}?token={}", served.token))
        .chain(writes)
    {
        for credentials in [
            "Accept: */*",
            "Authorization: Bearer ",
            &short,
            &long,
            &forged,
        ] {
            assert_lacks(
                served
                    .knock(&request, &[FORM, credentials], "text=x")
                    .is(401)
                    .body,
                &["tacitus"],
            );
        }
    }
    let refused = served
        .knock("POST /sign-in", &[FORM], "token=wrong")
        .is(401);
    assert_has(refused.body, &["That is not the token", "state/web-token"]);
    assert_lacks(refused.head, &["set-cookie"]);
    // The API is for programs, so a browser that is signed in lends it nothing.
    served
        .knock("GET /api/v1/status", &[&cookie(&served)], "")
        .is(401);
    assert_eq!(home.ls("cabal").len(), 0);
    assert_eq!(home.model.count(), 0);
}

#[test]
fn a_cookie_is_strict_holds_no_token_and_runs_out() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let signed = sign_in(&served, "&back=/spend%3Fdays%3D30");
    assert_eq!(signed.header("location"), "/spend?days=30");
    assert_has(
        signed.header("set-cookie"),
        &["; HttpOnly", "; SameSite=Strict"],
    );
    assert_lacks(signed.header("set-cookie"), &[&served.token, "Secure"]);
    for elsewhere in [
        "https://other.example",
        "//other.example",
        "/%5Cother.example",
        "/%09/other.example",
        "/%0Ax:y",
    ] {
        assert_eq!(
            sign_in(&served, &format!("&back={elsewhere}")).header("location"),
            "/"
        );
    }
    let https = format!("Origin: https://{}", served.address);
    assert_has(
        served
            .knock(
                "POST /sign-in",
                &[FORM, &https],
                &format!("token={}", served.token),
            )
            .head,
        &["; secure"],
    );

    let cookie = cookie(&served);
    drop(served);
    let now = chrono::Utc::now().to_rfc3339();
    for (days, status) in [(29, 200), (31, 401)] {
        let later = Served::with(
            &home,
            &["--now", &after(&now, days * 24 * 60), "serve", "--web"],
        );
        later.knock("GET /", &[&cookie], "").is(status);
    }
}

#[test]
fn foreign_hosts_other_sites_and_large_bodies_are_refused() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "web.hosts = ['Team.lan']");
    for host in [
        "localhost:1",
        "LOCALHOST",
        "[::1]:8470",
        "192.168.1.9",
        "team.lan:443",
    ] {
        served
            .send("GET /", &[&format!("Host: {host}")], "")
            .is(200);
    }
    for host in [
        "other.example",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "a.team.lan",
        "",
    ] {
        for request in ["GET /", "GET /metrics", "POST /sign-in"] {
            assert_has(
                served
                    .send(request, &[&format!("Host: {host}")], "")
                    .is(403)
                    .body,
                &["hosts", "[web]"],
            );
        }
    }
    let cookie = cookie(&served);
    let own = format!("Origin: http://{}", served.address);
    let others = [
        "Origin: http://other.example",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
    ];
    for from in others
        .iter()
        .chain(&["Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"])
    {
        served
            .knock("POST /chat/cabal", &[FORM, &cookie, from], "text=x")
            .is(403);
        served
            .send(&format!("POST {REQUESTS}"), &[from], r#"{"text": "x"}"#)
            .is(403);
    }
    let large = "x".repeat(1 << 20);
    assert_has(
        served
            .post(REQUESTS, json!({"text": large}))
            .is(413)
            .json()
            .text("error"),
        &["too large", "work/"],
    );
    submit(&served, "/chat/cabal", &format!("text={large}x")).is(413);
    served
        .knock(
            "POST /sign-in",
            &[FORM],
            &format!("token={}", &large[..10_000]),
        )
        .is(413);

    served
        .knock("POST /chat/cabal", &[FORM, &cookie, &own], "text=mine")
        .is(303);
    until("the result", || home.results().len() == 1);
    assert_eq!(home.model.count(), 1);
    for response in [
        served.get("/"),
        served.get("/nowhere").is(404),
        served.knock("GET /", &[], ""),
    ] {
        assert_has(
            &response.head,
            &[
                "default-src 'none'",
                "frame-ancestors 'none'",
                "nosniff",
                "no-store",
            ],
        );
        assert_lacks(&response.head, &["unsafe-", "access-control"]);
    }
}

#[test]
fn the_token_is_private_masked_and_replaced_when_its_file_is_deleted() {
    let home = Home::new(|_| say("done"));
    let mut served = Served::start(&home, "defaults.read = ['~']");
    let path = home.root.join(TOKEN_FILE);
    let old = served.token.clone();
    let cookie = cookie(&served);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(old.len(), 64);

    home.model
        .script(steps([tool("read", json!({"path": path})), say("done")]));
    outcome(
        &served,
        &ask(&served, json!({"text": format!("It is {old}.")})),
    );
    assert_has(
        home.model.last().all(),
        &["It is [secret web token].", "you may not read"],
    );
    assert_lacks(home.model.last().all() + &served.log(), &[&old]);
    assert_has(served.log(), &[TOKEN_FILE]);

    fs::remove_file(&path).unwrap();
    served.says("a new token");
    served.get("/metrics").is(401);
    served.knock("GET /", &[&cookie], "").is(401);
    served.find_page(&home);
    served.get("/metrics").is(200);

    drop(served);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    assert_has(
        home.run(&["serve", "--web"], 2).err,
        &["other users may open", "chmod 600"],
    );
    home.run(&["init"], 0);
    assert_has(home.read(".gitignore"), &["/state/web-token\n"]);
}

#[test]
fn a_token_can_come_from_a_variable() {
    let mut home = Home::new(|_| say("done"));
    home.set("[web]\nenabled = true\nlisten = 'localhost:0'\ntoken_env = 'PAGE_TOKEN'");
    assert_has(
        home.run(&["serve"], 2).err,
        &["PAGE_TOKEN is not set", "keys.env"],
    );
    home.env = vec![("PAGE_TOKEN".into(), "short".into())];
    assert_has(home.run(&["serve"], 2).err, &["could be guessed"]);
    home.env = vec![("PAGE_TOKEN".into(), "a-dummy-token-for-tests".into())];
    let mut served = Served::with(&home, &["serve"]);
    served.token = home.env[0].1.clone();
    outcome(&served, &ask(&served, json!({"text": served.token})));
    assert_has(home.model.last().user, &["[secret PAGE_TOKEN]"]);
    assert!(!home.root.join(TOKEN_FILE).exists());
}

#[test]
fn signing_out_ends_that_session_for_every_copy_of_its_cookie_and_no_other() {
    let home = Home::new(|_| say("done"));
    let served = Served::start(&home, "");
    let phone = cookie(&served);
    let desk = cookie(&served);
    served.knock("POST /sign-out", &[&phone], "").is(303);
    served.knock("GET /", &[&phone], "").is(401);
    drop(served);
    let served = Served::start(&home, "");
    served.knock("GET /", &[&phone], "").is(401);
    served.knock("GET /", &[&desk], "").is(200);
}
