//! `setup`: from nothing to a working team. Each step adds what is missing and changes nothing that
//! is there, so it can be run again.

mod chat;
mod files;
mod keys;
mod models;
mod owner;
mod terminal;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use terminal::Terminal;

use super::args::{Doctor, Setup};
use super::out::{Out, section};
use super::{Exit, doctor, init, open, service};
use crate::doctor::{Diagnosis, Tried};
use crate::home::{self, Home};
use crate::problem::explain;
use crate::stop::Stop;
use crate::store;
use crate::team::Team;

/// What the steps share.
struct Guide<'a> {
    given: &'a Setup,
    /// With none, nothing is asked, and only the flags and the environment count.
    terminal: Option<Terminal>,
    stop: Stop,
    out: Out,
}

pub fn run(home: Option<&Utf8Path>, given: &Setup, out: Out) -> Result<Exit> {
    let stop = Stop::on_signals()?;
    let may_ask = out.is_for_a_person() && !given.yes;
    let terminal = if may_ask { Terminal::open(&stop) } else { None };
    let guide = Guide {
        given,
        terminal,
        stop,
        out,
    };
    let home = guide.make_home(home)?;
    guide.save_model_keys(&home)?;
    guide.learn_of_owner(&home)?;
    guide.add_chat(&home)?;
    guide.offer_service(&home)?;

    let tried = guide.try_models(&home)?;
    let team = Team::open(home.clone()).and_then(open::with_mcp_tools)?;
    let next_steps = next_steps(&team);
    let diagnosis = Diagnosis::of(Ok(team), &tried);
    let works = diagnosis.problems.is_empty();
    let report =
        json!({"home": home.root(), "checks": diagnosis.checks, "problems": diagnosis.problems});
    out.report(&report, |_| {
        let asked = Doctor {
            live: true,
            all: false,
        };
        let findings = doctor::in_words(&diagnosis, &asked);
        let title = if works {
            "Next:"
        } else {
            "Once that is mended:"
        };
        format!("\n{findings}{}", section(title, next_steps))
    })?;
    Ok(Exit::success_if(works))
}

impl Guide<'_> {
    /// A folder that has settings or agents gets no starter files, since the owner may have deleted some.
    fn make_home(&self, named: Option<&Utf8Path>) -> Result<Home> {
        let folder = self.folder(self.given.dir.as_deref().or(named))?;
        let planned = Home::planned(&folder)?;
        if planned.settings().exists() || planned.last_settings().exists() {
            self.say(&format!(
                "{} is a home already, so I only add what it lacks.",
                planned.root()
            ));
            init::say_that_models_are_kept(&self.given.models, self.out)?;
            return Ok(planned);
        }
        let models = self.choose_models()?;
        if planned.agents().is_dir() {
            let sections = models.sections()?.unwrap_or_default();
            store::create(&planned.settings(), format!("version = 1\n\n{sections}"))?;
        } else {
            self.say(&init::summary(&init::write(&folder, &models)?));
        }
        Home::at(&folder)
    }

    fn folder(&self, named: Option<&Utf8Path>) -> Result<Utf8PathBuf> {
        if let Some(folder) = named {
            return Ok(folder.into());
        }
        if let Ok(home) = Home::find(None) {
            return Ok(home.root().into());
        }
        let Some(terminal) = &self.terminal else {
            return Ok(".".into());
        };
        let is_empty_here = store::list(".".into())?.is_empty();
        let usual = if is_empty_here { "." } else { "~/team" };
        Ok(home::expand(&terminal.text("The team's folder", usual)?))
    }

    fn offer_service(&self, home: &Home) -> Result<()> {
        let team = Team::open(home.clone())?;
        let is_wanted = match &self.terminal {
            Some(terminal) if !self.given.service && !service::is_installed(&team) => {
                let has_chat = !team.settings.channels.is_empty();
                terminal.confirm("Install a service that keeps the team running?", has_chat)?
            }
            _ => self.given.service,
        };
        if is_wanted {
            // The team works without it, so the rest goes on.
            self.say(&service::install(&team).unwrap_or_else(|error| {
                format!(
                    "`orchestrator service --install` failed: {}",
                    explain(&error)
                )
            }));
        }
        Ok(())
    }

    /// Tries again for as long as the owner has another key for a provider that refuses one.
    fn try_models(&self, home: &Home) -> Result<Vec<Tried>> {
        loop {
            let tried = doctor::try_models(&Team::open(home.clone())?, self.out)?;
            if !self.replace_refused_key(home, &tried)? {
                return Ok(tried);
            }
        }
    }

    fn say(&self, text: &str) {
        self.out.progress(text);
    }
}

fn next_steps(team: &Team) -> Vec<String> {
    let root = team.home.root();
    let mut steps = Vec::new();
    if !Home::find(None).is_ok_and(|here| here.root() == root) {
        let path = shlex::try_quote(root.as_str()).unwrap_or_default();
        steps.push(format!("cd {path}"));
    }
    steps.push(init::first_request(&team.settings.central));
    if !team.settings.channels.is_empty() {
        steps.push("orchestrator serve   # or start the service; then write to your bot".into());
    }
    steps
}
