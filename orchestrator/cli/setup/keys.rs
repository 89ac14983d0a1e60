//! Getting keys from the environment or the owner into the keys file, where a service finds them.

use std::collections::BTreeSet;
use std::io;

use anyhow::{Result, bail};

use super::{Guide, files};
use crate::config::Keys;
use crate::doctor::{Answer, Tried};
use crate::home::{Home, KEYS};
use crate::model::Trouble;
use crate::problem::Misuse;
use crate::team::Team;
use crate::{store, text};

const NOT_A_KEY: &str = "a key is one word of plain letters, digits and signs";

impl Guide<'_> {
    pub(super) fn save_model_keys(&self, home: &Home) -> Result<()> {
        let settings = Team::open(home.clone())?.settings;
        let mut variables = Vec::new();
        for variable in settings
            .paid_models()
            .flat_map(|model| &model.provider.key_env)
        {
            if !variables.contains(&variable) {
                variables.push(variable);
            }
        }
        if self.given.key_stdin
            && let Some(variable) = variables.first()
        {
            let key = key_in(&io::read_to_string(io::stdin())?, variable)
                .ok_or_else(|| Misuse(format!("standard input holds no key: {NOT_A_KEY}")))?;
            self.save(home, variable, &key)?;
            if Keys::is_exported(variable) && std::env::var(variable).is_ok_and(|it| it != key) {
                bail!(Misuse(format!(
                    "the key is saved, but {variable} in your environment is another, and wins. \
                     Unset it, and run `orchestrator setup` again"
                )));
            }
        }
        for variable in variables {
            self.save_key(home, variable)?;
        }
        Ok(())
    }

    /// Saves a key that the file lacks. Returns whether there is one to use.
    pub(super) fn save_key(&self, home: &Home, variable: &str) -> Result<bool> {
        let keys = Keys::read(home);
        let Ok(key) = keys.token(variable) else {
            return self.ask_for_key(home, variable);
        };
        if keys.has_saved(variable) {
            return Ok(true);
        }
        let is_wanted = match &self.terminal {
            Some(terminal) => {
                let question = format!("Save {variable} from your environment in {KEYS}?");
                terminal.confirm(&question, true)?
            }
            None => true,
        };
        if is_wanted {
            self.save(home, variable, key.reveal())?;
        }
        Ok(true)
    }

    /// Returns whether the owner gave a key.
    pub(super) fn ask_for_key(&self, home: &Home, variable: &str) -> Result<bool> {
        let Some(terminal) = &self.terminal else {
            return Ok(false);
        };
        loop {
            let typed = terminal.secret(&format!("Paste {variable} (hidden; Enter to skip)"))?;
            if typed.trim().is_empty() {
                return Ok(false);
            }
            match key_in(&typed, variable) {
                Some(key) => return self.save(home, variable, &key).map(|()| true),
                None => self.say(&format!("That was not saved: {NOT_A_KEY}.")),
            }
        }
    }

    /// Returns whether the owner gave a new key in place of one that a provider refused. One in the
    /// environment would win over it.
    pub(super) fn replace_refused_key(&self, home: &Home, all: &[Tried]) -> Result<bool> {
        let mut offered = BTreeSet::new();
        for Tried { model, answer, .. } in all {
            if let Answer::Down(Trouble::Key, cause) = answer
                && let Some(variable) = &model.provider.key_env
                && self.terminal.is_some()
                && model.key.is_ok()
                && !Keys::is_exported(variable)
                && offered.insert(variable)
            {
                self.say(&format!("{} refused the key: {cause}", model.id.provider));
                if self.ask_for_key(home, variable)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A new line wins over an earlier one, which stays.
    fn save(&self, home: &Home, variable: &str, key: &str) -> Result<()> {
        if let Some(problem) = Keys::read(home).problem() {
            bail!(Misuse(format!(
                "{problem}. Then run `orchestrator setup` again"
            )));
        }
        keep_out_of_git(home)?;
        let path = home.keys();
        let line = format!("{variable}={key}\n");
        if !path.exists() {
            store::create_private(&path, &line)?;
        } else if !text::read(&path)?.ends_with(&line) {
            files::revise(&path, &files::with_lines(&path, &line)?)?;
        }
        self.say(&format!(
            "Saved {variable} in {KEYS}, which only you can read."
        ));
        Ok(())
    }
}

/// People paste a key with its quotes, or with the whole line that exports it.
fn key_in(typed: &str, variable: &str) -> Option<String> {
    let value = typed.rsplit(&format!("{variable}=")).next()?;
    let key = value.trim().trim_matches(['"', '\'']);
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic());
    is_key.then(|| key.to_owned())
}

/// The folder may have had a `.gitignore` of its own before it became a home.
fn keep_out_of_git(home: &Home) -> Result<()> {
    let path = home.root().join(".gitignore");
    let rule = format!("/{KEYS}\n");
    if store::create(&path, &rule)? {
        return Ok(());
    }
    let is_covering = |line: &str| ["*.env", KEYS].contains(&line.trim().trim_start_matches('/'));
    if !text::read(&path)?.lines().any(is_covering) {
        files::revise(&path, &files::with_lines(&path, &rule)?)?;
    }
    Ok(())
}
