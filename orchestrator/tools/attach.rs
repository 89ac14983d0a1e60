//! `attach`: send files with the run's result.

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::chain::Footprint;
use super::{Action, BuiltIn, Context, Error, arguments, files, space};
use crate::content::{Attachment, MOST_ATTACHMENTS, convert};
use crate::journal::Answer;
use crate::model::Outcome;
use crate::problem::Misuse;

const DESCRIPTION: &str = "Send files, as they are now, with your last reply. Do so for whatever \
                           you made for the owner, who can't open a path from a phone. An SVG goes \
                           as a picture too.";

pub fn tool() -> BuiltIn {
    BuiltIn {
        is_for_the_record: true,
        footprint: |context, written| {
            let Arguments { paths } = arguments::parse(written).ok()?;
            Some(Footprint::reading(context, &paths))
        },
        ..BuiltIn::new::<Arguments>("attach", DESCRIPTION, run)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    paths: Vec<String>,
}

fn run<'a>(context: &Context<'a>, written: &Value) -> Result<Action<'a>, Error> {
    let Arguments { paths } = arguments::parse(written)?;
    if paths.is_empty() {
        return Err("Give the `paths` of the files.".into());
    }
    if !context.run.start.has_last_word() {
        return Err("Not attached: your reply goes to nobody.".into());
    }
    let attached = copies(context, &paths)?;
    let earlier = context.run.attached.iter();
    let kept = earlier.filter(|old| attached.iter().all(|new| !new.is_revision_of(old)));
    if kept.count() + attached.len() > MOST_ATTACHMENTS {
        return Err(too_many());
    }
    let names: Vec<_> = attached.iter().map(ToString::to_string).collect();
    let mut outcome = Outcome::ok(format!(
        "Attached to your last reply: {}.",
        names.join(", ")
    ));
    if !context.run.received.is_empty() {
        outcome.text +=
            " The files that came with others' results now go only if you attach them too.";
    }
    Ok(Action::Done(Answer {
        attached,
        ..outcome.into()
    }))
}

/// Puts these files in the store, if the agent may read all of them.
pub(super) fn copies(context: &Context<'_>, paths: &[String]) -> Result<Vec<Attachment>, Error> {
    if paths.len() > MOST_ATTACHMENTS {
        return Err(too_many());
    }
    let team = context.team;
    let mut copies = Vec::new();
    for typed in paths {
        let (path, bytes) = files::load_bytes(context, typed)?;
        let first = copies.len();
        space::check_room(team, &team.home.blobs().join("new"), &bytes)?;
        let name = Utf8Path::new(typed.trim().rsplit('/').next().unwrap_or_default());
        if name
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("svg"))
        {
            let picture = convert::to_png(&bytes, context.stop).map_err(|error| {
                match error.downcast_ref::<Misuse>() {
                    Some(cause) => format!("Not attached: {typed} can't be drawn: {cause}.").into(),
                    None => Error::Machine(error),
                }
            })?;
            copies.push(Attachment::store(
                team,
                name.with_extension("png").as_str(),
                picture,
            )?);
        }
        copies.push(Attachment::store(team, name.as_str(), bytes)?);
        for copy in &mut copies[first..] {
            copy.by_agent = true;
            copy.source = Some(team.home.relative(&path).to_string());
        }
    }
    Ok(copies)
}

pub(super) fn too_many() -> Error {
    format!("A letter can have {MOST_ATTACHMENTS} files. Pack them into one, with tar or zip.")
        .into()
}
