//! The rules of `docs/architecture.md` that a search of the source can check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const ROWS: [&[&str]; 8] = [
    &[
        "bridge",
        "chat",
        "cli",
        "import",
        "web",
        "properties",
        "lib",
        "main",
    ],
    &["owner"],
    &["runtime"],
    &["run"],
    &["tools"],
    &["report"],
    &[
        "approvals",
        "budget",
        "fetch",
        "journal",
        "mailbox",
        "mcp",
        "memory",
        "model",
        "sandbox",
        "schedule",
        "skills",
    ],
    &[
        "clock", "config", "home", "id", "json", "money", "name", "problem", "stop", "store",
        "team", "text", "http", "parallel",
    ],
];

/// The source of each top-level module.
fn modules() -> BTreeMap<String, String> {
    fn source(path: &Path) -> String {
        fs::read_dir(path).map_or_else(
            |_| fs::read_to_string(path).unwrap(),
            |entries| {
                entries
                    .map(|entry| source(&entry.unwrap().path()))
                    .collect()
            },
        )
    }
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/orchestrator"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .map(|path| {
            (
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                source(&path),
            )
        })
        .collect()
}

fn uses(source: &str) -> BTreeSet<&str> {
    let paths = source
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(group) => group.split('}').next().unwrap().split(',').collect(),
            None => vec![rest],
        });
    paths
        .filter_map(|path| {
            path.trim_start()
                .split(|c: char| !c.is_alphanumeric())
                .next()
        })
        .collect()
}

#[test]
fn modules_use_only_the_rows_below_and_form_no_cycle() {
    let modules = modules();
    let row = |module: &str| {
        ROWS.iter()
            .position(|row| row.contains(&module))
            .unwrap_or_else(|| panic!("{module} is in no row"))
    };
    let mut graph: BTreeMap<_, _> = modules
        .iter()
        .map(|(module, source)| (module.as_str(), uses(source)))
        .collect();
    for (module, used) in &graph {
        used.iter().for_each(|other| {
            assert!(
                row(other) >= row(module),
                "{module} uses {other}, which is above it"
            )
        });
    }
    while let Some(leaf) = graph.iter().find(|(module, used)| {
        used.iter()
            .all(|other| other == *module || !graph.contains_key(other))
    }) {
        graph.remove(*leaf.0);
    }
    assert!(
        graph.is_empty(),
        "there is a cycle among {:?}",
        graph.keys()
    );
}

#[test]
fn each_kind_of_access_has_one_owner() {
    let owners = [
        (
            "store",
            [
                "sync_all",
                "sync_data",
                "fs::rename",
                "fs::write",
                "remove_file",
                "create_dir",
            ]
            .as_slice(),
        ),
        (
            "clock",
            &["Utc::now", "Local::now", "SystemTime::now", "Instant::now"],
        ),
        ("owner", &["approvals::decide"]),
        ("sandbox", &["process::Command", "Command::new"]),
        ("run", &["client.call("]),
    ];
    for (module, source) in modules() {
        for (owner, marks) in owners.iter().filter(|(owner, _)| *owner != module) {
            marks.iter().for_each(|mark| {
                assert!(
                    !source.contains(mark),
                    "{module} has `{mark}`, which belongs in {owner}"
                )
            });
        }
    }
}
