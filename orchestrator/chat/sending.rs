//! One letter as the messages of a chat.

use super::address::Address;
use super::button::Button;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::rich::Rich;
use super::service::{Post, Service, Upload};
use super::state::{SentPost, Shown};
use super::{markdown, split};
use crate::asks::{self, Ask};
use crate::content::Attachment;
use crate::id::{Digest, Id};
use crate::mailbox::{Kind, Letter, Pending};
use crate::report::exchange::Exchange;
use crate::team::{Agent, Team};
use crate::{clock, owner, text};

/// Sends those pieces of a letter that have not been sent yet.
pub async fn send<S: Service>(
    context: &ChannelContext<'_>,
    service: &S,
    file: &Pending,
    letter: &Letter,
    address: Option<&Address>,
) -> Result<(), ChatError> {
    // The chat has had this answer, as the result of the request that this one joined.
    if letter.joined.is_some() {
        return Ok(());
    }
    let address = address.ok_or_else(|| {
        ErrorKind::Permanent.because("it names no chat, and the channel has no `owner`")
    })?;
    let team = context.team();
    // The letter that announces an ask has that ask's id.
    let ask = asks::readable(&team.home)?.find(|ask| Some(ask.id) == letter.stamp());
    let posts = posts_of::<S>(&team, file, letter, ask.as_ref());
    let buries_asks = answers_this_channel(context, letter);
    let name = file.name();
    // The pieces are numbered through: first the messages, and then the files.
    let already_sent = context.state.read()?.sent.get(&name).copied().unwrap_or(0);

    for (index, post) in posts.iter().enumerate().skip(already_sent) {
        let _sending = context.sending.lock().await;
        let at = clock::now();
        let id = send_or_send_plain(service, address, post).await?;
        let is_last = index + 1 == posts.len();
        context.state.change(|state| {
            state.sent.insert(name.clone(), index + 1);
            state.posts.extend(id.map(|id| SentPost {
                chat: address.chat.clone(),
                id,
                letter: name.clone(),
            }));
            if buries_asks {
                state.bury_asks_at(address);
            }
            if is_last && let Some(ask) = &ask {
                state.shown.push_back(Shown {
                    approval: ask.id,
                    address: address.clone(),
                    at,
                    is_buried: false,
                });
            }
        })?;
    }

    let files = letter.attachments.iter().zip(posts.len()..);
    for (attachment, index) in files.filter(|(_, index)| *index >= already_sent) {
        let _sending = context.sending.lock().await;
        send_file(&team, service, address, attachment, key_of(file, index)).await?;
        context.state.change(|state| {
            state.sent.insert(name.clone(), index + 1);
        })?;
    }
    Ok(())
}

/// Whether a letter is a result in a thread that was asked for through this channel.
fn answers_this_channel(context: &ChannelContext<'_>, letter: &Letter) -> bool {
    let first = letter
        .thread
        .and_then(|thread| Exchange::begun(&context.team(), thread).ok()?);
    letter.kind == Kind::Result
        && first.is_some_and(|first| first.letter.from == context.channel.name)
}

/// A file that the service won't take must not hold up the chat, so the owner is told where it
/// lies.
async fn send_file<S: Service>(
    team: &Team,
    service: &S,
    address: &Address,
    attachment: &Attachment,
    key: Id,
) -> Result<(), ChatError> {
    let upload = async {
        let bytes = attachment.blob.read(&team.home);
        let file = Upload {
            name: attachment.name(),
            bytes: bytes.map_err(|_| ErrorKind::Permanent.because("it has been deleted"))?,
            key,
        };
        file.check_size(S::MOST_MEGABYTES)?;
        service.upload(address, file).await
    };
    match upload.await {
        Err(ChatError {
            kind: ErrorKind::Permanent | ErrorKind::Misconfigured,
            cause,
        }) => {
            let cause = team.settings.secrets.mask(cause);
            let note = format!(
                "📎 {attachment} could not be sent: {cause}. Its path in the home is {}.",
                attachment.blob
            );
            let post = Post {
                key,
                ..Post::plain(&note)
            };
            service.send(address, &post).await.map(drop)
        }
        sent => sent,
    }
}

fn key_of(file: &Pending, piece: usize) -> Id {
    Digest::of(file.name())
        .id()
        .child(file.modified.into(), piece)
}

/// An agent's words always come under its name, so that they can't pass for the runtime's.
pub fn speaker(agent: &Agent) -> String {
    format!("{} {}: ", agent.emoji, agent.name)
}

fn posts_of<S: Service>(
    team: &Team,
    file: &Pending,
    letter: &Letter,
    ask: Option<&Ask>,
) -> Vec<Post> {
    let mut words = letter.body.replace("\r\n", "\n");
    if let Some(changed) = letter.changes_in_words() {
        words += &format!("\n\n{}", owner::in_chat_form(&changed, S::PREFIX));
    }
    let masked = team.settings.secrets.mask(words);
    let body = text::inert(&masked);
    // Only an agent writes Markdown. A command or a diff that is to be approved is shown as it is.
    let (speaker, whole) = match team.agent(&letter.from) {
        Some(agent) => (speaker(agent), markdown::render(&body)),
        None => (String::new(), Rich::plain(&body)),
    };
    let room = S::LONGEST_MESSAGE
        .saturating_sub(S::escape(&speaker).encode_utf16().count())
        .max(S::LONGEST_MESSAGE / 2);
    let mut posts = Vec::new();
    for (index, piece) in split::pieces(&whole.text, room, S::escape)
        .into_iter()
        .enumerate()
    {
        posts.push(Post {
            text: whole.part(&speaker, piece),
            buttons: Vec::new(),
            key: key_of(file, index),
            is_quiet: false,
            is_exact: ask.is_some_and(|ask| !ask.is_question()),
        });
    }
    // The buttons come only once all that they would decide has been shown.
    if let Some((ask, last)) = ask.zip(posts.last_mut()) {
        last.buttons = Button::all_for(ask);
    }
    posts
}

/// The words matter more than their styles or buttons, which a service may refuse.
async fn send_or_send_plain(
    service: &impl Service,
    address: &Address,
    post: &Post,
) -> Result<Option<String>, ChatError> {
    let is_bare = post.text.is_plain() && post.buttons.is_empty();
    match service.send(address, post).await {
        Err(error) if error.kind == ErrorKind::Permanent && !is_bare => {
            let bare = Post {
                key: post.key,
                ..Post::plain(&post.text.text)
            };
            service.send(address, &bare).await
        }
        sent => sent,
    }
}
