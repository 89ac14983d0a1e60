//! The owner's verbs on every edge, and the ids that they take.

mod chats;
mod ids;
mod programs;

use std::fs;

use crate::support::chat::*;
use crate::support::*;

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";
const ASKS: &str = "defaults.tools.write = 'ask'";
/// Every call reserves $0.10, so a thread must be extended before it makes a second.
const TIGHT: &str = "budget.thread = 0.1001";

/// Fails a request that says FAIL, writes a file for one that says WRITE, and answers any other.
fn home() -> Home {
    Home::new(|call| match call.user.lines().last().unwrap() {
        "FAIL" => say("").stopping("refusal"),
        "WRITE" if call.step == 0 => tool("write", json!({"path": "work/a", "content": "A"})),
        _ => say(format!("done {}", call.results.concat())),
    })
}

fn send(home: &Home, agent: &str, text: &str) -> String {
    home.json(&["send", agent, text]).text("id").to_owned()
}

fn ending(id: &str) -> String {
    id[id.len() - 4..].to_lowercase()
}

fn waiting(home: &Home) -> usize {
    home.json(&["approvals"]).as_array().unwrap().len()
}

fn paused(home: &Home) -> Vec<String> {
    let status = home.json(&["status"]);
    let agents = status["agents"].as_array().unwrap().iter();
    agents
        .filter(|agent| agent["paused"] == true)
        .map(|agent| agent.text("name").to_owned())
        .collect()
}

fn thread_log(home: &Home, id: &str) -> String {
    fs::read_to_string(home.root.join(format!("state/threads/{id}.jsonl"))).unwrap_or_default()
}

/// A chat service's mock, with `serve` connected to it.
pub struct Service {
    pub mock: Mock,
    served: Served,
}

impl Service {
    pub fn start(home: &mut Home, dialect: &'static dyn Dialect, settings: &str) -> Self {
        let mock = Mock::start(dialect);
        home.env.push(("BOT".into(), TOKEN.into()));
        home.env.push(("SLACK_APP_TOKEN".into(), APP_TOKEN.into()));
        home.set(&format!(
            "{settings}\n[channels.{}]\nbase_url = '{}'\ntoken_env = 'BOT'\napp_id = '{APP}'\n\
             allow_from = [{OWNER}]",
            dialect.name(),
            mock.url
        ));
        let mut served = Served::begin(home, &["serve"]);
        served.says("is connected");
        Self { mock, served }
    }

    /// Writes a message, and waits for a later post that has these words.
    #[track_caller]
    pub fn expect(&self, text: &str, words: &str) -> String {
        let before = self.mock.texts().len();
        self.mock.write(text);
        self.post_with(before, words)
    }

    #[track_caller]
    pub fn post_with(&self, after: usize, words: &str) -> String {
        let find = || {
            let mut posts = self.mock.texts().into_iter().skip(after);
            posts.find(|post| post.contains(words))
        };
        until(&format!("a post with {words:?}"), || find().is_some());
        find().unwrap()
    }
}

/// Sends the form of the page's chat, and returns the reply that the page then shows last.
pub fn type_on_page(served: &Served, text: &str) -> String {
    let nonce = nonce(served);
    submit(served, &nonce, text);
    let page = served.get("/chat/cabal").is(200).body;
    let (_, last) = page.rsplit_once("id=\"command-").unwrap();
    last.split("<small>").next().unwrap().to_owned()
}

pub fn nonce(served: &Served) -> String {
    let page = served.get("/chat/cabal").is(200).body;
    page.split_once("name=\"nonce\" value=\"").unwrap().1[..26].to_owned()
}

pub fn submit(served: &Served, nonce: &str, text: &str) {
    let form = format!("nonce={nonce}&text={}", text.replace(' ', "+"));
    served.send("POST /chat/cabal", &[FORM], &form).is(303);
}
