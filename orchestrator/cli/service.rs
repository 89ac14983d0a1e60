//! `service`: a systemd user unit or a launchd agent that keeps `serve` running.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::Went;
use super::args::{Manager, Service};
use super::out::{Out, section};
use crate::home::{self, KEYS};
use crate::problem::Misuse;
use crate::store;
use crate::team::Team;

/// A service manager's file, where it goes, and the commands that start it.
struct Unit {
    text: String,
    path: Utf8PathBuf,
    start: Vec<String>,
}

/// What is run. It keeps the shell's time zone and `PATH`, so that slots and programs are where the
/// owner finds them.
struct Program {
    arguments: [String; 4],
    env: Vec<(&'static str, String)>,
}

pub fn run(team: &Team, service: &Service, out: Out) -> Result<Went> {
    let name = service.name.trim_end_matches(".service");
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    {
        bail!(Misuse(
            "a service's name starts with a letter or digit, and holds only those, `-`, `_` and \
             `.`"
            .into()
        ));
    }
    let binary = Utf8PathBuf::try_from(std::env::current_exe()?)?;
    let arguments = [
        binary.into(),
        "--home".into(),
        team.home.root().to_string(),
        "serve".into(),
    ];
    let inherited = |name| {
        Some((
            name,
            std::env::var(name).ok().filter(|value| !value.is_empty())?,
        ))
    };
    let program = Program {
        arguments,
        env: ["TZ", "PATH"].into_iter().filter_map(inherited).collect(),
    };
    if program
        .arguments
        .iter()
        .chain(program.env.iter().map(|(_, value)| value))
        .any(|text| text.contains(char::is_control))
    {
        bail!(Misuse(
            "the path of the home or of this program holds a control code; rename it".into()
        ));
    }
    let unit = match service.manager.unwrap_or(if cfg!(target_os = "macos") {
        Manager::Launchd
    } else {
        Manager::Systemd
    }) {
        Manager::Systemd => systemd(name, &program),
        Manager::Launchd => launchd(name, &program),
    };
    if service.install {
        install(&unit.path, &unit.text, service.force)?;
    }
    let saved = &team.settings.keys;
    let variables = team
        .settings
        .needed_variables()
        .chain(team.settings.granted_variables().map(String::as_str));
    let unsaved: BTreeSet<_> = variables
        .filter(|variable| !saved.has_saved(variable))
        .collect();
    let report = json!({"unit": unit.text, "path": unit.path, "installed": service.install, "start": unit.start, "keys_to_save": unsaved});
    out.report(&report, |_| {
        if service.install {
            format!("Wrote {}.", unit.path) + &section("Start it with", &unit.start)
        } else {
            unit.text.trim_end().into()
        }
    })?;
    let save = unsaved
        .iter()
        .map(|variable| format!("(umask 077; echo \"{variable}=${variable}\" >> {KEYS})"));
    let advice = saved.problem().cloned().unwrap_or_else(|| {
        section(
            &format!(
                "A service has no shell environment. To give it your keys, run this in {}",
                team.home.root()
            ),
            save,
        )
    });
    out.aside(advice.strip_prefix('\n').unwrap_or(&advice));
    Ok(Went::Fine)
}

fn install(path: &Utf8Path, text: &str, force: bool) -> Result<()> {
    if force {
        store::replace(path, text)
    } else if store::create(path, text)?
        || std::fs::read(path).is_ok_and(|there| there == text.as_bytes())
    {
        Ok(())
    } else {
        bail!(Misuse(format!(
            "{path} exists, and differs. Replace it with --force, or choose another --name"
        )))
    }
}

fn systemd(name: &str, program: &Program) -> Unit {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('%', "%%")
        )
    };
    // Variables are expanded in the arguments, and not in the program's own path.
    let [binary, arguments @ ..] = &program.arguments;
    let arguments: Vec<_> = arguments
        .iter()
        .map(|argument| quoted(&argument.replace('$', "$$")))
        .collect();
    let env: String = program
        .env
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    let text = format!(
        "[Unit]\nDescription=A standing team of AI \
         agents\nStartLimitIntervalSec=0\n\n[Service]\nExecStart={} \
         {}\n{}Restart=on-failure\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n",
        quoted(binary),
        arguments.join(" "),
        env
    );
    let config = std::env::var("XDG_CONFIG_HOME")
        .ok()
        .filter(|folder| folder.starts_with('/'));
    let path = home::expand(config.as_deref().unwrap_or("~/.config"))
        .join(format!("systemd/user/{name}.service"));
    let start = vec![
        "systemctl --user daemon-reload".into(),
        format!("systemctl --user enable --now {name}"),
        "loginctl enable-linger    # so that it runs while you are logged out".into(),
    ];
    Unit { text, path, start }
}

fn launchd(name: &str, program: &Program) -> Unit {
    let string = |text: &str| {
        format!(
            "<string>{}</string>",
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
        )
    };
    let log = string(home::expand(&format!("~/Library/Logs/{name}.log")).as_str());
    let env: String = program
        .env
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
        .collect();
    let text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>local.{name}</string>
  <key>ProgramArguments</key><array>{}</array>
  <key>EnvironmentVariables</key><dict>{}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#,
        program
            .arguments
            .iter()
            .map(|argument| string(argument))
            .collect::<String>(),
        env
    );
    let path = format!("~/Library/LaunchAgents/local.{name}.plist");
    Unit {
        text,
        start: vec![format!("launchctl bootstrap gui/$(id -u) {path}")],
        path: home::expand(&path),
    }
}
