//! `memory_search`: what an agent has noted, written and said, by keywords and meaning.

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::bounds::Access;
use super::spec::allow_if;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Error, arguments, bounds, capped, files};
use crate::config::Level;
use crate::home::NOTES;
use crate::journal::Answer;
use crate::marked_files::MarkedFiles;
use crate::memory::{DateRange, HITS_IN_A_PAGE, Hit, Kind, Search};
use crate::model::Outcome;
use crate::outside::Mark;
use crate::stop::Stopped;
use crate::text;

/// Hits beyond this many bytes are dropped. A longer output would be saved in `work/`, where an
/// agent in a group chat could read it.
const MOST_BYTES: usize = 32_000;
const MOST_PROBLEMS: usize = 3;
const LONGEST_PROBLEM: usize = 300;

const DESCRIPTION: &str =
    "Search your memory, work/, past conversations and messages, and mistakes.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details: |team, agent| {
            if team.is_central(agent) {
                " Also others' memory and work/.".into()
            } else {
                String::new()
            }
        },
        freest_level: |_, agent| allow_if(!agent.is_overheard),
        nature: |_| Nature::Reads(Realm::Files),
        ..BuiltIn::new::<Arguments>("memory_search", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
    #[schemars(description = "YYYY-MM-DD")]
    since: Option<String>,
    until: Option<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments {
        query,
        since,
        until,
    } = arguments::parse(written)?;
    let &Context { team, agent, .. } = context;
    let dates = DateRange::parse(since.as_deref(), until.as_deref(), team.settings.timezone)
        .map_err(|cause| format!("Bad arguments: {cause}."))?;
    let payer = context.run.payer(context.budget, context.stop);
    // For a heartbeat, a new note or mistake could change what a search finds.
    for other in &team.agents {
        if team.is_central(agent) || other.name == agent.name {
            files::look(context, &other.file(NOTES));
        }
    }
    files::look(context, &team.home.mistakes());
    let search = Search {
        team,
        agent: Some(agent),
        payer,
        progress: &|_, _, _| {},
    };
    let found = match search.find(&query, dates, HITS_IN_A_PAGE) {
        Ok(found) => found,
        Err(error) if error.is::<Stopped>() => return Err(Error::Machine(error)),
        Err(error) => return Err(format!("The search failed: {error:#}.").into()),
    };
    let marked = MarkedFiles::read(team)?;
    let mut parts = Vec::<String>::new();
    for hit in &found.hits {
        if parts.iter().map(String::len).sum::<usize>() < MOST_BYTES {
            parts.extend(show(context, &marked, hit));
        }
    }
    if parts.is_empty() {
        parts.push(format!("[Nothing matches{}.]", dates.in_words()));
    }
    if let Some(caveat) = found.caveat() {
        parts.push(format!("[{caveat} Other words may find more.]"));
    }
    // A file that was not asked for must not mark the run by its name.
    let problems = found.problems.iter().filter(|problem| {
        readable(context, &problem.path).is_some()
            && mark_of_names(context, &marked, &problem.path).is_none()
    });
    parts.extend(
        problems
            .take(MOST_PROBLEMS)
            .map(|problem| format!("[{}.]", text::gist(&problem.to_string(), LONGEST_PROBLEM))),
    );
    Ok(Action::Done(Answer {
        cost_usd: found.cost_usd,
        ..capped(context, Outcome::ok(parts.join("\n\n")))?
    }))
}

/// Returns a hit as the model is shown it, and takes in its mark. A hit in a file that the agent
/// may not read, which a link of the owner's can lead to, is left out.
fn show(context: &Context<'_>, marked: &MarkedFiles<'_>, hit: &Hit) -> Option<String> {
    let mark = match hit.kind {
        Kind::Conversation | Kind::Message => hit.mark.clone(),
        Kind::Memory | Kind::Work => {
            let path = readable(context, &hit.path)?;
            if hit.kind == Kind::Work {
                files::look(context, &path);
            }
            context.take_in("", mark_of_names(context, marked, &hit.path));
            marked.mark_of(&path)
        }
    };
    let address = hit.address();
    let text = match mark {
        Some(_) => text::outside(&address, &hit.text),
        None => hit.text.clone(),
    };
    context.take_in(&hit.text, mark);
    Some(format!(
        "{address}, lines {}-{}{}:\n{text}",
        hit.start_line,
        hit.end_line,
        hit.when(context.team.settings.timezone)
    ))
}

/// The real path of a path from the home, if `read` would open it.
fn readable(context: &Context<'_>, from_home: &Utf8Path) -> Option<Utf8PathBuf> {
    let path = bounds::real(&context.team.home.root().join(from_home))?;
    let level = bounds::level(context.team, context.agent, Access::Read, &path);
    (level == Level::Allow).then_some(path)
}

/// The mark that comes with showing a path from the home, since any name in it may be outside text.
fn mark_of_names(context: &Context<'_>, marked: &MarkedFiles<'_>, path: &Utf8Path) -> Option<Mark> {
    let root = context.team.home.root();
    // The first three names, as in `agents/precog/work`, are the owner's.
    let places = path.ancestors().filter(|place| place.iter().count() > 3);
    let mut real = places.filter_map(|place| bounds::real(&root.join(place)));
    let mark = real.find_map(|place| marked.mark_of_name(&place))?;
    Some(Mark::new(mark.source))
}
