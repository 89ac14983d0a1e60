//! Ordinary work, which every sandbox must let run.

use std::fs;

use super::{in_each_sandbox, sh};
use crate::support::*;

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_command_works_in_its_own_places_with_a_clean_environment() {
    in_each_sandbox("", |home| {
        home.env.push(("OWNERS_OWN".into(), "x".into()));
        home.write("agents/cabal/work/shared.md", "FOR ALL");
        let reads = "cat SOUL.md ../cabal/work/shared.md ../../shared/global/VOICE.md";
        assert_eq!(sh(home, reads), "SOUL-OF-precog\nFOR ALLTHE-VOICE\n");
        let writes = "cd work && mkdir a && echo 'echo ran' > a/s && chmod +x a/s && mv a/s . && \
                      touch -d 2020-01-01 s && ./s > $TMPDIR/out";
        assert_eq!(
            sh(
                home,
                &format!("{writes} && cat $TMPDIR/out - && date -r s +%Y")
            ),
            "ran\n2020\n"
        );
        assert_eq!(sh(home, "test ! -e $TMPDIR/out"), "[No output.]");
        assert_eq!(
            sh(home, "echo out; echo err >&2; printf '\\377\\0'; exit 3"),
            "[Exit status 3.]\nout\nerr\n\u{fffd}\u{fffd}"
        );
        assert_lacks(
            sh(home, "env; cat /proc/*/environ"),
            &["OWNERS_OWN", "MODEL_KEY"],
        );
        assert_eq!(
            fs::read_dir(home.outside.path()).unwrap().count(),
            1,
            "a temporary folder was left"
        );
    });
}

#[test]
#[ignore = "needs Landlock, bwrap, git, python3, cargo and cc; see .ci/install"]
fn git_python_and_cargo_work() {
    for program in ["git", "python3", "cargo", "cc"] {
        require_program(program);
    }
    in_each_sandbox("", |home| {
        let git = "cd work && git init -q repo && cd repo && echo x > a && git add a && git \
                   commit -qm first && git log --format=%an";
        assert_has(sh(home, git), &["precog"]);
        let python = "python3 -c \"import asyncio, shutil, ssl; shutil.copy2('SOUL.md', \
                      'work/copy'); print(asyncio.run(asyncio.sleep(0, 42)))\"";
        assert_eq!(sh(home, python), "42\n");
        assert_eq!(
            sh(
                home,
                "cd work && cargo new -q hello && cd hello && cargo run -q"
            ),
            "Hello, world!\n"
        );
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn long_output_is_capped_and_keeps_its_end() {
    in_each_sandbox("", |home| {
        let outcome = sh(home, "seq 3000000");
        assert!(outcome.len() < 49_000);
        assert!(outcome.starts_with("1\n2\n"));
        assert!(outcome.ends_with("\n3000000\n"));
        let path = outcome
            .split_whitespace()
            .find(|word| word.starts_with("work/"))
            .unwrap()
            .trim_end_matches(':');
        let saved = home.read(&format!("agents/precog/{path}"));
        assert!(saved.len() < 1_100_000 && saved.contains("bytes were dropped here"));
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_heartbeat_that_ran_a_command_is_not_skipped() {
    in_each_sandbox("", |home| {
        home.model.script(steps([
            tool("exec", json!({"command": "true"})),
            say("HEARTBEAT_OK"),
        ]));
        home.write("agents/cabal/HEARTBEAT.md", "- x");
        for beat in 0..3 {
            home.tick_at(&after("2027-01-05T00:00:00Z", 30 * beat), 0);
        }
        assert_eq!(home.outcomes("cabal"), ["silent"; 2]);
    });
}
