//! Headless Chromium, driven through chromedriver.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Running, Served, Text, http, require_program, until};

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
/// WebDriver's name for the field that identifies an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    driver: Running,
    address: String,
    session: String,
    site: String,
    _profile: TempDir,
}

impl Browser {
    /// `options` are added to chromedriver's `goog:chromeOptions`.
    pub fn start(served: &Served, mut options: Value) -> Self {
        require_program("chromium");
        require_program("chromedriver");
        let profile = TempDir::new().unwrap();
        let log = profile.path().join("driver.log");
        let mut command = Command::new("chromedriver");
        command
            .arg("--port=0")
            .env("HOME", profile.path())
            .env("TMPDIR", profile.path())
            .process_group(0);
        let mut start = || {
            command
                .stdout(File::create(&log).unwrap())
                .stderr(Stdio::null());
            Running(command.spawn().unwrap())
        };
        let mut driver = start();
        let port = || {
            let said = fs::read_to_string(&log).ok()?;
            let (_, rest) = said.split_once("successfully on port ")?;
            let (port, _) = rest.split_once('.')?;
            Some(port.to_owned())
        };
        until("chromedriver listens", || {
            // It picks a port that is free for IPv6, and exits if that one is taken for IPv4.
            if driver.0.try_wait().unwrap().is_some() {
                driver = start();
            }
            port().is_some()
        });
        let address = format!("127.0.0.1:{}", port().unwrap());
        let site = format!("http://{}", served.address);
        let mut browser = Self {
            driver,
            address,
            session: "/session".into(),
            site,
            _profile: profile,
        };

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-component-update",
            "--window-size=1280,1000",
            "--no-proxy-server",
            "--host-resolver-rules=MAP lab.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        if geteuid().is_root() {
            flags.push("--no-sandbox");
        }
        let path = std::env::var_os("PATH").unwrap();
        let chromium = std::env::split_paths(&path)
            .map(|folder| folder.join("chromium"))
            .find(|program| program.exists());
        options["binary"] = json!(chromium);
        options["args"] = json!(flags);
        let wanted = json!({
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "ALL"},
            "acceptInsecureCerts": true,
        });
        let session = browser.command("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("/session/{}", session.text("sessionId"));
        browser
    }

    pub fn signed_in(served: &Served, options: Value) -> Self {
        let browser = Self::start(served, options);
        browser.open("/");
        browser.write("#token", &format!("{}{ENTER}", served.token));
        browser.sees("h1", "Team");
        browser
    }

    pub fn open(&self, path: &str) {
        self.visit(&format!("{}{path}", self.site));
    }

    pub fn visit(&self, url: &str) {
        self.command("/url", json!({"url": url}));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.command(&format!("{}/click", self.find(selector)), json!({}));
    }

    #[track_caller]
    pub fn write(&self, selector: &str, keys: &str) {
        self.command(
            &format!("{}/value", self.find(selector)),
            json!({"text": keys}),
        );
    }

    /// Presses keys wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes: Vec<_> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})))
            .collect();
        self.command(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}),
        );
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.execute(&format!("return {expression}"))
    }

    #[track_caller]
    pub fn execute(&self, script: &str) -> Value {
        self.command("/execute/sync", json!({"script": script, "args": []}))
    }

    /// Gives a command of Chromium's own protocol, such as one that slows the network.
    #[track_caller]
    pub fn emulate(&self, command: &str, parameters: Value) -> Value {
        self.command(
            "/goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    pub fn back(&self) {
        self.command("/back", json!({}));
    }

    /// Says yes to the question that the page has put.
    pub fn confirm(&self) {
        self.command("/alert/accept", json!({}));
    }

    /// Waits until what the selector matches shows this text. A page that is being left gives
    /// errors meanwhile.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        let script = "return [...document.querySelectorAll(arguments[0])].some(element => \
                      element.innerText.includes(arguments[1]))";
        let look = json!({"script": script, "args": [selector, text]});
        until(&format!("{selector} shows {text:?}"), || {
            self.attempt("/execute/sync", &look) == Ok(true.into())
        });
    }

    /// The console's errors since the last call, such as a script's error or a breach of the
    /// content policy.
    pub fn complaints(&self) -> Vec<String> {
        let entries = self.command("/se/log", json!({"type": "browser"}));
        let severe = entries
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["level"] == "SEVERE");
        // The sign-in page comes with status 401, which the console logs as an error.
        severe
            .map(|entry| entry.text("message").to_owned())
            .filter(|message| !message.contains("status of 401"))
            .collect()
    }

    #[track_caller]
    pub fn find(&self, selector: &str) -> String {
        let wanted = json!({"using": "css selector", "value": selector});
        until(selector, || self.attempt("/element", &wanted).is_ok());
        format!(
            "/element/{}",
            self.command("/element", wanted).text(ELEMENT)
        )
    }

    #[track_caller]
    fn command(&self, path: &str, body: Value) -> Value {
        self.attempt(path, &body)
            .unwrap_or_else(|error| panic!("{path} {body}: {error}"))
    }

    fn attempt(&self, path: &str, body: &Value) -> Result<Value, Value> {
        let response = http(
            &self.address,
            &format!("POST {}{path}", self.session),
            &[],
            &body.to_string(),
        );
        let value = response.json()["value"].take();
        if response.status == 200 {
            Ok(value)
        } else {
            Err(value)
        }
    }
}

impl Drop for Browser {
    /// Chromium would outlive its driver. A test that fails says what the page showed.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let look = json!({"script": "return document.body.innerText", "args": []});
            eprintln!(
                "The page showed: {:?}",
                self.attempt("/execute/sync", &look)
            );
        }
        let _ = kill_process_group(Pid::from_child(&self.driver.0), Signal::KILL);
    }
}
