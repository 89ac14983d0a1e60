//! `demo`: one request through the starter team, in a scratch home.

use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::args::{Demo, Models};
use super::out::{Out, section};
use super::{Exit, init, wait};
use crate::config::Preset;
use crate::home::{self, Home};
use crate::mailbox::{Kind, Letter, Status};
use crate::name::Name;
use crate::report::trace::Trace;
use crate::stop::Stop;
use crate::team::Team;
use crate::{owner, store, text};

const REQUEST: &str = "Write a short technical blog post on why a home lab should test its \
                       restores, and have the draft reviewed.";
const REHEARSAL: &str = "This is a rehearsal: a built-in stand-in plays the models by matching \
                         words, and marks all that it writes.\nEverything else is real. With \
                         ANTHROPIC_API_KEY set, the demo uses real models.\n";

pub fn run(demo: &Demo, out: Out) -> Result<Exit> {
    let provider = choose_provider(demo);
    let models = Models {
        provider,
        ..demo.models.clone()
    };
    let mut team = Team::open(scratch_home(&models)?)?;
    if let Some(provider) = provider {
        out.progress(&format!(
            "This demo uses real models, from {}, and stops before it could spend over {}.\n",
            provider.name, team.settings.budget.thread
        ));
    } else {
        team.settings.rehearse();
        out.progress(REHEARSAL);
    }
    let team = Arc::new(team);

    let typed = demo.text.join(" ");
    let request = match typed.trim() {
        "" => REQUEST,
        typed => typed,
    };
    let central = team.settings.central.clone();
    let letter = Letter::bare(
        Kind::Request,
        Name::owner(),
        central.clone(),
        request.into(),
    );
    let (id, _) = owner::post(&team, letter)?;
    let answer = wait::answer(&team, &Stop::on_signals()?, &central, id, out)?;

    let trace = Trace::of(&team, id)?;
    let root = team.home.root();
    let mut files: Vec<_> = answer.finished.result.iter().cloned().collect();
    for agent in &team.agents {
        collect_files(&team.home, &agent.file(home::WORK), &mut files)?;
    }
    let report = json!({
        "home": root,
        "rehearsal": provider.is_none(),
        "result": answer,
        "trace": trace,
        "files": files,
    });
    out.report(&report, |_| {
        format!("\n{}", trace.tree(&team))
            + &section("The result", [text::head(&answer.body, 4_000)])
            + &section(&format!("The files, in {root}"), &files)
            + "\n\n`orchestrator setup DIR` makes a team of your own."
    })?;
    Ok(Exit::success_if(answer.finished.status == Status::Ok))
}

/// Returns the provider that was named, or else the first that has a key. With none, the demo is a
/// rehearsal.
fn choose_provider(demo: &Demo) -> Option<&'static Preset> {
    if demo.rehearsal {
        return None;
    }
    let has_key = |preset: &&Preset| {
        let key = preset.key_env.and_then(std::env::var_os);
        key.is_some_and(|key| !key.is_empty())
    };
    demo.models
        .provider
        .or_else(|| Preset::ALL.iter().find(has_key))
}

/// Writes the starter team to a temporary folder, which stays so that its files can be looked at.
fn scratch_home(models: &Models) -> Result<Home> {
    let scratch = tempfile::Builder::new()
        .prefix("orchestrator-demo-")
        .tempdir()?;
    let written = init::write(&Utf8PathBuf::try_from(scratch.path().to_owned())?, models)?;
    let _ = scratch.keep();
    Home::at(&written.home)
}

fn collect_files(home: &Home, folder: &Utf8Path, files: &mut Vec<Utf8PathBuf>) -> Result<()> {
    for path in store::list(folder)? {
        if path.is_dir() {
            collect_files(home, &path, files)?
        } else {
            files.push(home.relative(&path).to_owned())
        }
    }
    Ok(())
}
