//! What recording changes adds to a command, by the number of unchanged files in `work/`.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::time::Duration;

use support::{Home, json, say, tool};

const SIZES: [usize; 3] = [0, 10_000, 100_000];
const FILES_IN_A_FOLDER: usize = 20;
const COMMANDS: usize = 22;

fn main() {
    println!(
        "| Files | The first command | A later one | More than with none |\n|---|---|---|---|"
    );
    let mut with_none = None;
    for files in SIZES {
        let (first, later) = measure(files);
        let added = later.saturating_sub(*with_none.get_or_insert(later));
        println!("| {files} | {first:.1?} | {later:.1?} | {added:.1?} |");
    }
}

/// Returns the time from one model call to the next: around the first command, which copies the
/// files, and as the median around the others.
fn measure(files: usize) -> (Duration, Duration) {
    let home = Home::new(|call| match call.step {
        COMMANDS => say("done"),
        step => tool("exec", json!({"command": format!("echo {step}")})),
    });
    home.set("defaults.heartbeat = 'off'");
    home.write("agents/cabal/work/.gitignore", "*.log\n/build/\n");
    for number in 0..files {
        let folder = number / FILES_IN_A_FOLDER;
        let path = format!(
            "agents/cabal/work/part{}/module{folder}/file{number}.rs",
            folder / 25
        );
        home.write(&path, format!("// line of file {number}\n").repeat(50));
    }
    home.ask("cabal", "x");
    home.tick(0);

    let calls = home.model.calls();
    let mut times: Vec<_> = calls
        .windows(2)
        .map(|pair| pair[1].at - pair[0].at)
        .collect();
    let first = times.remove(0);
    times.sort();
    (first, times[times.len() / 2])
}
