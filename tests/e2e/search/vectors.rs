//! Searching by meaning.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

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

#[test]
fn one_search_embeds_only_the_newest_of_a_large_backlog() {
    let site = openai_embedder(Arc::default());
    let home = using(&site, "");
    let free = home
        .read("orchestrator.toml")
        .replace("input = 100", "input = 0");
    home.write("orchestrator.toml", free);
    let many: String = (0..2_100).map(|n| format!("- line {n}\n")).collect();
    home.write("agents/precog/memory/2026-01-01.md", many + "- quokka\n");
    let search = |query| home.run(&["memory", "search", query, "--agent", "precog"], 0);
    let first = search("automobile quokka");
    assert_has(first.out, &["tyres", "quokka"]);
    assert_has(first.err, &["By keywords only in 56 older lines"]);
    assert_lacks(search("automobile").err, &["By keywords only"]);
}

#[test]
fn the_page_searches_by_meaning_and_books_what_that_costs() {
    let site = openai_embedder(Arc::default());
    let home = using(&site, "web.listen = 0");
    let served = Served::with(&home, &["serve", "--web"]);
    let found = served.get("/memory?q=automobile").is(200).body;
    assert_has(
        &found,
        &[
            "The car needs tyres",
            "href=\"/files/agents/precog/memory/2027-01-01.md\"",
        ],
    );
    assert_lacks(found, &["bread", "keywords only", "data-live"]);
    assert_has(served.get("/spend").body, &["embedding", "near/small"]);
}
