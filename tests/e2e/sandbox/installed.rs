//! Programs that the `PATH` only links to.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use super::{all_fail, in_each_sandbox, sh, write_program};
use crate::support::*;

/// Makes a link. Its path starts at the owner's own folder.
fn link(home: &Home, path: &str, target: impl AsRef<Path>) {
    let path = home.outside.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

/// Puts `~/.local/bin` on the `PATH`, and returns the owner's own folder.
fn with_local_programs(home: &mut Home) -> String {
    let owners = home.root.parent().unwrap().display().to_string();
    let path = format!("{owners}/.local/bin:{}", std::env::var("PATH").unwrap());
    home.env.push(("PATH".into(), path));
    owners
}

#[test]
#[ignore = "needs Landlock, bwrap, uv, pipx and npm; .ci/install installs the programs"]
fn what_pipx_uv_and_npm_install_runs() {
    let owners = tempfile::tempdir().unwrap();
    let make_wheel = "
import zipfile
for name in ['by_uv', 'by_pipx']:
    with zipfile.ZipFile(f'{name}-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr(f'{name}.py', 'def main(): print(__name__)')
        for file, text in {
            'METADATA': f'Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n',
            'WHEEL': 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n',
            'entry_points.txt': f'[console_scripts]\\n{name} = {name}:main\\n',
            'RECORD': '',
        }.items():
            wheel.writestr(f'{name}-1.dist-info/{file}', text)
";
    let install = r#"
"$PYTHON" -c "$MAKE_WHEEL"
"$UV" tool install --offline --python "$PYTHON" ./by_uv-*.whl
PATH=$(dirname "$UV"):$PATH UV_OFFLINE=1 "$PIPX" install --backend uv ./by_pipx-*.whl
mkdir package
echo '{"name": "by_npm", "version": "1.0.0", "bin": "main.js"}' > package/package.json
printf '#!/usr/bin/env node\nconsole.log(require("./package.json").name)' > package/main.js
tar -czf package.tgz package
npm install --offline --no-audit --global --prefix "$HOME/npm" ./package.tgz
ln -s "$HOME/npm/bin/by_npm" .local/bin/
"#;
    run(Command::new("sh")
        .args(["-ec", install])
        .current_dir(&owners)
        .env_clear()
        .env("HOME", owners.path())
        .env("PATH", std::env::var("PATH").unwrap())
        .env("MAKE_WHEEL", make_wheel)
        .env("PYTHON", installed("python/bin/python"))
        .env("UV", installed("python/bin/uv"))
        .env("PIPX", installed("python/bin/pipx")))
    .exits(0);
    in_each_sandbox("", |home| {
        let folder = owners.path().display();
        let path = format!("{folder}/.local/bin:{}", std::env::var("PATH").unwrap());
        home.env.push(("PATH".into(), path));
        assert_eq!(
            sh(home, "by_uv && by_pipx && by_npm"),
            "by_uv\nby_pipx\nby_npm\n"
        );
        all_fail(
            home,
            &[
                &format!("cat {folder}/.local/share/uv/tools/by-uv/uv-receipt.toml"),
                &format!("touch {folder}/.local/share/uv/tools/by-uv/lib/new"),
            ],
        );
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_programs_own_interpreter_is_found_through_every_link() {
    in_each_sandbox("", |home| {
        let owners = with_local_programs(home);
        // This is how uv lays out a Python of its own, with a link for each minor version.
        let pythons = format!("{owners}/.local/share/uv/python");
        let tool = format!("{owners}/.local/share/uv/tools/tool");
        let python = format!("#!/bin/sh\ncat {pythons}/3.13/lib/os.py {tool}/share/words\n");
        write_program(home, &format!("{pythons}/3.13.1/bin/python3.13"), &python);
        home.write(&format!("{pythons}/3.13.1/lib/os.py"), "LIBRARY ");
        link(home, &format!("{pythons}/3.13"), "3.13.1");
        let script = format!("#!{tool}/bin/python\n");
        write_program(home, &format!("{tool}/bin/tool"), &script);
        home.write(&format!("{tool}/pyvenv.cfg"), "");
        home.write(&format!("{tool}/share/words"), "WORDS\n");
        let interpreter = format!("{pythons}/3.13/bin/python3.13");
        link(home, &format!("{tool}/bin/python"), interpreter);
        link(home, ".local/bin/tool", "../share/uv/tools/tool/bin/tool");
        assert_eq!(sh(home, "tool"), "LIBRARY WORDS\n");

        // Where it can make no link, pipx copies the script.
        fs::remove_file(format!("{owners}/.local/bin/tool")).unwrap();
        write_program(home, "../.local/bin/tool", &script);
        assert_eq!(sh(home, "tool"), "LIBRARY WORDS\n");
    });
}

#[test]
#[ignore = "needs Landlock and bwrap; .ci/install installs the latter"]
fn a_link_on_the_path_opens_nothing_but_a_programs_code() {
    in_each_sandbox("", |home| {
        let owners = with_local_programs(home);
        let secrets = [
            ".ssh/key",
            "lib/secret",
            ".local/share/secret",
            "project/.env",
            "scripts/bin/other",
            "home/state/secret",
        ];
        for secret in secrets {
            home.write(&format!("../{secret}"), "SECRET");
        }
        for (name, path) in [
            ("loose", "loose"),
            ("at_home", "bin/at_home"),
            ("of_project", "project/bin/of_project"),
            ("alone", "scripts/bin/alone"),
        ] {
            let program = write_program(home, &format!("../{path}"), "#!/bin/sh\necho ran\n");
            link(home, &format!(".local/bin/{name}"), program);
            assert_eq!(sh(home, name), "ran\n");
        }
        home.write("../project/pyvenv.cfg", format!("home = {owners}/.ssh"));
        link(home, "project/lib", "../.ssh");
        link(home, "project/share", "../.local/share");
        link(home, "project/bin/python", "../../.ssh/key");
        link(home, ".local/bin/key", "../../.ssh/key");
        link(home, ".local/bin/folder", "../../.ssh");
        link(home, ".local/bin/circle", "circle");
        let in_state = write_program(home, "state/secret", "SECRET");
        link(home, ".local/bin/state", in_state);

        // An agent can aim a link, or a first line, of its own at any program.
        let private = write_program(home, "../private/program", "SECRET");
        let script = format!("#!{}\n", private.display());
        let agents = write_program(home, "agents/cabal/work/script", &script);
        link(home, ".local/bin/script", agents);
        link(home, "home/agents/cabal/work/link", &private);
        link(home, ".local/bin/link", "../../home/agents/cabal/work/link");

        let reads = format!(
            "cd {owners}; cat {} private/program project/lib/key .local/bin/*; echo end",
            secrets.join(" ")
        );
        let outcome = sh(home, &reads);
        assert_has(&outcome, &["echo ran", "end"]);
        assert_lacks(outcome, &["SECRET"]);
    });
}
