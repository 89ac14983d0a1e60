//! Headers, proxies and certificates.

use crate::support::*;

/// No name under `.invalid` resolves, so only a proxy of the test's own can get anywhere with it.
const FAR_AWAY: &str = "providers.local.base_url = 'http://models.invalid'";

#[test]
fn headers_go_with_each_request_and_their_secrets_are_masked() {
    let mut home = Home::new(|_| say("done"));
    home.set(
        "[providers.local.headers]\nAnthropic-Workspace-Id = 'wrkspc_1'\n\
         cf-aig-authorization = 'Bearer ${GATE}'\nx-proxy-token = 'the-written-secret'",
    );
    home.ask("cabal", "the-gates-secret and the-written-secret");
    assert_has(home.tick(1), &["GATE is not set, and `headers` needs it"]);

    home.env.push(("GATE".into(), "the-gates-secret".into()));
    home.tick(0);
    let Call { headers, user, .. } = home.model.last();
    assert_eq!(headers["anthropic-workspace-id"], "wrkspc_1");
    assert_eq!(headers["cf-aig-authorization"], "Bearer the-gates-secret");
    assert_lacks(user, &["the-gates-secret", "the-written-secret"]);
}

#[test]
fn a_header_that_cannot_be_sent_is_an_error_in_the_settings() {
    let home = Home::new(|_| say("done"));
    for (header, cause) in [
        ("'x y' = 'z'", "a header's name"),
        ("x = \"a\\r\\nb: c\"", "one line"),
        ("content-length = '1'", "can't be set"),
    ] {
        home.set(&format!("providers.local.headers = {{ {header} }}"));
        assert_has(
            home.run(&["tick", "--all"], 2).err,
            &["orchestrator.toml", cause],
        );
    }
}

#[test]
fn anthropics_own_variable_for_headers_goes_only_to_the_provider_of_that_name() {
    let mut home = Home::new(|_| say("done"));
    home.env.push((
        "ANTHROPIC_CUSTOM_HEADERS".into(),
        "X-One: 1\nX-Two: 2".into(),
    ));
    home.run(&["send", "cabal", "x", "--wait"], 0);
    assert_eq!(home.model.last().headers.get("x-one"), None);

    home.set(&format!(
        "tiers.judgment.model = 'anthropic/claude-opus-5-6'\n\
         providers.anthropic = {{ base_url = '{}', headers = {{ x-two = 'mine' }} }}",
        home.model.url
    ));
    home.run(&["send", "cabal", "x", "--wait"], 0);
    let headers = home.model.last().headers;
    assert_eq!([&headers["x-one"], &headers["x-two"]], ["1", "mine"]);
}

#[test]
fn a_far_server_is_reached_through_an_http_or_a_socks_proxy() {
    let reply = json!({"content": [{"type": "text", "text": "done"}], "stop_reason": "end_turn"});
    let proxy = Site::start(move |_| json_page(200, &reply));
    let mut home = Home::new(|_| say("done"));
    home.set(FAR_AWAY);
    for variable in [
        ("http_proxy", proxy.url.clone()),
        ("ALL_PROXY", socks_proxy_to(&home.model.url)),
    ] {
        home.env = vec![(variable.0.into(), variable.1)];
        assert_eq!(home.run(&["send", "cabal", "x", "--wait"], 0).out, "done\n");
    }
    assert_has(
        &proxy.requests()[0],
        &["POST http://models.invalid/v1/messages"],
    );
    assert_eq!(home.model.last().headers["host"], "models.invalid");
}

#[test]
fn loopback_never_goes_through_a_proxy() {
    let proxy = Site::start(|_| page("502 Bad Gateway", ""));
    let mut home = Home::new(|_| say("done"));
    home.env.push(("ALL_PROXY".into(), proxy.url.clone()));
    for host in ["127.0.0.1", "localhost"] {
        let url = home.model.url.replace("127.0.0.1", host);
        home.set(&format!("providers.local.base_url = '{url}'"));
        home.run(&["send", "cabal", "x", "--wait"], 0);
    }
    assert_eq!(proxy.requests(), [""; 0]);
}

#[test]
fn a_proxy_that_fails_is_named_without_its_password() {
    let proxy = Site::start(|_| page("407 Proxy Authentication Required", ""));
    let mut home = Home::new(|_| say("done"));
    home.set(&FAR_AWAY.replace("http", "https"));
    home.env.push((
        "HTTPS_PROXY".into(),
        proxy.url.replace("//", "//me:THE-PASSWORD@"),
    ));
    let said = home.run(&["doctor", "--live"], 1).out;
    assert_has(
        &said,
        &[&format!("through the proxy {}", proxy.url), "NO_PROXY"],
    );
    assert_lacks(said, &["THE-PASSWORD"]);
}

#[test]
fn the_service_keeps_the_proxy_and_the_certificates_but_no_password() {
    let mut home = Home::new(|_| say("done"));
    home.env.extend([
        ("https_proxy".into(), "http://proxy.invalid:3128".into()),
        (
            "ALL_PROXY".into(),
            "socks5://me:THE-PASSWORD@proxy.invalid".into(),
        ),
        ("SSL_CERT_FILE".into(), "ca.pem".into()),
    ]);
    let certificates = home.root.with_file_name("ca.pem");
    for manager in ["systemd", "launchd"] {
        let Ran { out, err, .. } = home.run(&["service", "--manager", manager], 0);
        assert_has(
            &out,
            &["http://proxy.invalid:3128", certificates.to_str().unwrap()],
        );
        assert_has(&err, &["hold a password", "ALL_PROXY"]);
        assert_lacks(out + &err, &["THE-PASSWORD"]);
    }
}
