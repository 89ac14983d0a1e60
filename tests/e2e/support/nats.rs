//! A real nats-server on loopback, with an empty store.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Running, free_port, require_program, until};

/// Where Debian installs the server, which is not on a user's PATH.
const DEBIAN_PATH: &str = "/usr/sbin/nats-server";

pub struct Nats {
    pub folder: TempDir,
    pub port: u16,
    pub process: Option<Running>,
}

impl Nats {
    /// `settings` is given the server's folder, and returns more lines for its settings.
    pub fn start(settings: impl FnOnce(&Path) -> String) -> Self {
        let mut nats = Self {
            folder: TempDir::new().unwrap(),
            port: free_port(),
            process: None,
        };
        let folder = nats.folder.path();
        let port = nats.port;
        let usual = format!("listen: 127.0.0.1:{port}\njetstream {{ store_dir: {folder:?} }}");
        std::fs::write(
            folder.join("nats.conf"),
            format!("{usual}\n{}", settings(folder)),
        )
        .unwrap();
        nats.restart();
        nats
    }

    /// Restarts the server with an empty store.
    pub fn wipe(&mut self) {
        self.process = None;
        std::fs::remove_dir_all(self.folder.path().join("jetstream")).unwrap();
        self.restart();
    }

    pub fn restart(&mut self) {
        self.process = None;
        let mut command = if Path::new(DEBIAN_PATH).exists() {
            Command::new(DEBIAN_PATH)
        } else {
            require_program("nats-server");
            Command::new("nats-server")
        };
        command
            .arg("-c")
            .arg(self.folder.path().join("nats.conf"))
            .stderr(Stdio::null());
        self.process = Some(Running(command.spawn().unwrap()));
        until("nats-server listens", || {
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }
}
