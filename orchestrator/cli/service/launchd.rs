//! A launchd agent, which runs while its user is logged in, or a daemon, which runs from boot and which
//! macOS doesn't keep off the local network.

use anyhow::{Result, bail};

use super::{Program, Unit};
use crate::home;
use crate::problem::Misuse;

const DAEMONS: &str = "/Library/LaunchDaemons";
const LOCAL_NETWORK: &str = "From version 15, macOS may keep an agent off the local network, which \
     shows as \"No route to host\". If your models or services are there, use \
     `--manager launchd-daemon`.";

pub fn agent(name: &str, program: &Program) -> Unit {
    let path = agents_path(name);
    Unit {
        text: plist(name, program, None),
        start: vec![format!("launchctl bootstrap gui/$(id -u) {path}")],
        path: home::expand(&path),
        caveat: Some(LOCAL_NETWORK),
    }
}

/// Only root can put a daemon in its place, so the file is written among the user's own, and the commands
/// that start it copy it.
pub fn daemon(name: &str, program: &Program) -> Result<Unit> {
    let user = std::env::var("USER").unwrap_or_default();
    if user.is_empty() || user == "root" || user.contains(char::is_control) {
        let cause = "a daemon runs as the user whom USER names, and that should not be root. Run \
                     this as yourself, without sudo";
        bail!(Misuse(cause.into()));
    }
    let path = format!("~/.config/orchestrator/local.{name}.plist");
    let installed = format!("{DAEMONS}/local.{name}.plist");
    let mut start = Vec::new();
    // Only one of the two could serve the home.
    let agent = agents_path(name);
    if home::expand(&agent).exists() {
        start.push(format!("launchctl bootout gui/$(id -u)/local.{name}"));
        start.push(format!("rm {agent}"));
    }
    start.push(format!(
        "sudo install -o root -g wheel -m 644 {path} {installed}"
    ));
    start.push(format!("sudo launchctl bootstrap system {installed}"));
    Ok(Unit {
        text: plist(name, program, Some(&user)),
        path: home::expand(&path),
        start,
        caveat: None,
    })
}

fn agents_path(name: &str) -> String {
    format!("~/Library/LaunchAgents/local.{name}.plist")
}

fn plist(name: &str, program: &Program, daemons_user: Option<&str>) -> String {
    let log = plist_string(home::expand(&format!("~/Library/Logs/{name}.log")).as_str());
    let arguments: String = program
        .arguments
        .iter()
        .map(|argument| plist_string(argument))
        .collect();
    let mut env = program.env.clone();
    let mut user = String::new();
    if let Some(user_name) = daemons_user {
        user = format!("  <key>UserName</key>{}\n", plist_string(user_name));
        env.push(("HOME".into(), home::expand("~").into_string()));
    }
    let env: String = env
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", plist_string(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>local.{name}</string>
{user}  <key>ProgramArguments</key><array>{arguments}</array>
  <key>EnvironmentVariables</key><dict>{env}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    )
}

fn plist_string(text: &str) -> String {
    let escaped = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("<string>{escaped}</string>")
}
