//! The chat services, as the settings and `setup` know them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::values::words;
use crate::name;

words! {
    ChatService as "chat service" {
        Slack = "slack",
        Telegram = "telegram",
        DingTalk = "dingtalk",
        Feishu = "feishu" | "lark"
    }
}

/// Each service has one row, in the order in which `setup` offers them.
const PROFILES: &[Profile] = &[
    Profile {
        service: ChatService::Telegram,
        base_url: "https://api.telegram.org",
        token_env: "TELEGRAM_BOT_TOKEN",
        credentials: Credentials::Token,
        direct_chat_has_users_id: true,
        advice: "Send /newbot to @BotFather, who gives you a token.",
    },
    Profile {
        service: ChatService::Slack,
        base_url: "https://slack.com/api",
        token_env: "SLACK_BOT_TOKEN",
        credentials: Credentials::TokenAndAppToken("SLACK_APP_TOKEN"),
        direct_chat_has_users_id: false,
        advice: "Make a Slack app with Socket Mode, as docs/chat.md says.",
    },
    Profile {
        service: ChatService::DingTalk,
        base_url: "https://api.dingtalk.com",
        token_env: "DINGTALK_CLIENT_SECRET",
        credentials: Credentials::AppIdAndSecret,
        direct_chat_has_users_id: false,
        advice: "Make an app with a robot in Stream mode, as docs/chat.md says.",
    },
    Profile {
        service: ChatService::Feishu,
        base_url: "https://open.feishu.cn",
        token_env: "FEISHU_APP_SECRET",
        credentials: Credentials::AppIdAndSecret,
        direct_chat_has_users_id: false,
        advice: "Make an app with a bot on a long connection, as docs/chat.md says.",
    },
];

/// All that the settings and `setup` know of a service. Its wire is in `chat`.
pub struct Profile {
    service: ChatService,
    /// The default of the setting with this name.
    pub(super) base_url: &'static str,
    /// The default of the setting with this name.
    pub(super) token_env: &'static str,
    pub(super) credentials: Credentials,
    /// Whether `setup` can take the owner's own id for that of their chat with the bot.
    pub direct_chat_has_users_id: bool,
    /// What `setup` says about where a bot comes from.
    pub advice: &'static str,
}

/// What a bot signs in with.
#[derive(PartialEq, Eq)]
pub(super) enum Credentials {
    Token,
    /// It holds the default of `app_token_env`.
    TokenAndAppToken(&'static str),
    AppIdAndSecret,
}

impl ChatService {
    pub fn all() -> impl Iterator<Item = Self> {
        PROFILES.iter().map(|profile| profile.service)
    }

    pub fn profile(self) -> &'static Profile {
        let profile = PROFILES.iter().find(|profile| profile.service == self);
        profile.expect("every chat service has a row in `PROFILES`")
    }

    pub fn needs_app_id(self) -> bool {
        self.profile().credentials == Credentials::AppIdAndSecret
    }
}
