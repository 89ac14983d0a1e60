//! The calls of one step as a chain: a call that reads what an earlier one writes waits for it, and
//! is not run if that failed. The rest go side by side.

use camino::{Utf8Path, Utf8PathBuf};

use super::bounds::{self, Access};
use super::step::Nature;
use super::{Context, Error, arguments, edit, gate, registry};
use crate::config::Level;
use crate::home::WORK;
use crate::journal::Progress;
use crate::model::Call;
use crate::team::{Agent, Team};

/// The files that a call uses, by their real paths. A folder stands for all that is in it.
#[derive(Default)]
pub struct Footprint {
    reads: Vec<Utf8PathBuf>,
    /// The one file that it writes.
    replaces: Option<Utf8PathBuf>,
    /// The folders in which it may write any file.
    works_in: Vec<Utf8PathBuf>,
}

impl Footprint {
    pub fn reading(context: &Context<'_>, typed: &[impl AsRef<str>]) -> Self {
        let paths = typed
            .iter()
            .filter_map(|typed| real(context, Access::Read, typed.as_ref()));
        Self {
            reads: paths.collect(),
            ..Self::default()
        }
    }

    /// The footprint of a command, a service or an MCP tool, which may use any file that the agent
    /// can write.
    pub fn of_an_act(context: &Context<'_>) -> Self {
        Self {
            reads: places_of(context.team, context.agent),
            ..Self::default()
        }
    }

    pub fn replacing(self, context: &Context<'_>, typed: Option<&str>) -> Self {
        let typed = arguments::filled(typed);
        Self {
            replaces: typed.and_then(|typed| real(context, Access::Write, typed)),
            ..self
        }
    }

    pub fn working_in(self, folder: &Utf8Path) -> Self {
        Self {
            works_in: Vec::from_iter(bounds::real(folder)),
            ..self
        }
    }

    pub fn with_work_of(self, team: &Team, agent: &Agent) -> Self {
        Self {
            works_in: places_of(team, agent),
            ..self
        }
    }

    fn writes(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.replaces.iter().chain(&self.works_in)
    }

    fn may_write(&self, path: &Utf8Path) -> bool {
        self.writes()
            .any(|written| written.starts_with(path) || path.starts_with(written))
    }

    /// Whether it replaces this file without reading it.
    fn renews(&self, file: &Utf8Path) -> bool {
        self.replaces.as_deref() == Some(file) && !self.reads.iter().any(|read| read == file)
    }

    /// Whether the call would be refused anyway, which tells the model more than "not run".
    fn is_out_of_bounds(&self, context: &Context<'_>) -> bool {
        let is_closed =
            |path: &Utf8PathBuf| !path.is_dir() && is_denied(context, Access::Read, path);
        self.reads.iter().any(is_closed) || self.is_refused_to_write(context)
    }

    fn is_refused_to_write(&self, context: &Context<'_>) -> bool {
        self.replaces
            .iter()
            .any(|path| is_denied(context, Access::Write, path))
    }

    /// Whether it may write a file that the other reads.
    fn feeds(&self, other: &Self) -> bool {
        other.reads.iter().any(|path| self.may_write(path))
    }
}

/// Where an agent can write, apart from its memory.
fn places_of(team: &Team, agent: &Agent) -> Vec<Utf8PathBuf> {
    let mut places = team.grants(agent).write;
    places.push(agent.file(WORK));
    places.iter().filter_map(|it| bounds::real(it)).collect()
}

fn is_denied(context: &Context<'_>, access: Access, path: &Utf8Path) -> bool {
    bounds::level(context.team, context.agent, access, path) == Level::Deny
}

fn real(context: &Context<'_>, access: Access, typed: &str) -> Option<Utf8PathBuf> {
    bounds::real_path(context.team, context.agent, access, typed).ok()
}

/// Whether the call uses a file that an earlier one has yet to finish with.
pub fn must_wait(context: &Context<'_>) -> bool {
    let step = context.run.step();
    let (earlier, rest) = step.split_at(context.call);
    let mut unfinished = earlier
        .iter()
        .filter(|(_, progress)| progress.outcome().is_none())
        .peekable();
    if unfinished.peek().is_none() {
        return false;
    }
    let Some(own) = registry::footprint(context, rest[0].0) else {
        return false;
    };
    unfinished.any(|(call, progress)| {
        let other = registry::footprint(context, call).unwrap_or_default();
        let has_read = matches!(progress, Progress::Delegated(_) | Progress::Sent(_));
        other.feeds(&own)
            || own.replaces.iter().any(|file| other.may_write(file))
            || (!has_read && own.feeds(&other))
    })
}

/// A later call that can be made while this one waits. None overtakes a call whose effects are not
/// known, and none that would ask the owner goes out of turn.
pub fn next_independent(context: &Context<'_>) -> Option<usize> {
    let step = context.run.step().into_iter().enumerate();
    for (place, (call, progress)) in step.skip(context.call) {
        if !matches!(progress, Progress::New | Progress::Approved(_)) {
            continue;
        }
        let later = context.for_call(place);
        if matches!(registry::nature(context.team, call), Nature::Acts(_))
            || matches!(progress, Progress::Approved(_))
            || registry::footprint(&later, call).is_none()
        {
            return None;
        }
        if !must_wait(&later) && gate::would_ask(&later, call).is_none() {
            return Some(place);
        }
    }
    None
}

/// Refuses a call that would get a file as it was before an earlier call failed to write it.
pub(super) fn check_inputs(context: &Context<'_>, call: &Call) -> Result<(), Error> {
    let step = context.run.step();
    let earlier = &step[..context.call.min(step.len())];
    let has_failed = |progress: &Progress| progress.outcome().is_some_and(|it| it.is_error);
    if !earlier.iter().any(|(_, progress)| has_failed(progress)) {
        return Ok(());
    }
    let own = registry::footprint(context, call).unwrap_or_default();
    if own.is_out_of_bounds(context) {
        return Ok(());
    }
    for path in &own.reads {
        for (other, progress) in earlier.iter().rev() {
            let has_written = writes_for(context, other, call, path);
            if has_written && has_failed(progress) {
                return Err(format!(
                    "Not run, since it may use what an earlier `{}` of this step did not write. If \
                     it is still right, call again.",
                    other.tool
                )
                .into());
            }
            // A file that has been written afresh owes nothing to the calls before that.
            if has_written && registry::footprint(context, other).is_some_and(|it| it.renews(path))
            {
                break;
            }
        }
    }
    Ok(())
}

/// Whether `reader` counts on `writer` for this path.
fn writes_for(context: &Context<'_>, writer: &Call, reader: &Call, path: &Utf8Path) -> bool {
    let is_edit = |call: &Call| call.tool.eq_ignore_ascii_case(edit::NAME);
    let only_looks = matches!(registry::nature(context.team, reader), Nature::Reads(_));
    match registry::nature(context.team, writer) {
        // Each edit has a passage of its own, and finds out by itself if that is not there.
        _ if is_edit(writer) && is_edit(reader) => false,
        // The model sees a listing, or what a command left, beside the failure, and wants just that.
        _ if only_looks && path.is_dir() => false,
        // Nobody knows which of its files a command was to write.
        Nature::Acts(_) => {
            let places = places_of(context.team, context.agent);
            !only_looks && places.iter().any(|place| path.starts_with(place))
        }
        _ => registry::footprint(context, writer).is_some_and(|it| {
            // A write that was out of bounds takes nothing from a folder that the reader uses.
            it.may_write(path) && !(path.is_dir() && it.is_refused_to_write(context))
        }),
    }
}
