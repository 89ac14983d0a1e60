//! `memory_search`: notes, MEMORY.md and mistakes, by keywords and meaning.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::spec::allow_if;
use super::step::{Nature, Realm};
use super::{Action, BuiltIn, Context, Error, arguments, bounds, capped, files};
use crate::home::NOTES;
use crate::journal::Answer;
use crate::marked_files::MarkedFiles;
use crate::memory::Search;
use crate::model::Outcome;
use crate::stop::Stopped;
use crate::text;

const MOST_HITS: usize = 8;

const DESCRIPTION: &str = "Search old notes, MEMORY.md and the team's mistakes.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        details: |team, agent| {
            if team.is_central(agent) {
                " You search every agent's.".into()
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
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { query } = arguments::parse(written)?;
    let &Context { team, agent, .. } = context;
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
    let found = match search.find(&query, MOST_HITS) {
        Ok(found) => found,
        Err(error) if error.is::<Stopped>() => return Err(Error::Machine(error)),
        Err(error) => return Err(format!("The search failed: {error:#}.").into()),
    };
    let marked = MarkedFiles::read(team)?;
    let mut parts = Vec::new();
    for hit in &found.hits {
        let path = bounds::real(&team.home.root().join(&hit.path));
        let mark = path.and_then(|path| marked.mark_of(&path));
        let shown = match mark {
            Some(_) => text::outside(hit.path.as_str(), &hit.text),
            None => hit.text.clone(),
        };
        context.take_in(&hit.text, mark);
        parts.push(format!(
            "{}, lines {}-{}:\n{shown}",
            hit.path, hit.start_line, hit.end_line
        ));
    }
    if found.hits.is_empty() {
        parts.push("[Nothing matches.]".into());
    }
    if let Some(why) = &found.keywords_only {
        parts.push(format!(
            "[By keywords only, since {why}. Other words may find more.]"
        ));
    }
    parts.extend(found.problems.iter().map(|problem| format!("[{problem}.]")));
    Ok(Action::Done(Answer {
        cost_usd: found.cost_usd,
        ..capped(context, Outcome::ok(parts.join("\n\n")))?
    }))
}
