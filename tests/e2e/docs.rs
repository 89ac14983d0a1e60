//! The docs against the product: their examples work, and nothing is left out of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

use crate::support::*;

fn root() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

fn files(folder: &str, end: &str) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(root().join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == end));
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [files("docs", "md"), files(".", "md")].concat()
}

fn found(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|groups| groups[1].to_owned())
        .collect()
}

fn blocks(language: &str, text: &str) -> Vec<String> {
    found(&format!("(?s)```{language}\n(.*?)```"), text)
}

/// It does what the guide says that each request leads to.
fn model_of_the_guide(call: &Call) -> Reply {
    let is_asked = |words| call.step == 0 && call.user.contains(words);
    if is_asked("your inventory") {
        tool(
            "write",
            json!({"path": "work/inventory.md", "content": "THE-HOSTS\n"}),
        )
    } else if is_asked("Run date") {
        tool("exec", json!({"command": "date"}))
    } else if is_asked("remind me tomorrow") {
        tool("later", json!({"after": "1d", "text": "THE-REMINDER"}))
    } else {
        say("THE-ANSWER")
    }
}

#[test]
fn the_first_week_can_be_followed_word_for_word() {
    let model = Model::start(model_of_the_guide);
    let folder = tempfile::tempdir().unwrap();
    let script = blocks(
        "sh",
        &fs::read_to_string(root().join("docs/guide.md")).unwrap(),
    )
    .concat();
    let script = script.replace(
        "setup ~/team",
        &format!("setup ~/team --provider anthropic --base-url {}", model.url),
    );
    let programs = Path::new(env!("CARGO_BIN_EXE_orchestrator"))
        .parent()
        .unwrap();
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-ec", &script])
        .current_dir(&folder)
        .env_clear()
        .env("HOME", folder.path());
    shell
        .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
        .env("ANTHROPIC_API_KEY", KEY);
    assert_has(
        run(&mut shell).exits(0).out,
        &[
            "THE-ANSWER",
            "+THE-HOSTS",
            "We are vegetarians",
            "chef asks",
            "THE-REMINDER",
            "1 of 3 steps",
        ],
    );
    assert!(
        !folder
            .path()
            .join("team/agents/tacitus/work/inventory.md")
            .exists()
    );
    assert!(
        model
            .calls()
            .iter()
            .any(|call| call.all().contains("for six people"))
    );
}

#[test]
fn every_example_of_settings_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    run(orchestrator(folder.path()).arg("init")).exits(0);
    let starter = fs::read_to_string(root().join("orchestrator.toml")).unwrap();
    let examples = Regex::new(r"(?m)^# (\[.*\]|\w+ = )")
        .unwrap()
        .replace_all(&starter, "$1")
        .into_owned();
    let pages = pages()
        .into_iter()
        .flat_map(|(_, text)| blocks("toml", &text));
    for example in pages.chain([examples]) {
        fs::write(
            folder.path().join("orchestrator.toml"),
            example.replace("[bridge]", "[bridge]\nhost = 'hub'"),
        )
        .unwrap();
        let ran = run(orchestrator(folder.path()).arg("personas"));
        assert_eq!(ran.code, Some(0), "{example}\n{}", ran.err);
    }
}

/// For each group of settings, the page and the heading under which its keys are explained.
const SECTIONS: [(&str, &str, &str); 20] = [
    ("SecuritySection", "security.md", "Switching it off"),
    ("SpeechSection", "files.md", "Voice"),
    ("SearchSection", "tools.md", "`web_search`"),
    ("SettingsFile", "settings.md", "Settings"),
    ("ProviderSection", "settings.md", "`[providers."),
    ("TierSection", "settings.md", "`[tiers."),
    ("PriceSection", "settings.md", "`[prices."),
    ("BudgetSection", "settings.md", "`[budget]`"),
    ("LimitsSection", "settings.md", "`[limits]`"),
    ("AgentSection", "settings.md", "`[defaults]`"),
    ("ServiceSection", "tools.md", "Services"),
    ("AccountSection", "mail.md", "Settings"),
    ("CommandSection", "tools.md", "Commands"),
    ("JobSection", "schedule.md", "Jobs"),
    ("McpSection", "mcp.md", "Lending a server's tools"),
    ("ChannelSection", "chat.md", "Setting up"),
    ("WebSection", "web.md", "Settings"),
    ("BridgeSection", "bridge.md", "Several machines"),
    ("MemorySection", "memory.md", "Search"),
    ("RetentionSection", "service.md", "Housekeeping"),
];

/// The text between the heading that has these words and the next heading.
#[track_caller]
fn section(page: &str, heading: &str) -> String {
    let text = fs::read_to_string(root().join("docs").join(page)).unwrap();
    let mut is_code = false;
    let mut is_inside = false;
    let mut section = String::new();
    for line in text.lines() {
        is_code ^= line.starts_with("```");
        if line.starts_with('#') && !is_code {
            is_inside = section.is_empty() && line.contains(heading);
        } else if is_inside {
            section += &format!("{line}\n");
        }
    }
    assert!(
        !section.is_empty(),
        "docs/{page} has no section {heading:?}"
    );
    section
}

/// The keys that a section names: as code, alone or after their table's name, or in an example.
fn keys_named(section: &str) -> Vec<String> {
    let examples = blocks("toml", section).concat();
    let in_words = found(r"`(?:\w+\.)?(\w+)(?: = [^`]*)?`", section);
    let set = found(r"\b(\w+) = ", &examples);
    let commented = found(r"#.*: (\w+),", &examples);
    [in_words, set, commented].concat()
}

#[test]
fn every_setting_is_in_its_own_section_of_the_docs() {
    let source: String = files("orchestrator/config", "rs")
        .into_iter()
        .map(|(_, text)| text)
        .collect();
    let index = fs::read_to_string(root().join("docs/settings.md")).unwrap();
    let groups = found(r"(?s)deny_unknown_fields[^\n]*\n(.*?\n\})", &source);
    let mut missing = Vec::new();
    for group in &groups {
        let name = &found(r"struct (\w+)", group)[0];
        let place = SECTIONS.iter().find(|(group, ..)| group == name);
        let (_, page, heading) = place.unwrap_or_else(|| panic!("add {name} to SECTIONS"));
        let named = keys_named(&section(page, heading));
        let fields = found(r"(?m)^    (?:pub\S* )?(\w+: .*)", group);
        assert!(!fields.is_empty(), "no key of {name} was found");
        for field in fields {
            let (key, kind) = field.split_once(": ").unwrap();
            // A table has a section of its own, to which the page of settings must lead.
            let is_table = name == "SettingsFile" && kind.contains("Section");
            if is_table && !found(r"`\[+(\w+)", &index).iter().any(|table| table == key) {
                missing.push(format!("`[{key}]` is not in docs/settings.md"));
            } else if !is_table && !named.iter().any(|named| named == key) {
                missing.push(format!("`{key}` is not in docs/{page} under {heading:?}"));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
    assert_eq!(
        groups.len(),
        SECTIONS.len(),
        "SECTIONS has a group that the source lacks"
    );
}

#[test]
fn every_command_is_in_the_docs_and_every_one_in_the_docs_exists() {
    let folder = tempfile::tempdir().unwrap();
    let help = |words: &[&str]| {
        run(orchestrator(folder.path()).args(words).arg("--help"))
            .exits(0)
            .out
    };
    let list = fs::read_to_string(root().join("docs/commands.md")).unwrap();
    for command in found(r"(?m)^  ([a-z]+)  ", &help(&[]))
        .iter()
        .filter(|command| *command != "help")
    {
        assert!(
            list.contains(&format!("`{command}")),
            "{command} is not in docs/commands.md"
        );
    }
    for (page, text) in pages() {
        for line in found(r"(?m)(?:^|`)orchestrator ([a-z][^`\n#&|]*)", &text)
            .iter()
            .filter(|line| !line.starts_with("help"))
        {
            let words: Vec<_> = line.split_whitespace().collect();
            let has_parts =
                ["agents", "import", "jobs", "memory", "personas", "skills"].contains(&words[0]);
            let help = help(&words[..if has_parts { words.len().min(2) } else { 1 }]);
            for flag in words.iter().filter(|word| word.starts_with("--")) {
                assert!(help.contains(flag), "{page:?}: {line}");
            }
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &String| {
        heading
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (page, text) in pages() {
        for link in found(r"\]\(([^):]+)\)", &text) {
            let (file, part) = link.split_once('#').unwrap_or((&link, ""));
            let target = fs::read(if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            });
            let headings = found(
                r"(?m)^#+ (.*)",
                &String::from_utf8_lossy(target.as_deref().unwrap_or_default()),
            );
            assert!(
                target.is_ok()
                    && (part.is_empty() || headings.iter().any(|heading| anchor(heading) == part)),
                "{page:?}: {link}"
            );
        }
    }
}
