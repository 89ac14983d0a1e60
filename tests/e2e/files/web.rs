//! `web_fetch` on the web as it is served, and `web_search`.

use std::io::Write;

use super::*;

fn fetch(home: &Home, url: &str) -> String {
    home.answers("cabal", &[("web_fetch", json!({"url": url}))])
        .remove(0)
}

fn fetched(head: &str, body: &[u8]) -> Call {
    let response = page(&format!("200 OK\r\ncontent-type: {head}"), body);
    let site = Site::start(move |_| response.clone());
    let home = home();
    home.set("defaults.hosts = ['127.0.0.0/8']");
    fetch(&home, &format!("{}/a", site.url));
    home.model.last()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn what_is_served_is_read_by_what_it_is() {
    let feed = r#"<?xml version="1.0" encoding="GB2312"?><rss version="2.0"><channel><title>新闻</title><item>
        <title>备份</title><link>https://a.example/1</link><description>&lt;p&gt;完毕&lt;/p&gt;</description></item></channel></rss>"#;
    let vague = "application/octet-stream";
    for (head, body, words) in [
        (
            "text/html\r\ncontent-encoding: gzip",
            gzip(b"<p>PACKED</p>"),
            "PACKED",
        ),
        (
            "text/plain\r\ncontent-encoding: gzip",
            gzip(&vec![b'a'; 50 << 20]),
            "first 2 MiB",
        ),
        (
            "application/rss+xml",
            encoding_rs::GBK.encode(feed).0.into(),
            "# 新闻\n\n## 备份\nhttps://a.example/1\n完毕",
        ),
        (
            "application/json",
            br#"{"a": "\u6842", "n": 123456789012345678901234}"#.into(),
            r#""桂", "n": 123456789012345678901234"#,
        ),
        (
            "text/html",
            b"<title>App</title><div></div><SCRIPT src=a.js></SCRIPT>".into(),
            "scripts, which are not run",
        ),
        (vague, b"PLAIN TEXT".into(), "PLAIN TEXT"),
        (vague, sample_bytes("pandoc-english.docx"), "4711"),
        (
            "text/html",
            sample_bytes("pdftex-english.pdf"),
            "Total 4711",
        ),
        ("application/pdf", sample_bytes("locked.pdf"), "encrypted"),
    ] {
        assert_has(&fetched(head, &body).results[0], &[words]);
    }
    let deep = format!(
        "<rss version='2.0'><channel><item>{}",
        "<media:content xmlns:media='http://search.yahoo.com/mrss/'>".repeat(30_000)
    );
    assert_has(&fetched("text/xml", deep.as_bytes()).results[0], &["<rss"]);
    let photo = fetched("image/jpeg", &sample_bytes("photo.jpg"));
    assert_has(
        &photo.results[0],
        &["saved as agents/cabal/work/attachments/", "a.jpg"],
    );
    assert_eq!(photo.pictures.len(), 1);
}

#[test]
fn the_owners_proxy_is_used_and_opens_no_private_address() {
    let proxy = Site::start(|path| match path {
        "http://moved.invalid/" => page("302 Found\r\nlocation: http://10.0.0.1/", ""),
        _ => page("200 OK", "THROUGH THE PROXY"),
    });
    let mut home = home();
    home.env.push(("HTTP_PROXY".into(), proxy.url.clone()));
    assert_has(
        fetch(&home, "http://public.invalid/"),
        &["THROUGH THE PROXY"],
    );
    for private in [
        "http://10.0.0.1/",
        "http://198.18.0.1/",
        &proxy.url,
        "http://a.localhost/",
        "http://moved.invalid/",
    ] {
        assert_has(fetch(&home, private), &["Not fetched"]);
    }
    assert_eq!(proxy.requests().len(), 2);
}

fn search(home: &Home, query: &str) -> String {
    home.answers("precog", &[("web_search", json!({"query": query}))])
        .remove(0)
}

#[test]
fn each_search_service_is_asked_in_its_own_way_and_a_paid_one_is_metered() {
    let hit = json!({"title": "桂枝汤", "url": "https://a.example", "content": "A & B", "description": "A &amp; <strong>B</strong>"});
    for (provider, asked, cost) in [
        (
            "SearXNG",
            ["GET /search?q=C%2B%2B+%26+Rust&format=json", "Bearer"],
            0.0,
        ),
        (
            "brave",
            [
                "GET /res/v1/web/search?q=C%2B%2B+%26+Rust",
                "x-subscription-token: ",
            ],
            0.005,
        ),
        (
            "tavily",
            ["POST /search", "\"query\":\"C++ & Rust\""],
            0.008,
        ),
    ] {
        let hit = hit.clone();
        let site =
            Site::api(move |_, _| (200, json!({"results": [hit], "web": {"results": [hit]}})));
        let home = home();
        home.set(&format!(
            "{QUIET}\nsearch = {{provider = '{provider}', url = '{}', key_env = 'MODEL_KEY'}}",
            site.url
        ));
        assert_has(
            search(&home, "C++ & Rust"),
            &["<outside", "1. 桂枝汤\nhttps://a.example\nA & B"],
        );
        assert_has(site.requests().concat(), &asked);
        assert_has(site.requests().concat(), &[KEY]);
        for spent in [home.result(), home.json(&["cost"])] {
            assert!((spent["cost_usd"].as_f64().unwrap() - 0.0004 - cost).abs() < 1e-9);
        }
    }
}

#[test]
fn a_search_that_fails_is_not_taken_for_one_that_found_nothing() {
    for (status, reply, words) in [
        (403, json!({}), "search.formats"),
        (
            200,
            json!({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}),
            "CAPTCHA",
        ),
        (200, json!({"results": []}), "Nothing was found"),
    ] {
        let site = Site::api(move |_, _| (status, reply.clone()));
        let home = home();
        home.set(&format!(
            "services.searxng = {{url = '{}', agents = ['precog']}}",
            site.url
        ));
        assert_has(search(&home, "zfs"), &[words]);
        assert_has(
            &home.answers("cabal", &[("web_search", json!({"query": "x"}))])[0],
            &["Refused"],
        );
    }
}
