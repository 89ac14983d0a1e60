//! The starter skills, each switched on with the lines that `doctor` gives.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use crate::support::*;

const START: &str = "2027-01-05T08:00:00Z";

/// A test home with the starter files added, and that skill set up. Its service is at `url`.
fn with_starter(
    skill: &str,
    url: &str,
    script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
) -> Home {
    require_program("bwrap");
    require_program("python3");
    let mut home = Home::new(script);
    home.env
        .extend(["HA_TOKEN", "WIKIJS_TOKEN"].map(|name| (name.into(), "a-services-token".into())));
    home.run(&["init"], 0);
    let checks = home.json(&["doctor"])["checks"].clone();
    let notes = checks
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|check| check["notes"].as_array().unwrap());
    let note = notes
        .filter_map(Value::as_str)
        .find(|note| note.starts_with(&format!("`{skill}` is off")));
    let lines = note
        .into_iter()
        .flat_map(|note| note.lines().skip(1))
        .map(str::trim);
    let setup: String = lines
        .map(|line| {
            if line.starts_with("url =") {
                format!("url = '{url}'\n")
            } else {
                format!("{line}\n")
            }
        })
        .collect();
    home.set(&setup);
    home
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn all_ten_load_and_their_cases_run() {
    let home = with_starter("", "", |_| say("{\"notify\": false}"));
    let all = home.json(&["skills"]);
    let on: Vec<_> = all
        .as_array()
        .unwrap()
        .iter()
        .filter(|skill| skill["problem"].is_null())
        .map(|skill| skill.text("name"))
        .collect();
    assert_eq!(all.as_array().unwrap().len(), 10);
    assert_eq!(on, ["formula-card", "skill-creator"]);
    for skill in all.as_array().unwrap() {
        assert!(
            home.json(&["skills", "eval", skill.text("name")])["cases"]
                .as_array()
                .unwrap()
                .len()
                >= 2,
            "{skill}"
        );
    }
    assert_eq!(home.problems(), "");
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn the_downloads_reminder_measures_a_real_folder_and_changes_nothing() {
    let script = steps([
        tool("exec", json!({"command": "rm -r ~/Downloads"})),
        say("{\"notify\": true, \"reason\": \"TIDY UP\"}"),
    ]);
    let home = with_starter("downloads-reminder", "", script);
    let old = SystemTime::now() - Duration::from_hours(24 * 40);
    let files: Vec<_> = (0..100)
        .map(|n| home.write(&format!("../Downloads/{}/file {n}.zip", n % 3), "x"))
        .collect();
    for path in &files[3..] {
        std::fs::File::open(path)
            .unwrap()
            .set_modified(old)
            .unwrap();
    }
    let look = || -> Vec<_> {
        let times = |file: std::fs::Metadata| {
            (
                file.len(),
                file.modified().unwrap(),
                file.accessed().unwrap(),
                file.permissions(),
            )
        };
        files
            .iter()
            .map(|path| {
                (
                    times(path.metadata().unwrap()),
                    path.parent()
                        .unwrap()
                        .metadata()
                        .unwrap()
                        .modified()
                        .unwrap(),
                )
            })
            .collect()
    };
    let before = look();
    home.run(&["jobs", "run", "downloads-reminder"], 0);
    assert_has(
        home.model.last().all(),
        &[
            "\"file_count\":100",
            "\"new_24h\":3",
            "\"old_30d\":97",
            "\"old_ratio\":0.97",
            "Refused",
        ],
    );
    assert_eq!(home.notice(), "TIDY UP");
    assert_eq!(look(), before);
}

#[test]
#[ignore = "needs prometheus, bwrap and python3; .ci/install installs them"]
fn a_target_that_goes_down_in_a_real_prometheus_wakes_tacitus_for_one_alert() {
    require_program("prometheus");
    let is_up = Arc::new(AtomicBool::new(true));
    let address = format!("127.0.0.1:{}", free_port());
    let answers = Arc::clone(&is_up);
    let target = Site::start(move |_| {
        let status = if answers.load(Ordering::SeqCst) {
            "200 OK"
        } else {
            "503 Down"
        };
        page(
            &format!("{status}\r\ncontent-type: text/plain; version=0.0.4\r\nconnection: close"),
            "nas_ready 1\n",
        )
    });
    let script = |call: &Call| {
        say(if call.user.contains("\"targets_down\":[\"nas ") {
            "The NAS is down."
        } else {
            "HEARTBEAT_OK"
        })
    };
    let home = with_starter("prometheus", &format!("http://{address}"), script);
    let scrape = json!({
        "job_name": "nas",
        "scrape_interval": "200ms",
        "static_configs": [{"targets": [format!("127.0.0.1:{}", target.port)]}],
    });
    home.write(
        "../prometheus.yml",
        json!({"scrape_configs": [scrape]}).to_string(),
    );
    let mut command = Command::new("prometheus");
    command.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        &format!("--web.listen-address={address}"),
    ]);
    let _server = Running(
        command
            .current_dir(home.outside.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let scraped = |times: usize| {
        let before = target.requests().len();
        until("it has scraped", || {
            target.requests().len() >= before + times
        });
    };
    home.write(
        "agents/tacitus/HEARTBEAT.md",
        home.read("agents/tacitus/HEARTBEAT.md")
            .replace("<!-- - Does", "- Does")
            .replace("owner. -->", "owner."),
    );
    let beats = |range: std::ops::Range<i64>| {
        for n in range {
            home.run(&["--now", &after(START, n * 24 * 60), "tick", "tacitus"], 0);
        }
        home.model.count()
    };
    scraped(2);
    assert_eq!(beats(0..2), 1, "after a first look, all is well for free");
    assert_eq!(beats(2..6), 1, "after a first look, all is well for free");
    is_up.store(false, Ordering::SeqCst);
    scraped(2);
    for beat in 0..6 {
        home.run(
            &[
                "--now",
                &after(START, 6 * 24 * 60 + beat * 31),
                "tick",
                "tacitus",
            ],
            0,
        );
    }
    assert_eq!(home.notice(), "The NAS is down.");
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn the_house_is_read_with_a_token_that_the_probe_never_sees_and_changed_only_by_asking() {
    let battery = json!({
        "entity_id": "sensor.lock",
        "state": "4",
        "attributes": {"device_class": "battery", "unit_of_measurement": "%"},
    });
    let site = Site::api(move |_, _| {
        (
            200,
            json!([battery, {"entity_id": "light.hall", "state": "unavailable", "attributes": {}}]),
        )
    });
    let change = json!({
        "name": "home-assistant",
        "method": "POST",
        "path": "/api/services/light/turn_on",
        "body": "{}",
    });
    let home = with_starter(
        "home-assistant",
        &site.url,
        steps([tool("service", change), say("done")]),
    );
    assert_has(
        home.run(&["skills", "run", "home-assistant", "Light the hall"], 1)
            .err,
        &["hal9000", "needs approval"],
    );
    assert_has(
        home.model.last().user,
        &[
            "\"low_batteries\":[\"sensor.lock",
            "\"unavailable\":[\"light.hall",
        ],
    );
    assert_has(
        site.requests().concat(),
        &["GET /api/states", "Bearer a-services-token"],
    );
    assert_eq!(site.requests().len(), 1);
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn a_search_runs_on_the_light_tier() {
    let site = Site::api(|_, _| (200, json!({"results": [{"title": "A HIT"}]})));
    let home = with_starter("searxng", &site.url, |call| match call.step {
        0 => tool("web_search", json!({"query": "zfs"})),
        _ => say(&call.results[0]),
    });
    assert_has(
        home.run(&["skills", "run", "searxng", "zfs"], 0).out,
        &["A HIT"],
    );
    assert_eq!(home.model.last().model, "small");
    assert_eq!(home.model.last().tools, ["web_search"]);
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn a_draft_goes_to_the_wiki_as_text_once_the_owner_agrees() {
    let site = Site::api(|_, _| (200, json!({})));
    let home = with_starter("wikijs", &site.url, |_| say(""));
    home.write(
        "agents/daedalus/work/final.md",
        "# Title\n\nSay \"}) { id }\" here.\n",
    );
    let build = exec(format!(
        "python3 {}/shared/skills/wikijs/tools/wikijs_request.py work/final.md work/r.json --path \
         drafts/x",
        home.root.display()
    ));
    let send =
        json!({"name": "wikijs", "method": "POST", "path": "/graphql", "file": "work/r.json"});
    home.begin("daedalus", &[build, ("service", send)]);
    assert!(site.requests().is_empty());
    home.run(&["approve", home.approval().text("id")], 0);
    home.tick(0);
    let sent: Value =
        serde_json::from_str(site.requests()[0].split_once("\n\n").unwrap().1).unwrap();
    assert_has(
        sent["variables"].text("content"),
        &["Say \"}) { id }\" here."],
    );
    assert_lacks(sent.text("query"), &["Say"]);
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn a_formula_card_is_marked_as_study_material_and_keeps_text_as_text() {
    let home = with_starter("", "", |_| say(""));
    let example = home.read("shared/skills/formula-card/examples/guizhi-tang.json");
    home.write(
        "agents/precog/work/card.json",
        example.replace("芍药", "<i>芍药"),
    );
    home.answers(
        "precog",
        &[exec(format!(
            "python3 {}/shared/skills/formula-card/tools/render_card.py work/card.json \
             work/card.html",
            home.root.display()
        ))],
    );
    assert_has(
        home.read("agents/precog/work/card.html"),
        &["桂枝汤", "伤寒论", "&lt;i&gt;芍药", "not medical advice"],
    );
    assert_has(
        home.read("agents/precog/work/card.svg"),
        &["&lt;i&gt;芍药", "not medical advice"],
    );
    let attached = home.answers("precog", &[("attach", json!({"paths": ["work/card.svg"]}))]);
    assert_has(&attached[0], &["Attached", "card.png"]);
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn a_smoke_alarm_is_seen_among_twenty_thousand_entities() {
    let plug = json!({"entity_id": "sensor.plug", "state": "1.5", "attributes": {"friendly_name": "x".repeat(400)}});
    let mut states = vec![plug; 20_000];
    states.push(json!({"entity_id": "binary_sensor.hall", "state": "on", "attributes": {"device_class": "smoke"}}));
    let site = Site::api(move |_, _| (200, json!(states)));
    let home = with_starter("home-assistant", &site.url, |_| say("done"));
    home.run(&["skills", "run", "home-assistant"], 0);
    assert_has(home.model.last().user, &["smoke DETECTED"]);
}

#[test]
#[ignore = "needs bwrap and python3; .ci/install installs them"]
fn what_prometheus_does_not_scrape_is_no_all_clear() {
    for (scrapes_itself, code) in [(false, 1), (true, 0)] {
        let site = Site::api(move |path, _| {
            let counted = scrapes_itself && path.contains("count(up)");
            let rows = Vec::from_iter(counted.then(|| json!({"metric": {}, "value": [0, "1"]})));
            (200, json!({"status": "success", "data": {"result": rows}}))
        });
        let home = with_starter("prometheus", &site.url, |call| say(&call.user));
        let ran = home.run(&["skills", "run", "prometheus"], code);
        let words = if scrapes_itself {
            "\"not_measured\":[\"disks"
        } else {
            "scrapes no target"
        };
        assert_has(ran.out + &ran.err, &[words]);
    }
}
