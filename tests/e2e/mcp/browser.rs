//! The docs' recipe for a browser, with Playwright's server and Chromium.

use rustix::process::geteuid;

use crate::support::*;

const GUIDE: &str = include_str!("../../../docs/browser.md");

/// A home with the settings that the guide gives, word for word.
fn home_with_browser(dead_end: &Site) -> Home {
    require_program("chromium");
    installed("node_modules/.bin/playwright-mcp");
    let programs = installed("node_modules/.bin");
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let mut home = Home::new(|_| say(""));
    home.env.extend([
        ("PATH".into(), path),
        // Whatever Chromium asks of its maker stays on this machine.
        ("PLAYWRIGHT_MCP_PROXY_SERVER".into(), dead_end.url.clone()),
        ("PLAYWRIGHT_MCP_PROXY_BYPASS".into(), "127.0.0.1".into()),
    ]);
    if geteuid().is_root() {
        home.env
            .push(("PLAYWRIGHT_MCP_SANDBOX".into(), "false".into()));
    }
    let (_, from_settings) = GUIDE.split_once("```toml\n").unwrap();
    let (settings, _) = from_settings.split_once("```").unwrap();
    home.set(settings);
    home
}

#[test]
fn the_guide_installs_the_version_that_is_tested() {
    let pins: Value = serde_json::from_str(include_str!("../../outside/package.json")).unwrap();
    let version = pins["dependencies"].text("@playwright/mcp");
    assert_has(GUIDE, &[&format!("@playwright/mcp@{version}\n")]);
}

#[test]
#[ignore = "needs playwright-mcp and Chromium; .ci/install installs them"]
fn the_recipe_reads_a_page_that_needs_scripts_and_keeps_out_of_the_home() {
    let head = "200 OK\r\naccess-control-allow-origin: *\r\nconnection: close";
    let api = Site::start(move |_| page(head, "4711"));
    let html = format!(
        "<title>Stock</title><p id=stock>Loading</p><script>fetch('{}').then(r => r.text())\
         .then(count => stock.textContent = count + ' in store')</script>",
        api.url
    );
    let site = Site::start(move |_| page(&format!("{head}\r\ncontent-type: text/html"), &html));
    let dead_end = Site::start(|_| page("502 Bad Gateway\r\nconnection: close", ""));
    let home = home_with_browser(&dead_end);
    let soul = home.root.join("agents/precog/SOUL.md");
    let browser = |name: &str, arguments| tool(&format!("mcp_web_browser_{name}"), arguments);
    home.model.script(steps([
        tool("web_fetch", json!({"url": api.url})),
        browser("navigate", json!({"url": site.url})),
        browser("wait_for", json!({"text": "in store"})),
        browser("snapshot", json!({})),
        browser("snapshot", json!({"filename": soul})),
        browser("snapshot", json!({"filename": "orchestrator.toml"})),
        say("done"),
    ]));
    let settings = home.read("orchestrator.toml");
    home.ask("precog", "How many are in store?");
    home.tick(0);
    assert_eq!(site.requests(), [""; 0]);
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);

    let Call { results, tools, .. } = home.model.last();
    // The page's script has reached an address that `web_fetch` is refused.
    assert_has(&results[0], &["is a private address"]);
    assert_has(&results[3], &["outside content", "4711 in store"]);
    assert_has(&results[4], &["outside allowed roots"]);
    assert_eq!(home.read("agents/precog/SOUL.md"), "SOUL-OF-precog\n");
    assert_eq!(home.read("orchestrator.toml"), settings);
    let offered: Vec<_> = tools
        .iter()
        .filter_map(|name| name.strip_prefix("mcp_web_browser_"))
        .collect();
    assert_eq!(offered, ["click", "navigate", "snapshot", "wait_for"]);
}
