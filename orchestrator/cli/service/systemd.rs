//! A systemd user unit.

use super::{Program, Unit};
use crate::{home, host};

const NO_SYSTEMD: &str = "systemd is not running here, so nothing would start this unit. Have \
                          something else start `orchestrator serve`, or run `orchestrator tick \
                          --all` from cron.";

pub fn unit(name: &str, program: &Program) -> Unit {
    // Variables are expanded in the arguments, and not in the program's own path.
    let [binary, arguments @ ..] = &program.arguments;
    let arguments: Vec<_> = arguments
        .iter()
        .map(|argument| quoted(&argument.replace('$', "$$")))
        .collect();
    let command = format!("{} {}", quoted(binary), arguments.join(" "));
    let mut env = String::new();
    for (name, value) in &program.env {
        env += &format!("Environment={}\n", quoted(&format!("{name}={value}")));
    }
    let text = format!(
        "\
[Unit]
Description=A standing team of AI agents
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{env}Restart=on-failure
RestartSec=10
# If the kernel kills one command for memory, the other runs go on.
OOMPolicy=continue

[Install]
WantedBy=default.target
"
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
    Unit {
        text,
        path,
        start,
        caveat: (!host::runs_systemd()).then_some(NO_SYSTEMD),
    }
}

fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('%', "%%");
    format!("\"{escaped}\"")
}
