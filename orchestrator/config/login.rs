//! How the runtime proves to one of the owner's servers who it is. No agent sees the proof.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use toml::Spanned;

use super::Keys;
use super::checks::variable_name;
use super::error::ConfigError;
use super::secrets::{SHORTEST_KEY, Secrets};

#[derive(Clone, Debug)]
pub struct Login {
    /// The variable that holds the token or the password.
    pub variable: String,
    pub scheme: Scheme,
}

#[derive(Clone, Debug)]
pub enum Scheme {
    /// A bearer token, unless it starts with a scheme of its own.
    Usual,
    /// The token follows this word, such as `Token`.
    Named(String),
    /// The token goes bare in this header.
    Header(HeaderName),
    /// It is this user's password.
    Basic(String),
}

impl Login {
    /// Reads `user` and `password_env`, of which neither means anything alone.
    pub(super) fn with_password(
        user: Option<&Spanned<String>>,
        password_env: Option<&Spanned<String>>,
    ) -> Result<Option<Self>, ConfigError> {
        match (user, password_env) {
            (None, None) => Ok(None),
            (Some(user), Some(variable)) => Ok(Some(Self {
                variable: variable_name(variable)?,
                scheme: Scheme::Basic(user.get_ref().trim().into()),
            })),
            (Some(alone), None) | (None, Some(alone)) => Err(ConfigError::new(
                alone.span(),
                "set both `user` and `password_env`, which names the password's variable in \
                 keys.env",
            )),
        }
    }

    pub fn header(&self, keys: &Keys) -> Result<(HeaderName, HeaderValue), String> {
        let (name, text) = self.name_and_text(keys)?;
        let value = HeaderValue::from_str(&text)
            .ok()
            .filter(|_| text.is_ascii());
        let mut value =
            value.ok_or_else(|| format!("{} holds characters that no key has", self.variable))?;
        value.set_sensitive(true);
        Ok((name, value))
    }

    /// Adds the last word of its header to the secrets, since a server may repeat that. It is the
    /// token, or the password as it is encoded.
    pub(super) fn mask_in(&self, secrets: &mut Secrets, keys: &Keys) {
        if let Ok((_, text)) = self.name_and_text(keys) {
            secrets.add(
                &self.variable,
                text.rsplit(' ').next().unwrap_or_default(),
                SHORTEST_KEY,
            );
        }
    }

    fn name_and_text(&self, keys: &Keys) -> Result<(HeaderName, String), String> {
        let secret = keys.value(&self.variable)?;
        let secret = secret.reveal();
        Ok(match &self.scheme {
            Scheme::Usual if secret.contains(' ') => (AUTHORIZATION, secret.into()),
            Scheme::Usual => (AUTHORIZATION, format!("Bearer {secret}")),
            Scheme::Named(scheme) => (AUTHORIZATION, format!("{scheme} {secret}")),
            Scheme::Header(name) => (name.clone(), secret.into()),
            Scheme::Basic(user) => {
                let pair = BASE64_STANDARD.encode(format!("{user}:{secret}"));
                (AUTHORIZATION, format!("Basic {pair}"))
            }
        })
    }
}
