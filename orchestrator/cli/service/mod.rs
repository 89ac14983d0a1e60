//! `service`: a systemd user unit or a launchd job that keeps `serve` running.

mod launchd;
mod systemd;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use serde_json::json;

use super::Exit;
use super::args::{DEFAULT_SERVICE_NAME, Manager, Service};
use super::out::{Out, section};
use crate::config::Settings;
use crate::home::KEYS;
use crate::problem::Misuse;
use crate::team::Team;
use crate::{http, store};

/// A service manager's file, where it goes, and the commands that start it.
struct Unit {
    text: String,
    path: Utf8PathBuf,
    start: Vec<String>,
    /// What the owner should know before choosing this kind.
    caveat: Option<&'static str>,
}

/// What is run. It keeps the shell's time zone, `PATH`, proxy and certificates, so that slots,
/// programs and services are where the owner finds them.
struct Program {
    arguments: [String; 4],
    env: Vec<(String, String)>,
    /// The variables that hold a password, which a unit must not, since others can read it.
    left_out: Vec<String>,
}

impl Program {
    fn serving(team: &Team) -> Result<Self> {
        let binary = Utf8PathBuf::try_from(std::env::current_exe()?)?;
        let arguments = [
            binary.into(),
            "--home".into(),
            team.home.root().to_string(),
            "serve".into(),
        ];
        let given = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut env = Vec::new();
        for name in ["TZ", "PATH"] {
            env.extend(given(name).map(|value| (name.to_owned(), value)));
        }
        for name in [http::CERTIFICATE_FILE, http::CERTIFICATE_FOLDERS] {
            if let Some(paths) = given(name) {
                env.push((name.to_owned(), absolute_paths(&paths)?));
            }
        }
        let mut left_out = Vec::new();
        for (name, value) in http::proxy_variables() {
            if value.contains('@') {
                left_out.push(name);
            } else {
                env.push((name, value));
            }
        }
        let mut texts = arguments.iter().chain(env.iter().map(|(_, value)| value));
        if texts.any(|text| text.contains(char::is_control)) {
            let cause = "the path of the home or of this program holds a control code; rename it";
            bail!(Misuse(cause.into()));
        }
        Ok(Self {
            arguments,
            env,
            left_out,
        })
    }
}

/// A service starts in another folder. `paths` are separated by colons.
fn absolute_paths(paths: &str) -> Result<String> {
    let mut absolute = Vec::new();
    for path in paths.split(':').filter(|path| !path.is_empty()) {
        absolute.push(camino::absolute_utf8(path)?.into_string());
    }
    Ok(absolute.join(":"))
}

pub fn run(team: &Team, service: &Service, out: Out) -> Result<Exit> {
    let name = service_name(&service.name)?;
    let program = Program::serving(team)?;
    let unit = Unit::of(service.manager, name, &program)?;
    if service.install {
        if service.force {
            store::replace(&unit.path, &unit.text)?;
        } else {
            install_unless_different(&unit)?;
        }
    }
    let unsaved = unsaved_variables(&team.settings);
    let report = json!({
        "unit": unit.text,
        "path": unit.path,
        "installed": service.install,
        "start": unit.start,
        "keys_to_save": unsaved,
        "variables_left_out": program.left_out,
    });
    out.report(&report, |_| {
        if service.install {
            unit.how_to_start()
        } else {
            unit.text.trim_end().into()
        }
    })?;
    let advice = advice(team, &program, &unit);
    out.aside(advice.strip_prefix('\n').unwrap_or(&advice));
    Ok(Exit::Success)
}

/// Installs the usual unit, and returns what to tell the owner.
pub fn install(team: &Team) -> Result<String> {
    let program = Program::serving(team)?;
    let unit = Unit::of(None, DEFAULT_SERVICE_NAME, &program)?;
    install_unless_different(&unit)?;
    Ok(unit.how_to_start() + &advice(team, &program, &unit))
}

pub fn is_installed(team: &Team) -> bool {
    Program::serving(team)
        .and_then(|program| Unit::of(None, DEFAULT_SERVICE_NAME, &program))
        .is_ok_and(|unit| unit.path.exists())
}

impl Unit {
    /// With no manager, it is for this system's.
    fn of(manager: Option<Manager>, name: &str, program: &Program) -> Result<Self> {
        match manager {
            Some(Manager::LaunchdDaemon) => launchd::daemon(name, program),
            Some(Manager::Launchd) => Ok(launchd::agent(name, program)),
            None if cfg!(target_os = "macos") => Ok(launchd::agent(name, program)),
            Some(Manager::Systemd) | None => Ok(systemd::unit(name, program)),
        }
    }

    fn how_to_start(&self) -> String {
        format!("Wrote {}.", self.path) + &section("Start it with", &self.start)
    }
}

/// What the service would lack of the shell's environment and rights.
fn advice(team: &Team, program: &Program, unit: &Unit) -> String {
    let title = format!(
        "These hold a password, so the service lacks them. Add them to {}, and let only you read \
         it",
        unit.path
    );
    let mut advice = advice_on_keys(team, &unsaved_variables(&team.settings));
    advice += &section(&title, &program.left_out);
    if let Some(caveat) = unit.caveat {
        advice += &format!("\n\n{caveat}");
    }
    advice
}

fn service_name(typed: &str) -> Result<&str> {
    let name = typed.trim_end_matches(".service");
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(is_allowed) {
        let cause = "a service's name starts with a letter or digit, and holds only those, `-`, \
                     `_` and `.`";
        bail!(Misuse(cause.into()));
    }
    Ok(name)
}

/// The variables that the team needs and that a service would lack, since the keys file has none.
fn unsaved_variables(settings: &Settings) -> BTreeSet<&str> {
    settings
        .needed_variables()
        .chain(settings.granted_variables().map(String::as_str))
        .filter(|variable| !settings.keys.has_saved(variable))
        .collect()
}

fn advice_on_keys(team: &Team, unsaved: &BTreeSet<&str>) -> String {
    if let Some(problem) = team.settings.keys.problem() {
        return problem.clone();
    }
    let title = format!(
        "A service has no shell environment. To give it your keys, run this in {}",
        team.home.root()
    );
    let commands = unsaved
        .iter()
        .map(|variable| format!("(umask 077; echo \"{variable}='${variable}'\" >> {KEYS})"));
    section(&title, commands)
}

fn install_unless_different(unit: &Unit) -> Result<()> {
    let Unit { path, text, .. } = unit;
    let is_new = store::create(path, text)?;
    if is_new || std::fs::read(path).is_ok_and(|existing| existing == text.as_bytes()) {
        return Ok(());
    }
    bail!(Misuse(format!(
        "{path} exists, and differs. Replace it with --force, or choose another --name"
    )))
}
