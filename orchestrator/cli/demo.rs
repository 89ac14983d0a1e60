//! `demo`: one request through the starter team, in a scratch home.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::args::{Demo, Models};
use super::out::{Out, section};
use super::{Went, init, views, wait};
use crate::config::Preset;
use crate::home::{self, Home};
use crate::id::Id;
use crate::mailbox::{self, Kind, Letter, Status};
use crate::name::Name;
use crate::report::trace::Trace;
use crate::stop::Stop;
use crate::team::Team;
use crate::{store, text};

const REQUEST: &str = "Write a short technical blog post on why a home lab should test its \
                       restores, and have the draft reviewed.";

pub fn run(demo: &Demo, out: Out) -> Result<Went> {
    let has_key = |preset: &&Preset| {
        preset
            .key_env
            .and_then(std::env::var_os)
            .is_some_and(|key| !key.is_empty())
    };
    let provider = demo
        .models
        .provider
        .or_else(|| Preset::ALL.iter().find(has_key))
        .filter(|_| !demo.rehearsal);
    let scratch = tempfile::Builder::new()
        .prefix("orchestrator-demo-")
        .tempdir()?;
    let written = init::write(
        &Utf8PathBuf::try_from(scratch.path().to_owned())?,
        &Models {
            provider,
            ..demo.models.clone()
        },
    )?;
    // It stays, so that its files can be looked at.
    let _ = scratch.keep();
    let mut team = Team::open(Home::at(&written.home)?)?;
    out.progress(&match provider {
        Some(Preset { name, .. }) => {
            format!(
                "This demo uses real models, from {name}, and stops before it could spend over \
                 {}.\n",
                team.settings.budget.thread
            )
        }
        None => {
            team.settings.rehearse();
            "This is a rehearsal: a built-in stand-in plays the models by matching words, and \
             marks all that it writes.\nEverything else is real. With ANTHROPIC_API_KEY set, the \
             demo uses real models.\n"
                .into()
        }
    });
    let team = std::sync::Arc::new(team);
    let id = Id::fresh();
    let typed = demo.text.join(" ");
    let central = team.settings.central.clone();
    let request = if typed.trim().is_empty() {
        REQUEST
    } else {
        typed.trim()
    };
    mailbox::deliver(
        &team.home,
        id,
        &Letter::bare(
            Kind::Request,
            Name::owner(),
            central.clone(),
            request.into(),
        )
        .stamped(id),
    )?;
    let answer = wait::answer(&team, &Stop::on_signals()?, &central, id, out)?;
    let trace = Trace::of(&team, id)?;
    let root = team.home.root();
    let mut files: Vec<_> = answer.finished.result.iter().cloned().collect();
    for agent in &team.agents {
        gather(&team.home, &agent.file(home::WORK), &mut files)?;
    }
    let report = json!({"home": root, "rehearsal": provider.is_none(), "result": answer, "trace": trace, "files": files});
    out.report(&report, |_| {
        format!("\n{}", views::tree(&team, &trace))
            + &section("The result", [text::head(&answer.body, 4_000)])
            + &section(&format!("The files, in {root}"), &files)
            + "\n\n`orchestrator init DIR` makes a home of your own."
    })?;
    Ok(Went::fine_if(answer.finished.status == Status::Ok))
}

fn gather(home: &Home, folder: &Utf8Path, files: &mut Vec<Utf8PathBuf>) -> Result<()> {
    for path in store::list(folder)? {
        if path.is_dir() {
            gather(home, &path, files)?
        } else {
            files.push(home.relative(&path).to_owned())
        }
    }
    Ok(())
}
