//! Sending a letter on an agent's behalf, within its thread's limits.

use super::{Context, Error};
use crate::id::Id;
use crate::mailbox::{Kind, Letter, Posted, Thread, alert};
use crate::name::Name;

pub fn send(context: &Context<'_>, kind: Kind, to: &Name, body: String) -> Result<Posted, Error> {
    let (id, letter) = admit(context, kind, to, body)?;
    Ok(Posted::stage(&context.team.home, id, &letter)?)
}

/// Writes the call's letter, and counts it against the thread's limits. Returns it with its id.
pub fn admit(
    context: &Context<'_>,
    kind: Kind,
    to: &Name,
    body: String,
) -> Result<(Id, Letter), Error> {
    let Context {
        team, agent, run, ..
    } = context;
    let id = context.id_for("letter");
    let thread = run.start.thread;
    let limits = team.settings.limits;
    let cause = run.start.letter();
    let hops = cause.map_or(0, |cause| cause.hops).saturating_add(1);
    let letter = Letter {
        thread: Some(thread),
        hops,
        priority: cause.and_then(|cause| cause.priority),
        ..Letter::bare(kind, agent.name.clone(), to.clone(), body.trim().to_owned()).stamped(id)
    };
    let letter = letter
        .marked(context.mark().as_ref())
        .overheard(agent.is_overheard);
    if letter.body.is_empty() || !letter.fits() {
        return Err("A letter needs some text, and can hold at most 4 MiB.".into());
    }
    if hops > limits.hops && !to.is_owner() {
        return Err(refuse_at_limit(context, to, "hops", limits.hops)?);
    }
    if !Thread::admit(&team.home, thread, id, run.id, limits.thread_letters)? {
        let most = limits.thread_letters;
        return Err(refuse_at_limit(context, to, "thread_letters", most)?);
    }
    Ok((id, letter))
}

/// Tells the owner that the thread has reached the limit named `key`, and returns the refusal for
/// the model.
fn refuse_at_limit(
    context: &Context<'_>,
    to: &Name,
    key: &str,
    most: u32,
) -> anyhow::Result<Error> {
    let Context {
        team, agent, run, ..
    } = context;
    let thread = run.start.thread;
    let notice = format!(
        "Thread {thread} reached its limit of `{key} = {most}` when {} wrote to {to}. That letter \
         was not sent, and the agent was told to finish with what it has. `orchestrator trace \
         {thread}` shows why; the limit is under [limits] in orchestrator.toml.",
        agent.name
    );
    alert::once(
        &team.home,
        &format!("{key} of thread {thread}"),
        Some(thread),
        &notice,
    )?;
    Ok(Error::Refused(format!(
        "this thread has reached its limit of {most} {key}, and the owner has been told. Finish \
         with what you have."
    )))
}
