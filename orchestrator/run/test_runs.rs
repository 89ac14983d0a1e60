//! Telling from a command's text whether it runs tests.

use std::sync::LazyLock;

use regex_lite::Regex;

/// What a shell passes on as it is: a here-document, a quoted text or a comment.
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)<<-?\s*['"]?\w+.*?\n[A-Z_]+(\n|$)|'[^']*'|"[^"]*"|\s#[^\n]*"#));

/// One simple command, from its start.
static RUNS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    let wrapper = concat!(
        r"\w+=\S*|env|time|timeout \S+|if|then|do|!|",
        "npx|(uv|poetry|pipenv|pdm|hatch) run|bundle exec"
    );
    let runner = "pytest|unittest|tox|nox|jest|vitest|mocha|rspec|ctest|phpunit|bats|prove";
    let python = r"python[\d.]*( -[A-Za-ln-z]\S*)*";
    let builder = concat!(
        "cargo|go|npm|pnpm|yarn|bun|deno|make|just|mvnw?|gradlew?|",
        r"dotnet|mix|rake|swift|zig|meson|node|manage\.py"
    );
    let task = r"( (run|build|[-+]\S+))* (--)?(tests?|nextest|check|spec)([:_-]\S+)?";
    let script = r"\S*(test|check)\S*";
    let forms = [
        format!(r"(\S*/)?({python} -m )?({runner})"),
        format!(r"(\S*/)?({python} )?({builder}){task}"),
        format!(r"(\S*/)?(sh|bash|{python}|node|ruby|perl) {script}"),
        format!(r"(\./|[\w.-]+/){script}"),
    ];
    pattern(&format!(r"^(({wrapper}) )*({})( |$)", forms.join("|")))
});

/// Only a program that is run counts, and never a word in its arguments.
pub(super) fn runs_tests(command: &str) -> bool {
    let bare = LITERAL.replace_all(command, |found: &regex_lite::Captures<'_>| {
        if found[0].starts_with("<<") {
            "\n"
        } else {
            "''"
        }
    });
    let mut simple = bare.split([';', '&', '|', '\n', '(', ')', '{', '}']);
    simple.any(|words| {
        let words: Vec<_> = words.split_whitespace().collect();
        RUNS_TESTS.is_match(&words.join(" "))
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::runs_tests;

    #[test]
    fn a_test_run_is_known_by_its_program() {
        for command in [
            "python3 -m unittest -v 2>&1 | tail",
            "cd work/repos/tool && CI=1 .venv/bin/python -B -m pytest -q",
            "cat > a.py <<'EOF'\nprint(\"it's\")\nEOF\nuv run pytest",
            "timeout 60 cargo +nightly test --all",
            "npm run test:unit",
            "git commit -qm x; sh test.sh",
            "./scripts/check",
            "python manage.py test",
        ] {
            assert!(runs_tests(command), "{command}");
        }
        for command in [
            "git commit -qam 'make the tests pass; pytest is happy'",
            "git log -p -1 && grep -rn unittest AGENTS.md",
            "pip show pytest",
            "cat tests/test_sizes.py",
            "cat > NOTES <<EOF\npytest -q\nEOF",
            "npm install --save-dev jest",
            "test -e done",
        ] {
            assert!(!runs_tests(command), "{command}");
        }
    }
}
