//! Stories in which a process is killed, and one with a second host.

use super::*;

pub fn a_kill_during_a_marked_command(owner: &mut Owner) {
    owner.hire("killed", "command_feed = 'allow', exec = 'allow'");
    owner.write("agents/killed/work/marks", "");
    let endless = shell("echo ran >> work/marks; sleep 600");
    owner.replies(&[read_feed(), endless]);
    owner.send(&["killed", "Work"]);
    let _tick = owner.start(&["tick", "killed"]);
    owner.wait_for("agents/killed/work", "ran");
}

/// One persona's call is in flight, and leaves no room under the thread's cap for the other's.
pub fn a_kill_under_a_crowded_cap(owner: &mut Owner) {
    owner.hire("crowded", "persona = 'allow'");
    owner.set_for_now("budget.thread = 0.15");
    owner.script(|call| match call.who() {
        "crowded" => {
            persona("editor", "LEFT").and("persona", json!({"name": "editor", "task": "RIGHT"}))
        }
        _ => Reply::Silent,
    });
    owner.send(&["crowded", "Edit both"]);
    let _tick = owner.start(&["tick", "crowded"]);
    owner.wait_for("state/runs", r#""on":{"crowded":"#);
}

/// A model that speaks the Responses API has an outage. One persona's call is finding out whether
/// it is back, and the other's waits for that.
pub fn a_kill_during_a_models_trial(owner: &mut Owner) {
    owner.hire("stranded", "persona = 'allow', ls = 'allow'");
    owner.set(&format!(
        "providers.other = {{api = 'responses', base_url = '{}', key_env = 'MODEL_KEY'}}
        tiers.light.model = 'other/small'
        prices.'other/small' = {{input = 0, output = 10}}
        agents.stranded.tier = 'light'",
        owner.home.model.base_url("responses")
    ));
    let light = "---\ntier: light\n---\nPERSONA-formatter\n";
    owner.write("personas/formatter.md", light);
    let on_hold = json!({"details": {"error_code": "organization_on_hold"}});
    owner.script(move |call| match call.who() {
        "stranded" => persona("formatter", "TOP")
            .and("persona", json!({"name": "formatter", "task": "BOTTOM"})),
        _ => fail(400, on_hold.clone()),
    });
    owner.send(&["stranded", "Format both"]);
    owner.run(&["tick", "stranded"], 1);

    owner.minutes += 15;
    owner.replies(&[Reply::Silent]);
    let _tick = owner.start(&["tick", "stranded"]);
    owner.wait_for("state/runs", r#""on":{"trial":"#);
}

/// hal lives on the host that this returns. It has answered one request, and has asked about two
/// more. One answer, a broadcast and a fourth request with a file and a steer have got no further
/// than the server.
pub fn another_host(owner: &mut Owner) -> Home {
    let nats = Nats::start(|_| String::new());
    let server = format!("nats://127.0.0.1:{}", nats.port);
    let bridge = |host: &str| {
        let hosts = "{main = ['cabal'], hub = ['hal']}";
        format!("bridge = {{url = '{server}', host = '{host}', hosts = {hosts}}}")
    };
    let hub = Home::new(|call| match call.user.contains("FAR") {
        true => question("Which tool for the far pool?"),
        false => say("did RETURNED"),
    });
    remove_team(&hub);
    add_agent(&hub, "cabal");
    add_agent(&hub, "hal");
    let tools = "agents.hal.tools.ask_owner = 'allow'";
    hub.set(&format!("{SETTINGS}\n{tools}\n{}", bridge("hub")));
    owner.hire("hal", "");
    owner.set(&bridge("main"));
    owner.stand_ins.push((server, NO_BRIDGE));
    owner.stand_ins.push((hub.model.url.clone(), NOWHERE));

    owner.run(&["broadcast", "THE-NEWS"], 0);
    owner.send(&["hal", "RETURNED"]);
    owner.send(&["hal", "FAR, answered"]);
    owner.send(&["hal", "FAR, open"]);
    for _ in 0..2 {
        owner.tick("cabal");
        hub.tick_at(&owner.next_time(), 0);
    }
    let first_question = owner.row("questions", "hal");
    owner.run(&["answer", first_question.text("id"), "ON-ITS-WAY"], 0);
    owner.run(&["broadcast", "LATER-NEWS"], 0);
    let abroad = owner.send(&["hal", "ABROAD", "--attach", "note.txt"]);
    owner.run(&["steer", &abroad, "STEERED-ABROAD"], 0);
    owner.tick("cabal");
    hub
}
