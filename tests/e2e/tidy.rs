//! The rules of `docs/architecture.md` that a search of the source can check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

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
    &["worker"],
    &["doctor", "run"],
    &["tools"],
    &["report"],
    &[
        "accounts",
        "asks",
        "backup",
        "budget",
        "changes",
        "projects",
        "repos",
        "content",
        "fetch",
        "journal",
        "live",
        "mailbox",
        "mcp",
        "memory",
        "model",
        "sandbox",
        "schedule",
        "skills",
        "starter",
        "steering",
        "marked_files",
    ],
    &[
        "clock", "config", "home", "host", "id", "json", "money", "name", "problem", "stop",
        "store", "team", "text", "http", "tls", "outside", "parallel",
    ],
];

/// The source of each top-level module.
fn modules() -> BTreeMap<String, String> {
    fn source(path: &Path) -> String {
        fs::read_dir(path).map_or_else(
            |_| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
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
                .split(|c: char| !c.is_alphanumeric() && c != '_')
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
        ("owner", &["asks::decide"]),
        ("sandbox", &["process::Command", "Command::new"]),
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

/// The source of each file without its comments, by its path under `orchestrator/`.
fn files() -> BTreeMap<String, String> {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/orchestrator"));
    let mut files = BTreeMap::new();
    let mut paths = vec![root.to_owned()];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.extension().is_some_and(|end| end == "rs") {
            let source = fs::read_to_string(&path).unwrap();
            let code: Vec<_> = source
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect();
            files.insert(
                path.strip_prefix(root)
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .to_owned(),
                code.join("\n"),
            );
        }
    }
    files
}

/// Each pattern must occur in these files or folders, so that a renaming can't leave it guarding
/// nothing, and in no other.
#[track_caller]
fn assert_only_in(owners: &[&str], patterns: &[&str]) {
    let files = files();
    for pattern in patterns {
        let regex = Regex::new(pattern).unwrap();
        // In a debug build a regular expression takes a second over the source.
        let is_plain = !pattern.contains(['\\', '|', '[', '(']);
        let users = files
            .iter()
            .filter(|(_, source)| {
                if is_plain {
                    source.contains(pattern)
                } else {
                    regex.is_match(source)
                }
            })
            .map(|(path, _)| path);
        let (own, others): (Vec<_>, Vec<_>) =
            users.partition(|path| owners.iter().any(|it| path.starts_with(it)));
        assert!(
            others.is_empty(),
            "`{pattern}` is in {others:?}, and belongs in {owners:?}"
        );
        assert!(
            !own.is_empty(),
            "`{pattern}` is no longer in {owners:?}; search for what took its place"
        );
    }
}

#[test]
fn only_model_knows_a_wire_format() {
    let addresses = [
        "\"/v1/messages",
        "/chat/completions",
        "\"/responses",
        "/embeddings",
        "batchEmbedContents",
        "anthropic-version",
    ];
    assert_only_in(&["model/"], &addresses);
    // The property tests feed samples of each format to the parser.
    let parsers = ["model/", "properties/"];
    let anthropic = [
        "content_block",
        "tool_use",
        "tool_result",
        "stop_reason",
        "cache_control",
        "output_tokens",
    ];
    let openai = [
        "tool_calls",
        "tool_call_id",
        "finish_reason",
        "\"choices\"",
        "prompt_tokens",
    ];
    let claude_code = ["--output-format", "total_cost_usd"];
    assert_only_in(
        &parsers,
        &[anthropic.as_slice(), &openai, &claude_code].concat(),
    );
    // A reply's raw blocks are the one way in which a wire format leaves `model`.
    assert_only_in(&parsers, &[r"\.raw\b"]);
}

#[test]
fn only_five_files_call_a_model_or_an_embedder_and_each_reserves_first() {
    // These are all the ways out of `model` to a provider. A new one needs its rule below.
    let files = files();
    let model = files.iter().filter(|(path, _)| path.starts_with("model/"));
    let public = Regex::new(r"pub(?:\(crate\))? async fn (\w+)").unwrap();
    let ways: BTreeSet<_> = model
        .flat_map(|(_, it)| public.captures_iter(it))
        .map(|it| it[1].to_owned())
        .collect();
    let free = ["context_of", "models_at"];
    let paid = ways.iter().filter(|way| !free.contains(&way.as_str()));
    assert_eq!(Vec::from_iter(paid), ["call", "embed", "transcribe"]);

    // A provider's client takes the model and then the request, which tells its calls from others
    // of the same name.
    let call =
        r"Client::call\b|\.call\([^,]+,\s*[^,()]+,\s*[^,]*(request|Request)|client\s*\.call\(";
    let embed = r"Client::embed\b|\.embed\(\s*[^,()]+,|client\s*\.embed\(";
    let callers = [
        ("run/attempt.rs", call),
        ("doctor/live.rs", call),
        ("run/claude_code.rs", r"launch\s*\.run\("),
    ];
    assert_only_in(&["run/attempt.rs", "doctor/live.rs"], &[call]);
    assert_only_in(&["memory/embedder.rs"], &[embed, "Encoder::load"]);
    assert_only_in(&["run/speech.rs"], &[r"client\s*\.transcribe\("]);
    // These two hand their call to a `Payer`, which reserves before it starts that.
    for path in ["memory/embedder.rs", "run/speech.rs"] {
        assert!(files[path].contains(".pay("), "{path} pays for nothing");
    }
    assert_only_in(
        &["run/claude_code.rs"],
        &[r"claude_code::(\{[^}]*)?\b(arguments|environment)\b"],
    );
    // Whoever has no client can call no provider, however the call is spelt.
    assert_only_in(
        &["run/", "doctor/live.rs", "memory/embedder.rs"],
        &[r"\bmodel::(\{[^;]*)?\bClient\b"],
    );

    for (path, pattern) in callers {
        let source = &files[path];
        let place = |pattern| {
            Regex::new(pattern)
                .unwrap()
                .find(source)
                .map(|found| found.start())
        };
        let reserved = place(r"\.reserve\(&quote");
        assert!(
            reserved.is_some() && reserved < place(pattern),
            "{path} must reserve before it calls"
        );
    }
}
