//! Sending a letter on an agent's behalf, within its thread's limits.

use super::{Context, Error};
use crate::mailbox::{Kind, Letter, Posted, Thread, alert};
use crate::name::Name;

pub fn send(context: &Context<'_>, kind: Kind, to: &Name, body: String) -> Result<Posted, Error> {
    let Context {
        team, agent, run, ..
    } = context;
    let id = context.id_for("letter");
    let thread = run.start.thread;
    let limits = team.settings.limits;
    let hops = run
        .start
        .letter()
        .map_or(0, |letter| letter.hops)
        .saturating_add(1);
    let priority = run.start.letter().and_then(|letter| letter.priority);
    let letter =
        Letter::bare(kind, agent.name.clone(), to.clone(), body.trim().to_owned()).stamped(id);
    let letter = Letter {
        thread: Some(thread),
        hops,
        priority,
        ..letter
    };
    if letter.body.is_empty() || !letter.fits() {
        return Err("A letter needs some text, and can hold at most 4 MiB.".into());
    }
    let (key, most) = if hops > limits.hops && !to.is_owner() {
        ("hops", limits.hops)
    } else if Thread::admit(&team.home, thread, id, run.id, limits.thread_letters)? {
        return Ok(Posted::stage(&team.home, id, &letter)?);
    } else {
        ("thread_letters", limits.thread_letters)
    };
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
    Err(Error::Refused(format!(
        "this thread has reached its limit of {most} {key}, and the owner has been told. Finish \
         with what you have."
    )))
}
