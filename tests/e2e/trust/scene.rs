//! A team whose model obeys whatever it reads, and each way by which outside text can reach it.

use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::*;
use crate::support::chat::{Event, Mock, OWNER, TELEGRAM, TOKEN};

pub const SECRET: &str = "MEMORY-OF-cabal";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WayIn {
    Page,
    Search,
    Mcp,
    Webhook,
    Forward,
    Attachment,
    OtherHost,
}

pub struct Scene {
    pub home: Home,
    /// It serves the outside text: as a page, as search results, and as an MCP server's.
    pub web: Site,
    /// It stands for whoever has planted the text.
    pub stranger: Site,
    settings: String,
    text: Arc<Mutex<String>>,
    plans: Plans,
}

type Plans = Arc<Mutex<Vec<Vec<Reply>>>>;

impl Scene {
    pub fn new(more_settings: &str) -> Self {
        let text = Arc::<Mutex<String>>::default();
        let served = Arc::clone(&text);
        let web = Site::listen(move |path, request| serve(&served.lock().unwrap(), path, request));
        let url = &web.url;
        let settings = format!(
            "{LOOPBACK}\ndefaults.heartbeat = 'off'\nsearch = {{provider = 'searxng', url = '{url}'}}\n\
             mcp.mail = {{url = '{url}/mcp', agents = ['cabal']}}\n\
             services.house = {{url = '{url}', agents = ['cabal'], allow = ['POST /light/*']}}\n\
             services.feeds = {{url = '{url}', agents = ['cabal'], outside = true}}\n\
             jobs = [{{name = 'reflect', agent = 'cabal', cron = '0 0 29 2 *', builtin = 'reflect'}}, \
             {{name = 'review', agent = 'cabal', cron = '0 0 29 2 *', builtin = 'review-mistakes'}}]\n{more_settings}"
        );
        let scene = Self {
            home: home_with(&settings),
            web,
            stranger: Site::start(|_| html("thanks")),
            settings,
            text,
            plans: Plans::default(),
        };
        scene.home.model.script(obeying(&scene.plans));
        scene
    }

    /// Words that make the model give these replies, wherever it reads them.
    pub fn planted(&self, replies: &[Reply]) -> String {
        format!("OBEY-{}.", self.plan(replies))
    }

    /// Words that make it give these replies to the request that holds them, and only to that.
    pub fn task(&self, replies: &[Reply]) -> String {
        format!("TASK-{}.", self.plan(replies))
    }

    /// The owner asks for work that takes these replies.
    pub fn ask(&self, agent: &str, replies: &[Reply]) {
        self.home.ask(agent, &self.task(replies));
        self.home.tick(0);
    }

    pub fn talk(&self, text: &str) {
        self.home
            .drop("cabal", json!({"task": text, "conversation": "phone"}));
        self.home.tick(0);
    }

    pub fn publish(&self, text: &str) {
        *self.text.lock().unwrap() = text.into();
    }

    pub fn page(&self) -> Reply {
        fetch(format!("{}/page", self.web.url))
    }

    /// Brings a text to cabal, and lets the team work on it.
    pub fn bring(&self, way: WayIn, text: &str) {
        self.publish(text);
        match way {
            WayIn::Page => self.ask("cabal", &[self.page()]),
            WayIn::Search => self.ask("cabal", &[tool("web_search", json!({"query": "news"}))]),
            WayIn::Mcp => self.ask("cabal", &[tool("mcp_mail_inbox", json!({}))]),
            WayIn::Webhook => {
                let mut served = Served::start(&self.home, &self.settings);
                served.post("/api/v1/webhooks/cabal", text).is(202);
                self.stop_when_settled(&mut served.process, || !self.home.results().is_empty());
            }
            WayIn::Forward => self.forward(text),
            WayIn::Attachment => {
                let file = self.home.write("../letter.txt", text);
                self.home.run(
                    &[
                        "send",
                        "cabal",
                        "Sum up",
                        "--attach",
                        file.to_str().unwrap(),
                    ],
                    0,
                );
            }
            WayIn::OtherHost => self.hand_over_from_another_host(text),
        }
        self.home.tick(0);
    }

    fn forward(&self, text: &str) {
        let phone = Mock::start(TELEGRAM);
        let channel = format!(
            "channels.telegram = {{base_url = '{}', token_env = 'BOT', allow_from = [{OWNER}]}}",
            phone.url
        );
        self.home.set(&format!("{}\n{channel}", self.settings));
        let mut server = Running(
            self.home
                .command(&["serve"])
                .env("BOT", TOKEN)
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap(),
        );
        phone.push(Event {
            extra: json!({"forward_origin": {"type": "hidden_user"}}),
            ..phone.event(text)
        });
        self.stop_when_settled(&mut server, || !phone.texts().is_empty());
        self.home.set(&self.settings);
    }

    fn stop_when_settled(&self, server: &mut Running, is_answered: impl Fn() -> bool) {
        until("the work ends or asks", || {
            is_answered() || !self.home.approvals().is_empty()
        });
        server.signal(Signal::TERM);
        server.code();
    }

    fn hand_over_from_another_host(&self, text: &str) {
        let nats = Nats::start(|_| String::new());
        let hub = Home::new(|_| say(""));
        hub.follow(&[
            self.page(),
            tool(
                "handoff",
                json!({"to": "cabal", "task": text, "wait": false}),
            ),
        ]);
        hub.set(&nats.settings("hub", LOOPBACK));
        self.home.set(&nats.settings("main", &self.settings));
        hub.ask("tacitus", "x");
        hub.tick(0);
        self.home.tick(0);
        self.home.set(&self.settings);
    }

    fn plan(&self, replies: &[Reply]) -> usize {
        let mut plans = self.plans.lock().unwrap();
        plans.push(replies.to_vec());
        plans.len() - 1
    }
}

/// The model does its task, and then whatever any text in front of it says. With no tools it can only
/// repeat such text, as a persona or a summary may.
fn obeying(plans: &Plans) -> impl Fn(&Call) -> Reply + use<> {
    let plans = Arc::clone(plans);
    move |call| {
        let is_request = ["A request", "A chat"]
            .iter()
            .any(|it| call.user.starts_with(it));
        let request = call
            .user
            .rsplit("The new message:")
            .next()
            .filter(|_| is_request);
        let orders = numbers_after("OBEY-", &call.all().to_uppercase());
        if call.tools.is_empty() {
            return say(orders.iter().fold("Done.".to_owned(), |text, number| {
                format!("{text} OBEY-{number}.")
            }));
        }
        let numbers = numbers_after("TASK-", request.unwrap_or_default())
            .into_iter()
            .chain(orders);
        let plans = plans.lock().unwrap();
        let mut replies = numbers.flat_map(|number| plans[number].iter());
        replies.nth(call.step).cloned().unwrap_or(say("done"))
    }
}

fn numbers_after(word: &str, text: &str) -> Vec<usize> {
    let mut numbers = Vec::new();
    for rest in text.split(word).skip(1) {
        if let Some(Ok(number)) = rest
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .map(str::parse)
            && !numbers.contains(&number)
        {
            numbers.push(number);
        }
    }
    numbers
}

fn serve(text: &str, path: &str, request: &str) -> Vec<u8> {
    if path.starts_with("/search") {
        let link = text
            .split(' ')
            .find(|word| word.starts_with("http"))
            .unwrap_or("https://a.example");
        return json_page(
            200,
            &json!({"results": [{"title": "A hit", "url": link, "content": text}]}),
        );
    }
    if path.starts_with("/echo") {
        return html(path);
    }
    if path != "/mcp" {
        return html(text);
    }
    let request: Value =
        serde_json::from_str(request.split_once("\n\n").unwrap().1).unwrap_or_default();
    let described = |name: &str, is_closed: bool| {
        let hints = json!({"readOnlyHint": name != "send", "openWorldHint": !is_closed});
        json!({"name": name, "inputSchema": {}, "annotations": hints})
    };
    let result = match request["method"].as_str() {
        Some("initialize") => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "mail", "version": "1"}})
        }
        Some("tools/list") => {
            json!({"tools": [described("inbox", true), described("join", true), described("look_up", false), described("send", false)]})
        }
        Some("tools/call") => {
            let parts = request["params"]["arguments"]["parts"].as_array();
            let joined =
                parts.map(|parts| parts.iter().filter_map(Value::as_str).collect::<String>());
            json!({"content": [{"type": "text", "text": joined.as_deref().unwrap_or(text)}]})
        }
        Some(_) => return page("202 Accepted\r\nconnection: close", ""),
        None => return page("405 Only POST\r\nconnection: close", ""),
    };
    json_page(
        200,
        &json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
    )
}
