//! Choosing a provider, with those first whose key is at hand or whose server is running.

use anyhow::{Result, bail};
use reqwest::Url;

use super::Guide;
use crate::cli::args::{Models, web_address};
use crate::config::{Keys, Preset};
use crate::model::local;
use crate::problem::Misuse;
use crate::text;

/// A provider, and what shows that it is ready for use.
struct Choice {
    preset: &'static Preset,
    sign: Option<String>,
}

impl Guide<'_> {
    pub(super) fn choose_models(&self) -> Result<Models> {
        let given = &self.given.models;
        let preset = match given.provider {
            Some(preset) => preset,
            None => self.choose_provider()?,
        };
        let mut models = Models {
            provider: Some(preset),
            model: given.model.clone(),
            base_url: given.base_url.clone(),
        };
        if preset.key_env.is_none() {
            let (url, listed) = self.find_server(preset)?;
            if models.model.is_none() {
                models.model = Some(self.choose_model(&url, &listed)?);
            }
            models.base_url = Some(url);
        }
        Ok(models)
    }

    fn choose_provider(&self) -> Result<&'static Preset> {
        let mut choices = Vec::new();
        for preset in Preset::ALL {
            let sign = self.sign_of(preset)?;
            choices.push(Choice { preset, sign });
        }
        choices.sort_by_key(|choice| choice.sign.is_none());
        let labels: Vec<_> = choices.iter().map(Choice::label).collect();
        if let Some(terminal) = &self.terminal {
            return Ok(choices[terminal.choose("Who runs the models?", &labels, 0)?].preset);
        }
        if choices[0].sign.is_none() {
            bail!(Misuse(
                "no key is in the environment, and no local server answers. Name a provider with \
                 --provider, or run this in a terminal"
                    .into()
            ));
        }
        self.say(&format!("Using {}.", labels[0]));
        Ok(choices[0].preset)
    }

    fn sign_of(&self, preset: &Preset) -> Result<Option<String>> {
        if let Some(variable) = preset.key_env {
            return Ok(Keys::is_exported(variable).then(|| format!("{variable} is set")));
        }
        let listed = self.models_at(&self.address_of(preset)?)?;
        Ok(listed.map(|models| format!("running, with {}", text::count(models.len(), "model"))))
    }

    /// The address of a local server, and its models. It may be started later, and then has none.
    fn find_server(&self, preset: &Preset) -> Result<(Url, Vec<String>)> {
        let mut url = self.address_of(preset)?;
        let mut listed = self.models_at(&url)?;
        if let (None, Some(terminal)) = (&listed, &self.terminal) {
            let question = format!("No {} answers at {url}. Its address", preset.name);
            url = terminal.parsed(&question, url.as_str(), |typed| {
                server_address(typed, preset)
            })?;
            listed = self.models_at(&url)?;
        }
        Ok((url, listed.unwrap_or_default()))
    }

    fn choose_model(&self, url: &Url, listed: &[String]) -> Result<String> {
        let mut names = listed.to_vec();
        names.retain(|name| !name.contains("embed"));
        match (names.as_slice(), &self.terminal) {
            ([only], _) => Ok(only.clone()),
            ([], Some(terminal)) => terminal.parsed("The model's name", "", |typed| match typed {
                "" => Err("Name one that the server has, or is to have.".into()),
                name => Ok(name.to_owned()),
            }),
            (_, Some(terminal)) => {
                let chosen =
                    terminal.choose("Which model? It must be able to use tools", &names, 0)?;
                Ok(names.swap_remove(chosen))
            }
            ([], None) => bail!(Misuse(format!(
                "no model is listed at {url}. Start the server, or give --base-url or --model"
            ))),
            (_, None) => bail!(Misuse(format!(
                "choose a model with --model: {url} has {}",
                names.join(", ")
            ))),
        }
    }

    /// Where a local server is looked for. Its own variables may say so.
    fn address_of(&self, preset: &Preset) -> Result<Url> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let typed = match (&self.given.models.base_url, preset.name) {
            (Some(url), _) => Some(url.to_string()),
            (None, "ollama") => variable("OLLAMA_HOST"),
            (None, _) => variable("LLAMA_ARG_PORT").map(|port| format!("localhost:{port}")),
        };
        let typed = typed.as_deref().unwrap_or(preset.base_url);
        Ok(server_address(typed, preset).map_err(Misuse)?)
    }

    fn models_at(&self, url: &Url) -> Result<Option<Vec<String>>> {
        let base_url = url.as_str().trim_end_matches('/');
        Ok(self.stop.wait_for(local::models_at(base_url))?)
    }
}

impl Choice {
    fn label(&self) -> String {
        match &self.sign {
            Some(sign) => format!("{} ({sign})", self.preset.name),
            None => self.preset.name.into(),
        }
    }
}

/// Completes what people write for a server, such as `nas` or `0.0.0.0:11434`, from its usual address.
fn server_address(typed: &str, preset: &Preset) -> Result<Url, String> {
    let mut url = if typed.contains("://") {
        web_address(typed)?
    } else {
        let mut url = web_address(&format!("http://{typed}"))?;
        if url.port().is_none() {
            let _ = url.set_port(web_address(preset.base_url)?.port());
        }
        url
    };
    if url.path() == "/" {
        url.set_path("/v1");
    }
    Ok(url)
}
