//! Providers and their keys: each gets the variable that it needs, and hiding one changes no prose.

use super::*;

fn with_provider(name: &str, entry: Value, model: &str) -> Migration {
    Migration::configured(&json!({
        "models": {"providers": {name: entry}},
        "agents": {"defaults": {"model": model}},
    }))
}

#[test]
fn a_placeholder_is_no_key_and_the_home_passes_doctor() {
    for placeholder in [
        "lmstudio",
        "not-needed",
        "sk-no-key-required",
        "ollama-local",
    ] {
        let entry = json!({"baseUrl": "http://127.0.0.1:1234/v1", "apiKey": placeholder});
        let migration = with_provider("lmstudio", entry, "lmstudio/m");
        let soul = format!("I run on lmstudio, with apiKey: {placeholder}");
        migration.put("workspace/SOUL.md", &soul);
        let report = migration.import(&[], 0);
        assert_has(
            report,
            &["shared/handoffs/precog", "No agent has that name"],
        );
        assert_eq!(migration.home.read("agents/main/SOUL.md"), soul);
        assert_eq!(
            migration.settings()["providers"]["lmstudio"],
            json!({"api": "openai", "base_url": "http://127.0.0.1:1234/v1", "free": true})
        );
        migration.home.run(&["doctor"], 0);
    }
}

#[test]
fn hiding_a_key_changes_no_other_word() {
    let migration = Migration::configured(&json!({
        "gateway": {"auth": {"password": "sunshine", "token": "20260101"}},
        "env": {"FAST": "claude-haiku-5-5-20260101x", "A_KEY": "k3y-abcdef", "B_KEY": "k3y-abcdef-more"},
    }));
    let prose = "I like sunshine, claude-haiku-5-5-20260101x and order 9202601019.";
    migration.put(
        "workspace/SOUL.md",
        format!("{prose}\n**Password:** `sunshine`, 20260101, k3y-abcdef-more"),
    );
    assert_has(
        migration.import(&[], 0),
        &["An ordinary word in these is also"],
    );
    assert_eq!(
        migration.home.read("agents/main/SOUL.md"),
        format!("{prose}\n**Password:** `[secret]`, [secret], [secret]")
    );
}

#[test]
fn every_provider_on_the_internet_gets_a_variable_whatever_its_capitals() {
    let remote = "https://models.example.org/v1";
    for (name, entry, model, variable) in [
        (
            "Maker",
            json!({"baseUrl": remote}),
            "maker/m",
            "MAKER_API_KEY",
        ),
        (
            "maker",
            json!({"baseUrl": remote, "apiKey": "none"}),
            "MAKER/m",
            "MAKER_API_KEY",
        ),
        (
            "maker",
            json!({"baseUrl": remote, "models": [{"id": "m"}]}),
            "m",
            "MAKER_API_KEY",
        ),
        (
            "ollama",
            json!({"baseUrl": remote, "api": "ollama"}),
            "ollama/m",
            "OLLAMA_API_KEY",
        ),
        ("unused", json!({}), "Z.AI/m", "ZAI_API_KEY"),
    ] {
        let migration = with_provider(name, entry, model);
        let report = migration.import(&[], 0);
        assert_has(&report, &[variable]);
        assert_lacks(&report, &["ANTHROPIC_API_KEY"]);
        assert_has(
            migration.home.run(&["doctor"], 1).out,
            &[&format!("{variable} is not set")],
        );
    }
}

#[test]
fn a_provider_in_the_house_gets_the_variable_of_its_sign_in_profile() {
    let migration = Migration::configured(&json!({"agents": {"defaults": {"model": "proxy/m"}}}));
    let models = json!({"providers": {"Proxy": {"baseUrl": "http://proxy.lan/v1"}}});
    migration.put("agents/main/agent/models.json", models.to_string());
    let profile = json!({"provider": "PROXY", "keyRef": {"source": "env", "id": "GATE"}});
    let profiles = json!({"profiles": {"proxy:default": profile}});
    migration.put("agents/main/agent/auth-profiles.json", profiles.to_string());
    migration.import(&[], 0);
    assert_eq!(
        migration.settings()["providers"]["proxy"]["key_env"],
        "GATE"
    );
}

#[test]
fn doctor_notices_a_provider_on_the_internet_with_no_key() {
    let home = Home::new(|_| say(""));
    let remote = "base_url = 'https://models.example.org/v1'";
    for (provider, code, is_named) in [
        (remote.to_owned(), 1, true),
        (format!("{remote}\nfree = true"), 0, true),
        (format!("{remote}\nkey_env = 'MODEL_KEY'"), 0, false),
        (
            format!("{remote}\nheaders.x-key = '${{MODEL_KEY}}'"),
            0,
            false,
        ),
        ("base_url = 'http://192.168.1.9/v1'".to_owned(), 0, false),
        (
            "base_url = 'https://box.tail1.ts.net/v1'".to_owned(),
            0,
            false,
        ),
    ] {
        home.set(&format!(
            "tiers.light.fallback = ['far/m']\nprices.'far/m' = {{input = 1, output = 1}}\n[providers.far]\n{provider}"
        ));
        let said = home.run(&["doctor"], code).out;
        assert_eq!(said.contains("[providers.far]"), is_named, "{said}");
    }
}
