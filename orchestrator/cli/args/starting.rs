//! The arguments of the commands that make a home and get it running.

use camino::Utf8PathBuf;
use chrono_tz::Tz;
use clap::{Args, Subcommand, ValueEnum};

use crate::config::{self, ChatService, Preset};

pub const DEFAULT_SERVICE_NAME: &str = "orchestrator";

#[derive(Args)]
pub struct Demo {
    /// A request of your own
    pub text: Vec<String>,
    /// Use the built-in stand-in, even if a key is set
    #[arg(long, conflicts_with_all = ["provider", "model", "base_url"])]
    pub rehearsal: bool,
    #[command(flatten)]
    pub models: Models,
}

#[derive(Args, Clone)]
pub struct Models {
    /// anthropic, openai, deepseek, gemini, openrouter, ollama or llama.cpp
    #[arg(long, value_name = "NAME", value_parser = Preset::named)]
    pub provider: Option<&'static Preset>,
    /// One model for every tier; a local server needs it
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The provider's address, if it isn't the usual one
    #[arg(long, value_name = "URL", value_parser = web_address)]
    pub base_url: Option<reqwest::Url>,
}

#[derive(Args)]
pub struct Setup {
    /// Where [default: --home, the home that you are in, or the current folder]
    pub dir: Option<Utf8PathBuf>,
    #[command(flatten)]
    pub models: Models,
    /// Read the provider's key from standard input [default: from the environment]
    #[arg(long)]
    pub key_stdin: bool,
    /// What the team should call you
    #[arg(long)]
    pub name: Option<String>,
    /// Your time zone, like Europe/Berlin
    #[arg(long, alias = "time-zone", value_name = "ZONE", value_parser = config::time_zone)]
    pub timezone: Option<Tz>,
    #[command(flatten)]
    pub chat: NewChannel,
    /// Install the service that runs `serve`
    #[arg(long)]
    pub service: bool,
    /// Ask nothing, even in a terminal
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct NewChannel {
    #[arg(id = "chat", long = "chat", value_name = "SERVICE", help = chat_help())]
    pub service: Option<ChatService>,
    /// Your own id there
    #[arg(long = "chat-user", value_name = "ID", requires = "chat")]
    pub user: Option<String>,
    /// The chat that gets your alerts [default, on Telegram: your own]
    #[arg(
        long = "chat-owner",
        value_name = "ID",
        requires = "chat",
        allow_negative_numbers = true
    )]
    pub owner: Option<String>,
    /// The app's id, for DingTalk and Feishu
    #[arg(long = "chat-app", value_name = "ID", requires = "chat")]
    pub app_id: Option<String>,
    /// The chat service's address, if it isn't the usual one
    #[arg(long = "chat-url", value_name = "URL", value_parser = web_address)]
    pub url: Option<reqwest::Url>,
}

#[derive(Subcommand)]
pub enum Import {
    /// From OpenClaw, into --home, which is made if need be
    Openclaw {
        /// Its state folder, usually ~/.openclaw, or a lone workspace. It is only read
        dir: Utf8PathBuf,
        /// Print the report, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct Service {
    /// Write it where the service manager looks, and say how to start it
    #[arg(long)]
    pub install: bool,
    /// Replace an installed one that differs
    #[arg(long, requires = "install")]
    pub force: bool,
    /// The service manager [default: this system's]
    #[arg(long, ignore_case = true)]
    pub manager: Option<Manager>,
    /// The service's name, if you run several homes
    #[arg(long, default_value = DEFAULT_SERVICE_NAME)]
    pub name: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
    LaunchdDaemon,
}

#[derive(Args)]
pub struct Doctor {
    /// Also try each tier's model and fallbacks, with one tiny paid call each
    #[arg(long)]
    pub live: bool,
    /// Also list what is fine, what the sandbox can't stop, and how to switch skills on
    #[arg(long)]
    pub all: bool,
}

pub fn web_address(typed: &str) -> Result<reqwest::Url, &'static str> {
    match typed.parse::<reqwest::Url>() {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("write an address that starts with http:// or https://"),
    }
}

fn chat_help() -> String {
    let services: Vec<_> = ChatService::ALL.iter().map(ToString::to_string).collect();
    format!(
        "Add a chat service, whose secrets are in the environment: {}",
        services.join(", ")
    )
}
