//! A real Dovecot and a real Radicale on loopback, each with one user.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Signal, getegid, geteuid};
use tempfile::TempDir;

use crate::support::*;

pub const PASSWORD: &str = "dummy \"pass\" word";
/// This is `me` and the password, as Basic authentication has them.
const AUTHORIZATION: &str = "Authorization: Basic bWU6ZHVtbXkgInBhc3MiIHdvcmQ=";

const DOVECOT: &str = "/usr/sbin/dovecot";
/// Dovecot keeps no mail for root.
const NOBODY: u32 = 65_534;

pub struct Dovecot {
    process: Running,
    folder: TempDir,
    pub certificate: Certificate,
    pub tls_port: u16,
    pub plain_port: u16,
}

pub struct Radicale {
    _process: Running,
    _folder: TempDir,
    pub address: String,
}

fn wait_for(port: u16) {
    until("the server listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
}

fn own_name(flag: &str) -> String {
    run(Command::new("id").args(["-n", flag])).out.trim().into()
}

impl Dovecot {
    pub fn start() -> Self {
        assert!(
            Path::new(DOVECOT).exists(),
            "Dovecot is missing; .ci/install installs it"
        );
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let certificate = Certificate::make(folder.path(), "IP:127.0.0.1");
        let root = folder.path().display();
        let [tls_port, plain_port] = [free_port(), free_port()];
        let (uid, gid, users) = match geteuid().is_root() {
            true => (NOBODY, NOBODY, String::new()),
            false => (
                geteuid().as_raw(),
                getegid().as_raw(),
                format!(
                    "default_internal_user = {0}\ndefault_login_user = {0}\ndefault_internal_group = {1}",
                    own_name("-u"),
                    own_name("-g")
                ),
            ),
        };
        let settings = format!(
            "base_dir = {root}/run\nstate_dir = {root}/state\nlog_path = {root}/log\nprotocols = imap\nlisten = 127.0.0.1
            {users}\nfirst_valid_uid = 1\nmail_location = maildir:{root}/mail\nauth_failure_delay = 0
            ssl = yes\nssl_cert = <{root}/cert.pem\nssl_key = <{root}/key.pem
            passdb {{\n driver = passwd-file\n args = {root}/users\n }}
            userdb {{\n driver = static\n args = uid={uid} gid={gid} home={root}/mail\n }}
            service anvil {{\n chroot =\n }}
            service imap-login {{\n chroot =
              inet_listener imap {{\n port = {plain_port}\n }}
              inet_listener imaps {{\n port = {tls_port}\n }}\n }}\n"
        );
        fs::write(
            folder.path().join("users"),
            format!("me:{{PLAIN}}{PASSWORD}\n"),
        )
        .unwrap();
        fs::write(folder.path().join("dovecot.conf"), settings).unwrap();
        let mut command = Command::new(DOVECOT);
        command
            .arg("-F")
            .arg("-c")
            .arg(folder.path().join("dovecot.conf"));
        let dovecot = Self {
            process: Running(command.spawn().unwrap()),
            folder,
            certificate,
            tls_port,
            plain_port,
        };
        dovecot.make_folder("");
        wait_for(tls_port);
        dovecot
    }

    /// The lines of the settings that lend it to cabal.
    pub fn settings(&self) -> String {
        self.settings_for(&format!("imaps://127.0.0.1:{}", self.tls_port))
    }

    pub fn settings_for(&self, url: &str) -> String {
        format!(
            "[mail.personal]\nurl = '{url}'\nuser = 'me'\npassword_env = 'PASSWORD'\ncertificate = '{}'\nagents = ['cabal']\n",
            self.certificate.fingerprint
        )
    }

    /// `place` is a file in the Maildir, such as `new/1`, or `cur/2:2,S` for a message that has been read.
    pub fn deliver(&self, place: &str, message: impl AsRef<[u8]>) -> PathBuf {
        let draft = self.folder.path().join("mail/tmp/draft");
        fs::write(&draft, message).unwrap();
        let path = self.folder.path().join("mail").join(place);
        fs::rename(draft, &path).unwrap();
        path
    }

    pub fn make_folder(&self, name: &str) {
        for part in ["", "new", "cur", "tmp"] {
            let path = self.folder.path().join("mail").join(name).join(part);
            fs::create_dir_all(&path).unwrap();
            if geteuid().is_root() {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
    }
}

/// Its helpers would outlive a kill.
impl Drop for Dovecot {
    fn drop(&mut self) {
        self.process.signal(Signal::TERM);
        let _ = self.process.0.wait();
        if std::thread::panicking() {
            eprintln!(
                "{}",
                fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
            );
        }
    }
}

impl Radicale {
    /// It has the calendars `home` and `work`.
    pub fn start() -> Self {
        require_program("radicale");
        let folder = TempDir::new().unwrap();
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let settings = format!(
            "[server]\nhosts = {address}\n[storage]\nfilesystem_folder = store\n[rights]\ntype = owner_only\n\
             [auth]\ntype = htpasswd\nhtpasswd_filename = users\nhtpasswd_encryption = plain\ndelay = 0\n"
        );
        fs::write(folder.path().join("users"), format!("me:{PASSWORD}\n")).unwrap();
        fs::write(folder.path().join("config"), settings).unwrap();
        let mut command = Command::new("radicale");
        command
            .args(["--config", "config"])
            .current_dir(&folder)
            .stderr(Stdio::null());
        let radicale = Self {
            _process: Running(command.spawn().unwrap()),
            _folder: folder,
            address,
        };
        wait_for(port);
        for name in ["home", "work"] {
            http(
                &radicale.address,
                &format!("MKCALENDAR /me/{name}/"),
                &[AUTHORIZATION],
                "",
            )
            .is(201);
        }
        radicale
    }

    pub fn settings(&self, path: &str) -> String {
        let url = format!("http://{}{path}", self.address);
        format!(
            "[calendars.personal]\nurl = '{url}'\nuser = 'me'\npassword_env = 'PASSWORD'\nagents = ['cabal']\n"
        )
    }

    /// `path` is like `home/a.ics`.
    pub fn put(&self, path: &str, calendar: &str) {
        let headers = [AUTHORIZATION, "Content-Type: text/calendar"];
        http(
            &self.address,
            &format!("PUT /me/{path}"),
            &headers,
            calendar,
        )
        .is(201);
    }
}
