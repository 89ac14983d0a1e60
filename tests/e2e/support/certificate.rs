//! A self-signed certificate, as OpenSSL makes one by default.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{require_program, run};

pub struct Certificate {
    pub file: PathBuf,
    pub key: PathBuf,
    /// As OpenSSL prints it.
    pub fingerprint: String,
}

impl Certificate {
    /// `name` is its one alternative name, like `IP:127.0.0.1`.
    pub fn make(folder: &Path, name: &str) -> Self {
        require_program("openssl");
        let openssl = |line: &str| {
            run(Command::new("openssl")
                .args(line.split(' '))
                .current_dir(folder))
            .exits(0)
            .out
        };
        openssl(&format!(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=box -addext subjectAltName={name} -keyout key.pem -out cert.pem"
        ));
        Self {
            file: folder.join("cert.pem"),
            key: folder.join("key.pem"),
            fingerprint: openssl("x509 -noout -fingerprint -sha256 -in cert.pem")
                .trim()
                .into(),
        }
    }
}
