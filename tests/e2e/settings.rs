//! The home, the settings and personas, as people write them.

use crate::support::*;

#[test]
fn a_wrong_setting_is_named_with_its_line_and_the_remedy() {
    let home = Home::new(|_| say("done"));
    home.ask("cabal", "x");
    for (settings, expected) in [
        (
            "version = 1\n\n[budget]\nagent_dya = 5",
            ["line 4", "nearest is `agent_day`"],
        ),
        (
            "[budget]\n[limits]\n[budget]",
            ["line 3", "`budget` is further up"],
        ),
        (
            "[tiers.light]\ntimezone = 'UTC'",
            ["under [tiers.light]", "above the first table"],
        ),
        (
            "[tiers.light]\ndigest = 'off'",
            ["under [tiers.light]", "above the first table"],
        ),
        ("[providers.x]\napi_key = 'x'", ["line 2", "keys.env"]),
        ("[defaults]\nmodel = 'x'", ["line 2", "among tier, tools"]),
        ("[budgte]", ["line 1", "nearest is `budget`"]),
        ("\n[tiers.ligth]", ["line 2", "nearest is `light`"]),
        ("\n[agents.daedelus]", ["line 2", "nearest is `daedalus`"]),
        ("central = 'cable'", ["line 1", "nearest is `cabal`"]),
        (
            "timezone = 'Europe/Berln'",
            ["line 1", "nearest is `Europe/Berlin`"],
        ),
        (
            "[tiers.light]\nmodel = 'antropic/x'",
            ["line 2", "nearest is `anthropic`"],
        ),
        (
            "[tiers.light]\nmodel = 'haiku'",
            ["line 2", "a provider and a model"],
        ),
        (
            "[providers.x]\napi = 'rehearsal'",
            ["line 2", "no API `rehearsal`"],
        ),
        (
            "[providers.x]\nbase_url = 'localhost:8080'",
            ["line 2", "http://"],
        ),
        ("[providers.x]", ["line 1", "needs a `base_url`"]),
        (
            "[providers.anthropic]\nkey_env = 'sk-PASTED'",
            ["line 2", "not the key itself"],
        ),
        ("[budget]\nday = -1", ["line 2", "\"unlimited\""]),
        ("[budget]\nday = inf", ["line 2", "\"unlimited\""]),
        ("[budget]\nday = 1\nDay = 2", ["line ", "set twice"]),
        ("[limits]\nsteps = 0", ["line 2", "1 or more"]),
        (
            "[defaults]\ntools = { read = 'alow' }",
            ["line 2", "nearest is `allow`"],
        ),
        (
            "[defaults]\ntools = { wirte = 'deny' }",
            ["line 2", "nearest is `write`"],
        ),
        ("version = 2", ["line 1", "upgrade"]),
        ("\n\n[budget", ["line 3", "]"]),
    ] {
        home.write("orchestrator.toml", settings);
        let error = home.run(&["tick", "--all"], 2).err;
        assert_has(&error, &["orchestrator.toml", expected[0], expected[1]]);
        assert_lacks(error, &["PASTED", "still running"]);
    }
    assert_has(home.run(&["doctor"], 2).out, &["✗ settings", "line 3"]);
    assert_eq!(home.ls("cabal").len(), 1);
}

#[test]
fn untidy_settings_mean_the_same_as_clean_ones() {
    let home = Home::new(|_| say("done"));
    let settings = [
        "\u{feff}Central = ' Cabal '",
        "Timezone = 'america/new york'",
        "[Budget]",
        "\tDAY = '$5'",
        "thread = 'Unlimited'",
        "[providers.Local]",
        "api = 'Anthropic'",
        &format!("base_url = '{}/'", home.model.url),
        "[tiers.Judgement]",
        "model = ' Local/Big '",
        "max_tokens = '1000'",
        "[prices.'Local/Big']",
        "input = 0",
        "output = 10\r\n",
    ]
    .join("\r\n");
    home.write(
        "orchestrator.toml",
        settings
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>(),
    );
    home.ask("cabal", "x");
    home.tick(0);
    assert_eq!(home.model.last().model, "Big");
    assert_eq!(home.result()["cost_usd"], 0.0002);
    assert_eq!(home.json(&["status"])["day_cap_usd"], json!(5.0));
}

#[test]
fn a_makers_key_never_goes_unasked_to_another_address() {
    let home = Home::new(|_| say("done"));
    home.write(
        "orchestrator.toml",
        format!("[providers.anthropic]\nbase_url = '{}'", home.model.url),
    );
    run(home
        .command(&["send", "cabal", "x", "--wait"])
        .env("ANTHROPIC_API_KEY", KEY))
    .exits(0);
    assert_lacks(format!("{:?}", home.model.last().headers), &[KEY]);
}

#[test]
fn the_home_is_the_option_then_the_variable_then_the_nearest_above() {
    let home = Home::new(|_| say("done"));
    let status = |folder: &std::path::Path, variable: &str, args: &[&str]| {
        run(orchestrator(folder)
            .env("ORCHESTRATOR_HOME", variable)
            .arg("status")
            .args(args))
    };
    let outside = home.outside.path();
    status(&home.root.join("agents/cabal"), "", &[]).exits(0);
    status(outside, "home", &[]).exits(0);
    status(outside, "absent", &["--home", "home"]).exits(0);
    assert_has(
        status(&home.root, "absent", &[]).exits(2).err,
        &["absent is not a home"],
    );
    assert_has(
        status(outside, "", &["--json"])
            .exits(2)
            .json()
            .text("error"),
        &["orchestrator init"],
    );
}

#[test]
fn personas_load_however_untidy_their_front_matter() {
    let home = Home::new(|call| say(&call.system));
    let files = [
        (
            "colon",
            "---\ndescription: Use when: asked\nmodel: Haiku\n---\nBODY",
            "Use when: asked",
            "light",
        ),
        (
            "windows",
            "\u{feff}\r\n--- \r\nDescription: \"Quoted\"\r\nTIER: Light\r\n---\r\nBODY",
            "Quoted",
            "light",
        ),
        (
            "unclosed",
            "---\ndescription: Open\nmodel: opus\n\nBODY\n\n---\nMore",
            "Open",
            "judgment",
        ),
        (
            "folded",
            "---\ndescription: >\n  Two\n  lines\nmodel: inherit\ntools: {\"a\": [1]}\n---\nBODY",
            "Two lines",
            "writing",
        ),
        (
            "tabs",
            "---\ndescription:\tTabbed\n\ttoo\ntier:light # cheap\n---\nBODY",
            "Tabbed too",
            "light",
        ),
        ("plain", "# Title\n\nBODY", "BODY", "writing"),
        ("ruled", "---\nBODY\n---\nMore", "BODY", "writing"),
    ];
    for (name, content, ..) in files {
        home.write(&format!("personas/a/b/{name}.MD"), content);
    }
    let listed = home.json(&["personas", "list"]);
    for (name, _, description, tier) in files {
        let row = listed
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap();
        assert_eq!(
            *row,
            json!({
                "name": name,
                "description": description,
                "path": format!("personas/a/b/{name}.MD"),
                "tier": tier,
                "runner": "model",
                "problem": null,
            })
        );
        let prompt = home.run(&["personas", "run", name, "x"], 0).out;
        assert_has(&prompt, &["BODY"]);
        assert_lacks(prompt.to_lowercase(), &["description"]);
    }
}

#[test]
fn a_category_settles_a_clash_of_personas() {
    let home = Home::new(|call| say(call.who()));
    home.write("personas/fiction/Editor.md", "PERSONA-novelist");
    assert_has(
        home.run(&["personas", "run", "editor", "x"], 2).err,
        &["`fiction/editor` or `writing/editor`"],
    );
    assert_eq!(
        home.run(&["personas", "run", "fiction/editor", "x"], 0).out,
        "novelist\n"
    );
}

#[test]
fn hundreds_of_personas_keep_the_prompt_small() {
    let home = Home::new(|_| say("done"));
    let size = || home.json(&["prompt", "cabal"])["bytes"].as_u64().unwrap();
    let with_two = size();
    for number in 0..900 {
        home.write(
            &format!("personas/many/persona-{number}.md"),
            "Does one thing well.",
        );
    }
    assert!(size() < with_two + 100);
}

#[test]
fn a_mistyped_tier_key_does_not_quietly_cost_more() {
    let home = Home::new(|_| say("done"));
    home.write("personas/cheap.md", "---\nteir: light\n---\nYou format.");
    assert_has(home.problems(), &["personas/cheap.md", "nearest is `tier`"]);
}
