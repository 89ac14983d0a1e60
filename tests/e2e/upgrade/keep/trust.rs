//! Stories of approvals that stand, of access, and of the outside mark.

use super::*;

/// One permission is for a call and has been used, one is for a pattern, and one is revoked.
pub fn permissions(owner: &mut Owner) {
    owner.hire("operator", "exec = 'ask', service = 'allow'");
    owner.set(&format!(
        "services.house = {{url = '{}', allow = ['POST /light'], agents = ['operator']}}",
        owner.site.url
    ));
    let count = shell("echo ran >> work/count");
    let replies = [
        shell("echo one").and("exec", json!({"command": "echo two"})),
        count.clone(),
        shell("echo like this"),
        count,
        shell("true"),
        tool(
            "service",
            json!({"name": "house", "method": "POST", "path": "/light"}),
        ),
    ];
    owner.request("operator", "Operate", &replies);
    owner.approve("operator", &["--step"]);
    owner.approve("operator", &["--always"]);
    owner.approve("operator", &["--like", "echo like *"]);
    let regretted = owner.approve("operator", &["--always"]);
    owner.run(&["permissions", "revoke", &regretted], 0);
}

/// A host is open to one thread, which waits for an answer. Another thread has ended, and was
/// granted one folder for good and one for itself.
pub fn access(owner: &mut Owner) {
    owner.hire(
        "reader",
        "ask_access = 'allow', ask_owner = 'allow', read = 'allow', exec = 'allow'",
    );
    let ask_for = |kind: &str, what| tool("ask_access", json!({kind: what, "reason": "To work"}));
    let replies = [
        ask_for("network", "example.invalid"),
        shell("true"),
        question("Shall I go on?"),
    ];
    owner.request("reader", "Reach out", &replies);
    owner.approve("reader", &[]);

    owner.write("../papers/a.txt", "x");
    owner.write("../drafts/a.txt", "x");
    let replies = [ask_for("read", "~/papers"), ask_for("write", "~/drafts")];
    owner.request("reader", "Read", &replies);
    owner.approve("reader", &["--always"]);
    owner.approve("reader", &[]);
}

/// A marked conversation leaves a file, a note, a summary and a proposal for MEMORY.md. A later
/// marked run waits for an approval, since its permission doesn't hold after outside text.
pub fn the_outside_mark(owner: &mut Owner) {
    owner.hire(
        "scout",
        "command_feed = 'allow', exec = 'ask', remember = 'allow'",
    );
    let count = shell("echo ran >> work/count");
    owner.request("scout", "Count", std::slice::from_ref(&count));
    owner.approve("scout", &["--always"]);

    let remember = |text, lasting| tool("remember", json!({"text": text, "lasting": lasting}));
    owner.replies(&[
        read_feed(),
        shell("cd work; echo FOUND > found.md; mkdir 'a wordy name'"),
        remember("MARKED-NOTE", false),
        remember("MARKED-LESSON", true),
        say("MARKED-ANSWER"),
    ]);
    owner.send(&[
        "scout",
        "See https://example.org/",
        "--conversation",
        "news",
    ]);
    owner.tick("scout");
    owner.approve("scout", &["And see https://example.org/more"]);
    owner.write("agents/scout/work/a wordy name/own.md", "OWN\n");

    owner.replies(&[say("MARKED-SUMMARY")]);
    owner.send(&["scout", "/new", "--conversation", "news"]);
    owner.tick("scout");

    owner.request("scout", "Count again", &[read_feed(), count]);
}
