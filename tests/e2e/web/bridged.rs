//! A thread across the bridge, on each host's page.

use super::{ask, outcome};
use crate::bridge::Lab;
use crate::support::*;

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn each_host_shows_its_part_and_the_askers_shows_the_whole_cost() {
    let lab = Lab::new("");
    lab.hub.model.script(|_| say("THE-SCRUB").costing_cents(7));
    lab.set("web.listen = 0");
    let [main, hub] = [&lab.main, &lab.hub].map(|home| Served::with(home, &["serve", "--web"]));
    let id = ask(&main, json!({"text": "NAS"}));
    outcome(&main, &id);

    let path = format!("/threads/{id}");
    assert_has(
        main.get(&path).is(200).body,
        &["THE-SCRUB", "$0.0704", "this host's part"],
    );
    assert_has(
        hub.get(&path).is(200).body,
        &["<b>tacitus</b>", "THE-SCRUB", "$0.07"],
    );
    assert_has(main.get("/").body, &["bridge: connected", "on hub"]);

    let direct = ask(
        &main,
        json!({"agent": "tacitus", "text": "DISK", "conversation": "web"}),
    );
    outcome(&main, &direct);
    assert_has(
        main.get(&format!("/threads/{direct}")).body,
        &["THE-SCRUB", "works on hub", "$0.07"],
    );
    assert_has(main.get("/chat/tacitus").body, &["DISK", "THE-SCRUB"]);
}
