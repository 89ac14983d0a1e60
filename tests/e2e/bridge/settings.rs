//! The bridge's settings, and mistakes in them.

use std::process::Command;

use super::*;

#[test]
#[ignore = "needs nats-server; .ci/install installs it"]
fn two_hosts_that_claim_one_agent_or_one_name_are_an_error_and_an_agent_can_move() {
    let lab = Lab::new("");
    lab.main.ask("tacitus", "MOVED");
    lab.hub.tick(0);
    lab.main.tick(0);
    let moved = |host| lab.nats.settings(host, "").replace("['tacitus']", "[]");
    assert_has(
        lab.main.set(&moved("main")).tick(2),
        &["both `hub` and `main` claim tacitus"],
    );
    lab.hub.set(&moved("hub")).tick(0);
    lab.main.tick(0);
    assert_has(lab.main.body("ok"), &["did MOVED"]);

    lab.hub.set(&lab.nats.settings("hub", ""));
    lab.main.set(&lab.nats.settings("main", "")).tick(0);
    lab.hub.tick(0);
    lab.hub
        .set(&lab.nats.settings("hub", "").replace("hub", "renamed"))
        .tick(0);

    let _main = lab.main.start(&["serve"]);
    until("it connects", || {
        lab.main.json(&["status"])["bridge"]["state"] == "connected"
    });
    assert_has(
        lab.hub.set(&moved("main")).tick(2),
        &["another home is connected as `main`"],
    );
}

#[test]
fn mistakes_in_the_bridges_settings_are_named() {
    let home = Home::new(relay);
    let usual = "[bridge]\nurl = 'nats://127.0.0.1:1'\nhost = 'a'\nhosts = {a = ['cabal']}";
    for (old, new, cause) in [
        ("]}", "], b = ['Cabal']}", "both `a` and `b` claim cabal"),
        ("cabal", "tacitus", "list the central agent"),
        ("cabal", "cable", "nearest is `cabal`"),
        ("'a'", "'b'", "no host `b`"),
        ("nats://", "nats://me:secret@", "keep secrets out"),
        ("nats://", "http://", "must be like"),
        (
            "host =",
            "user = 'me'\nhost =",
            "both `user` and `password_env`",
        ),
        ("host =", "cert = 'a.pem'\nhost =", "go together"),
    ] {
        assert_has(
            home.set(&usual.replace(old, new)).run(&["status"], 2).out,
            &["orchestrator.toml, line", cause],
        );
    }
}

#[test]
#[ignore = "needs nats-server and openssl; .ci/install installs them"]
fn credentials_and_tls_are_settings() {
    require_program("openssl");
    let nats = Nats::start(|folder| {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext \
                    basicConstraints=CA:FALSE";
        for (name, more) in [("ca", ""), ("leaf", leaf)] {
            let words =
                format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
            run(Command::new("openssl")
                .args(words.split_whitespace())
                .current_dir(folder))
            .exits(0);
        }
        let files = ["leaf.pem", "leaf.key", "ca.pem"].map(|file| folder.join(file));
        let [cert, key, ca] = &files;
        format!(
            "tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true \
             }}\nauthorization {{ token: the-right-token }}"
        )
    });
    let mut home = Home::new(relay);
    let folder = nats.folder.path().display();
    home.env.extend([
        ("RIGHT".into(), "the-right-token".into()),
        ("WRONG".into(), "the-wrong-token".into()),
    ]);
    let whole = format!(
        "bridge.token_env = 'RIGHT'\nbridge.ca = '{folder}/ca.pem'\nbridge.cert = \
         '{folder}/leaf.pem'\nbridge.key = '{folder}/leaf.key'"
    );
    for (old, new, cause) in [
        ("RIGHT", "WRONG", "check the credentials"),
        ("RIGHT", "UNSET", "UNSET is not set"),
        ("ca.pem", "gone.pem", "no file"),
        ("ca.pem", "leaf.pem", "certificate"),
    ] {
        let said = run(&mut home
            .set(&nats.settings("main", &whole.replace(old, new)))
            .command(&["tick", "--all"]));
        assert_has(&said.out, &[cause]);
        assert_lacks(said.out + &said.err, &["-token", "ERROR"]);
    }
    home.set(&nats.settings("main", &whole)).ask("tacitus", "x");
    assert_has(home.tick(0), &["on its way to tacitus"]);
}
