//! The chat services, as far as the settings know them. The settings may not depend on `chat`, so
//! the list is kept here, and `chat` finds each service's wire by it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::values::words;
use crate::name;

/// Calls another macro with a line for each service, in the order in which `setup` offers them.
///
/// A line has the service's type in `chat`, its words in the settings, and the defaults of its
/// address and its [`Credentials`].
macro_rules! with_chat_services {
    ($receiver:ident) => {
        $receiver! {
            telegram::Telegram, "telegram", "https://api.telegram.org", Token("TELEGRAM_BOT_TOKEN");
            slack::Slack, "slack", "https://slack.com/api", TokenAndAppToken("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN");
            dingtalk::DingTalk, "dingtalk", "https://api.dingtalk.com", AppIdAndSecret("DINGTALK_CLIENT_SECRET");
            feishu::Feishu, "feishu" | "lark", "https://open.feishu.cn", AppIdAndSecret("FEISHU_APP_SECRET");
        }
    };
}
pub(crate) use with_chat_services;

/// What a bot signs in with. Each text names a variable.
pub(super) enum Credentials {
    Token(&'static str),
    TokenAndAppToken(&'static str, &'static str),
    AppIdAndSecret(&'static str),
}

macro_rules! define_chat_service {
    ($($module:ident::$name:ident, $($word:literal)|+, $url:literal, $kind:ident $variables:tt;)+) => {
        words! {
            ChatService as "chat service" { $($name = $($word)|+),+ }
        }

        impl ChatService {
            pub const ALL: &[Self] = &[$(Self::$name),+];

            pub(super) fn base_url(self) -> &'static str {
                match self { $(Self::$name => $url,)+ }
            }

            pub(super) fn credentials(self) -> Credentials {
                match self { $(Self::$name => Credentials::$kind $variables,)+ }
            }
        }
    };
}
with_chat_services!(define_chat_service);

impl ChatService {
    pub fn needs_app_id(self) -> bool {
        matches!(self.credentials(), Credentials::AppIdAndSecret(_))
    }
}
