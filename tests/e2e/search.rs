//! Searching memory, by keywords and by vectors.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::inotify;
use rustix::process::Signal;

use crate::support::*;

const NOW: &str = "2027-01-05T12:00:00Z";

fn hits(home: &Home, agent: &str, query: &str) -> Vec<Value> {
    let found = home
        .run(
            &[
                "--now", NOW, "--json", "memory", "search", "--agent", agent, "--", query,
            ],
            0,
        )
        .json();
    found.as_array().unwrap().clone()
}

fn paths(home: &Home, agent: &str, query: &str) -> Vec<String> {
    hits(home, agent, query)
        .iter()
        .map(|hit| hit.text("path").rsplit('/').next().unwrap().to_owned())
        .collect()
}

fn with_notes(notes: &[(&str, &str)]) -> Home {
    let home = Home::new(|_| say(""));
    for (name, text) in notes {
        home.write(&format!("agents/precog/memory/{name}"), text);
    }
    home
}

/// The vectors of texts about vehicles point one way, and all others point another.
fn vector(text: &Value) -> Value {
    let is_vehicle = ["car", "automobile"]
        .iter()
        .any(|word| text.as_str().unwrap().contains(word));
    if is_vehicle {
        json!([0.9, 0.0, 0.1])
    } else {
        json!([0.0, 0.9, 0.0])
    }
}

fn openai_embedder(is_down: Arc<AtomicBool>) -> Site {
    Site::api(move |path, request| {
        let texts = request["input"].as_array().unwrap();
        let data = texts
            .iter()
            .enumerate()
            .rev()
            .map(|(index, text)| json!({"index": index, "embedding": vector(text)}));
        if path != "/v1/embeddings" || is_down.load(Ordering::SeqCst) {
            return (500, json!({"error": {"message": "out of order"}}));
        }
        let usage = json!({"prompt_tokens": 10 * texts.len()});
        (
            200,
            json!({"data": data.collect::<Vec<_>>(), "usage": usage}),
        )
    })
}

fn using(site: &Site, more: &str) -> Home {
    let home = with_notes(&[
        ("2027-01-01.md", "- The car needs tyres\n"),
        ("2027-01-02.md", "- Bought bread\n"),
    ]);
    home.set(&format!(
        "memory.embedder = 'near/small'\nproviders.near.base_url = '{}/v1'\nprices.'near/small' = \
         {{ input = 100, output = 0 }}\n{more}",
        site.url
    ));
    home
}

#[test]
fn a_hit_gives_its_lines_however_the_file_was_saved() {
    let text = "# Day\n\n- one\n- two\n- The scrubs were failing\n- three\n- four\n";
    let home = with_notes(&[
        ("a.md", text),
        ("b.MD", &format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    ]);
    let found = hits(&home, "precog", "Why did the scrub FAIL?");
    for name in ["a.md", "b.MD"] {
        let hit = found
            .iter()
            .find(|hit| hit.text("path") == format!("agents/precog/memory/{name}"))
            .unwrap();
        let [start, end] =
            ["start_line", "end_line"].map(|key| hit[key].as_u64().unwrap() as usize);
        assert_eq!(
            hit.text("text"),
            text.lines().collect::<Vec<_>>()[start - 1..end].join("\n")
        );
        assert!((start..=end).contains(&5) && hit["by"] == "keywords");
    }
    assert_has(
        home.run(&["memory", "search", "scrub"], 0).err,
        &["By keywords only"],
    );
}

#[test]
fn chinese_japanese_and_mixed_text_are_found() {
    let home = with_notes(&[
        ("zh.md", "周五把nginx迁到备用机"),
        ("ja.md", "東京のサーバーを再起動しました"),
        ("half.md", "ﾊﾞｯｸｱｯﾌﾟ"),
        ("fr.md", "Le cafe\u{301} est fermé"),
    ]);
    for (query, file) in [
        ("备用", "zh.md"),
        ("nginx", "zh.md"),
        ("ＮＧＩＮＸ", "zh.md"),
        ("迁", "zh.md"),
        ("nginx迁到哪里了？", "zh.md"),
        ("サーバー", "ja.md"),
        ("再起動", "ja.md"),
        ("クアップ", "half.md"),
        ("café", "fr.md"),
        ("ferme", "fr.md"),
    ] {
        assert_eq!(paths(&home, "precog", query), [file], "{query}");
    }
}

#[test]
fn a_query_is_only_ever_words() {
    let home = with_notes(&[("a.md", "zfs on nas-01, at 10.0.0.7")]);
    for query in [
        "\"zfs",
        "zfs AND (",
        "own:zfs*",
        "NEAR(zfs",
        "-zfs",
        "nas-01",
        "10.0.0.7",
        "zfs'; DROP TABLE files",
    ] {
        assert_eq!(paths(&home, "precog", query), ["a.md"], "{query}");
    }
    for query in ["", "?!", "\u{301}", "btrfs"] {
        assert!(hits(&home, "precog", query).is_empty(), "{query}");
    }
    assert_has(
        home.run(&["memory", "search", &"zfs ".repeat(600)], 2).err,
        &["2,000 bytes"],
    );
}

#[test]
fn an_edit_or_a_removal_shows_at_once() {
    let home = with_notes(&[]);
    for (word, last) in [("alpha", "none"), ("bravo", "alpha"), ("delta", "bravo")] {
        home.write("agents/precog/memory/a.md", word);
        assert_eq!(paths(&home, "precog", word).len(), 1);
        assert_eq!(paths(&home, "cabal", last).len(), 0);
    }
    std::fs::remove_file(home.root.join("agents/precog/memory/a.md")).unwrap();
    assert!(hits(&home, "precog", "delta").is_empty());
}

#[test]
fn only_the_central_agent_searches_everyones_memory() {
    let home = with_notes(&[("archive/2025-01-01.md", "quokka seen")]);
    home.write("agents/precog/MEMORY.md", "quokka lesson");
    home.write("agents/tacitus/memory/theirs.md", "quokka SECRET");
    home.write("shared/mistakes/old.md", "quokka mistake");
    std::os::unix::fs::symlink(
        "../../tacitus/memory",
        home.root.join("agents/precog/memory/link"),
    )
    .unwrap();
    let sorted = |agent| {
        paths(&home, agent, "quokka")
            .into_iter()
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(sorted("cabal").len(), 4);
    assert_eq!(
        Vec::from_iter(sorted("precog")),
        ["2025-01-01.md", "MEMORY.md", "old.md"]
    );
    let by_tool = |agent| {
        home.answers(agent, &[("memory_search", json!({"query": "quokka"}))])
            .remove(0)
    };
    assert_has(
        by_tool("cabal"),
        &[
            "agents/tacitus/memory/theirs.md, lines 1-1:\nquokka SECRET",
            "By keywords only",
        ],
    );
    assert_lacks(by_tool("precog"), &["SECRET"]);
}

#[test]
fn age_breaks_ties_and_buries_nothing() {
    let home = with_notes(&[
        ("2024-01-01.md", "The router password is in the blue folder"),
        ("2026-06-01.md", "Backup ran well"),
        ("2027-01-04.md", "Backup ran fine"),
        (
            "2027-01-05.md",
            "The router was restarted after lunch today",
        ),
    ]);
    assert_eq!(
        paths(&home, "precog", "backup"),
        ["2027-01-04.md", "2026-06-01.md"]
    );
    assert_eq!(
        paths(&home, "precog", "router password")[0],
        "2024-01-01.md"
    );
}

#[test]
fn repeats_do_not_crowd_out_what_differs() {
    let home = with_notes(&[(
        "2026-12-20.md",
        "Disk swapped, serial number kept in drawer",
    )]);
    for day in 1..=5 {
        home.write(
            &format!("agents/precog/memory/2027-01-0{day}.md"),
            "Disk check passed",
        );
    }
    for n in 0..9 {
        home.write(&format!("agents/precog/memory/{n}.md"), "Something else");
    }
    assert_eq!(paths(&home, "precog", "disk")[1], "2026-12-20.md");
    home.set("memory.diversity = 0");
    assert_eq!(paths(&home, "precog", "disk")[5], "2026-12-20.md");
}

#[test]
fn a_common_word_still_counts_beside_a_rare_one() {
    let home = with_notes(&[
        ("nas.md", &"The nas is up\n".repeat(1_100)),
        ("fan.md", &"The fan is on\n".repeat(110)),
    ]);
    home.write("agents/precog/memory/both.md", "The nas fan\n".repeat(3));
    home.write(
        "agents/precog/memory/other.md",
        "Something else\n".repeat(3_000),
    );
    assert_eq!(
        [
            &paths(&home, "cabal", "nas fan")[0],
            &paths(&home, "cabal", "nas zzz")[1]
        ],
        ["both.md", "nas.md"]
    );
}

#[test]
fn the_index_is_rebuilt_whatever_has_happened_to_it() {
    let home = with_notes(&[("a.md", &"quokka seen\n".repeat(2_000))]);
    let path = home.root.join("state/cache/memory.sqlite");
    let expected = hits(&home, "precog", "quokka");
    let whole = std::fs::read(&path).unwrap();
    let mut scribbled = whole.clone();
    for byte in scribbled[4_096..].iter_mut().step_by(7) {
        *byte = 0xff;
    }
    for damaged in [
        &b"not a database, at all"[..],
        &[],
        &whole[..whole.len() / 2],
        &scribbled,
    ] {
        std::fs::write(&path, damaged).unwrap();
        assert_eq!(hits(&home, "precog", "quokka"), expected);
    }
    std::fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    home.write("state/cache", "in the way");
    assert_eq!(hits(&home, "precog", "quokka"), expected);
}

/// Returns a check of whether anyone has opened the file since this call.
fn watch_for_open(path: &std::path::Path) -> impl FnMut() -> bool + use<> {
    let events =
        inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&events, path, inotify::WatchFlags::OPEN).unwrap();
    move || rustix::io::read(&events, &mut [0; 256]).is_ok()
}

#[test]
fn a_stop_ends_the_wait_for_another_search() {
    let home = with_notes(&[("a.md", "quokka seen\n")]);
    home.model.script(steps([
        tool("memory_search", json!({"query": "quokka"})),
        say("Found it."),
    ]));
    let path = home.write("state/locks/index.lock", "");
    let other_search = std::fs::File::open(&path).unwrap();
    other_search.lock().unwrap();
    let has_tried_the_lock = watch_for_open(&path);

    home.ask("precog", "Look for the quokka.");
    let mut tick = home.start_tick();
    until("the search waits for the lock", has_tried_the_lock);
    tick.signal(Signal::TERM);
    assert_eq!(tick.code(), Some(1));
    assert_eq!(home.model.count(), 1);

    other_search.unlock().unwrap();
    home.tick(0);
    assert_has(home.model.last().all(), &["a.md, lines 1-1", "quokka seen"]);
    assert_eq!(home.body("ok"), "Found it.");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let home = with_notes(&[("a.md", "quokka")]);
    std::fs::File::create(home.root.join("agents/precog/memory/huge.md"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    home.write("agents/precog/memory/gbk.md", b"\xb1\xb8\xd3\xc3".repeat(9));
    let ran = home.run(&["memory", "search", "quokka"], 0);
    assert_has(
        ran.out + &ran.err,
        &[
            "a.md:1-1",
            "huge.md is not searched",
            "gbk.md is not searched",
        ],
    );
    home.run(&["memory", "index"], 1);
}

#[test]
fn vectors_find_other_words_and_each_text_is_paid_for_once() {
    let site = openai_embedder(Arc::default());
    let home = using(&site, "");
    let found = hits(&home, "precog", "automobile");
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].text("text"), "- The car needs tyres");
    assert_eq!(found[0]["by"], "keywords and vectors");
    std::fs::rename(
        home.root.join("agents/precog/memory/2027-01-01.md"),
        home.root.join("agents/precog/memory/x.md"),
    )
    .unwrap();
    assert_eq!(paths(&home, "precog", "automobile"), ["x.md"]);
    // One text is the query, and three are files.
    let cost = home.json(&["--now", NOW, "cost"]);
    assert_eq!(site.requests().len(), 2);
    assert_eq!(cost["cost_usd"], 0.004);
    assert_has(cost["by_tier"].to_string(), &["embedding"]);

    home.answers("precog", &[("memory_search", json!({"query": "a car"}))]);
    assert_eq!(
        home.result()["cost_usd"],
        0.0014,
        "two replies and one query"
    );
}

#[test]
fn a_secret_that_is_newer_than_the_index_goes_nowhere() {
    let site = openai_embedder(Arc::default());
    let mut home = using(&site, "agents.cabal.env = ['CAR_KEY']");
    let settings = home.read("orchestrator.toml");
    home.write(
        "agents/precog/memory/key.md",
        "The car key is hunter2-abcdef",
    );
    until("the index trusts the file", || {
        home.set("").run(&["memory", "index"], 0).code.is_some()
            && home
                .root
                .join("agents/precog/memory/key.md")
                .metadata()
                .unwrap()
                .modified()
                .unwrap()
                .elapsed()
                .unwrap()
                .as_millis()
                > 100
    });
    home.write("orchestrator.toml", settings);
    home.env.push(("CAR_KEY".into(), "hunter2-abcdef".into()));
    assert_lacks(
        home.run(&["memory", "search", "key"], 0).out + &site.requests().concat(),
        &["hunter2"],
    );
}

#[test]
fn keywords_serve_while_the_embedder_fails_or_the_budget_is_spent() {
    let is_down = Arc::new(AtomicBool::new(true));
    let site = openai_embedder(Arc::clone(&is_down));
    let home = using(&site, "");
    assert_eq!(hits(&home, "precog", "bread")[0]["by"], "keywords");
    assert_has(
        home.run(&["memory", "index"], 1).err,
        &["near/small failed", "out of order"],
    );
    assert_has(
        &home.answers("precog", &[("memory_search", json!({"query": "bread"}))])[0],
        &["Bought", "failed"],
    );
    is_down.store(false, Ordering::SeqCst);
    assert_eq!(paths(&home, "precog", "automobile"), ["2027-01-01.md"]);

    let home = using(&site, "budget.day = 0");
    let before = site.requests().len();
    let ran = home.run(&["memory", "search", "bread"], 0);
    assert_has(ran.out + &ran.err, &["Bought", "By keywords only", "cap"]);
    assert_eq!(site.requests().len(), before);
}

#[test]
fn gemini_gets_its_own_format_and_never_more_than_a_hundred_texts() {
    let site = Site::api(|path, request| {
        let texts = request["requests"].as_array().unwrap();
        assert!(
            path == "/v1beta/models/gemini-embedding-001:batchEmbedContents" && texts.len() <= 100
        );
        let embedding =
            |request: &Value| json!({"values": vector(&request["content"]["parts"][0]["text"])});
        (
            200,
            json!({"embeddings": texts.iter().map(embedding).collect::<Vec<_>>()}),
        )
    });
    let many: String = (0..150).map(|n| format!("- line {n}\n")).collect();
    let home = with_notes(&[("a.md", "The car needs tyres"), ("b.md", &many)]);
    home.set(&format!(
        "memory.embedder = 'gemini/gemini-embedding-001'\nproviders.gemini = {{ base_url = \
         '{}/v1beta/openai', key_env = 'MODEL_KEY' }}",
        site.url
    ));
    assert_eq!(paths(&home, "precog", "automobile"), ["a.md"]);
    assert_has(&site.requests()[0], &[&format!("x-goog-api-key: {KEY}")]);
}

#[test]
#[cfg(not(feature = "local-embedder"))]
fn a_build_without_the_local_embedder_says_how_to_get_it() {
    let home = with_notes(&[("a.md", "quokka")]);
    home.set("memory.embedder = 'candle/sentence-transformers/all-MiniLM-L6-v2'");
    assert_has(
        home.run(&["memory", "search", "quokka"], 0).err,
        &["--features local-embedder"],
    );
}

#[test]
#[cfg(feature = "local-embedder")]
#[ignore = "downloads a model"]
fn a_local_model_finds_by_meaning() {
    let mut home = with_notes(&[
        ("a.md", "The car needs new tyres"),
        ("b.md", "Bought bread and jam"),
    ]);
    let is_for_network = |name: &str| {
        ["HF_", "SSL_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
            || name.ends_with("_proxy")
    };
    home.env
        .extend(std::env::vars().filter(|(name, _)| is_for_network(name)));
    home.set("memory.embedder = 'candle/sentence-transformers/all-MiniLM-L6-v2'")
        .run(&["memory", "index"], 0);
    assert_eq!(
        [
            &paths(&home, "precog", "automobile")[0],
            &paths(&home, "precog", "groceries")[0]
        ],
        ["a.md", "b.md"]
    );
}
