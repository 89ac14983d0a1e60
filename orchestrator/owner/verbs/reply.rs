//! `reply`: a new request that goes on from an earlier one's result.

use anyhow::{Result, bail};
use serde_json::json;

use crate::clock;
use crate::content::{Format, MOST_ATTACHMENTS};
use crate::id::Id;
use crate::mailbox::{Letter, Thread};
use crate::outside::Mark;
use crate::owner::Outcome;
use crate::owner::request::{post_as, request};
use crate::owner::verb::{Context, Rules, Verb};
use crate::problem::Misuse;
use crate::report::exchange::Exchange;
use crate::report::find::Target;
use crate::team::Team;

pub struct Reply {
    pub id: String,
    pub text: String,
}

impl Verb for Reply {
    fn rules(&self) -> Rules {
        Rules::STRICT.open_to_models()
    }

    fn run(&self, Context { team, caller }: Context<'_>) -> Result<Outcome> {
        if self.text.trim().is_empty() {
            bail!(Misuse("the text is empty".into()));
        }
        let letter = follow_up(team, &self.id, &self.text)?;
        let text = format!("Sent to {}.", letter.to);
        let (id, _) = post_as(team, caller.message().unwrap_or_else(Id::fresh), letter)?;
        Ok(Outcome::new(json!({"id": id}), text).continuing(id))
    }
}

/// The letter holds all that it refers to, so it means the same on any host and at any later time.
pub fn follow_up(team: &Team, typed: &str, text: &str) -> Result<Letter> {
    let earlier = exchange(team, typed)?;
    let Some(result) = &earlier.answer else {
        bail!(Misuse(format!(
            "it has no result yet. To change it meanwhile, use `orchestrator steer {} TEXT`",
            earlier.thread()
        )));
    };
    let agent = team.find(earlier.letter.to.as_str()).map_err(Misuse)?;
    let thread = Thread::read(&team.home, earlier.thread())?;
    let asked = thread.whole_request(&earlier.letter.body);
    let date = clock::dated(earlier.at, team.settings.timezone);
    let mark = Mark::merged(earlier.outside.clone().into_iter().chain(thread.marks()))
        .map(|mark| mark.with_links_in(text));
    let text = format!(
        "{text}\n\nThat is a reply to earlier work of yours, of {date}.\n\n\
         <earlier_request>\n{asked}\n</earlier_request>\n\n<your_result>\n{result}\n</your_result>"
    );
    let mut attachments = [
        earlier.letter.attachments.clone(),
        earlier.attachments.clone(),
    ]
    .concat();
    attachments.truncate(MOST_ATTACHMENTS);
    // What the agent made may be of any kind, and one file that can't be read would fail the
    // request.
    attachments.retain(|file| {
        file.blob
            .read(&team.home)
            .is_ok_and(|it| !matches!(Format::of(&it), Format::Other(_)))
    });
    let letter = Letter {
        attachments,
        repo: earlier.letter.repo.clone(),
        ..request(team, agent, &text)
    };
    Ok(letter.marked(mark.as_ref()))
}

/// The run that was named, or else the first of its thread.
fn exchange(team: &Team, typed: &str) -> Result<Exchange> {
    let target = Target::find(&team.home, typed)?;
    if let Some(run) = target.run()
        && let Some(named) = Exchange::of(team, run)?
        && named.thread() == target.thread
    {
        return Ok(named);
    }
    let gone = || {
        Misuse(format!(
            "this host has no record of what was asked in {}. Send a new request",
            target.thread
        ))
    };
    Ok(Exchange::of(team, target.thread)?.ok_or_else(gone)?)
}
