//! Which servers' certificates are trusted. Home services often sign their own.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use sha2::{Digest, Sha256};

/// The SHA-256 of a certificate.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

#[derive(Clone, Debug)]
pub enum Trust {
    /// Whatever the system trusts.
    System,
    /// Like `System`, for a server whose settings could pin a certificate. The error says how.
    Unpinned,
    /// Only this certificate, whatever its names and dates.
    Pinned(Fingerprint),
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    provider: Arc<CryptoProvider>,
    /// Loading the system's certificates is slow, and a pin needs none.
    system: OnceLock<Result<rustls_platform_verifier::Verifier, Error>>,
}

impl Trust {
    pub fn of(certificate: Option<&Fingerprint>) -> Self {
        certificate.cloned().map_or(Self::Unpinned, Self::Pinned)
    }

    /// `protocols` are those that the client offers to speak inside the connection.
    pub fn config(self, protocols: &[&str]) -> ClientConfig {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier {
            trust: self,
            provider: Arc::clone(&provider),
            system: OnceLock::new(),
        };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = protocols
            .iter()
            .map(|name| name.as_bytes().into())
            .collect();
        config
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // No pin helps here, since the server's signature can't be checked against it.
        if ParsedCertificate::try_from(certificate).is_err() {
            let cause = "its certificate can't be read, and may be of the old version 1. Give it a \
                         new one, as `openssl req -x509` makes them";
            return Err(Error::General(cause.into()));
        }
        let shown = Fingerprint::of(certificate);
        if let Trust::Pinned(pinned) = &self.trust {
            if shown == *pinned {
                return Ok(ServerCertVerified::assertion());
            }
            return Err(Error::General(format!(
                "its certificate is not the pinned one, but {shown}. If you have renewed it, \
                 change `certificate` in its settings"
            )));
        }

        let system = self
            .system
            .get_or_init(|| rustls_platform_verifier::Verifier::new(Arc::clone(&self.provider)));
        let verdict = system.as_ref().map_err(Error::clone).and_then(|system| {
            system.verify_server_cert(certificate, intermediates, name, ocsp, now)
        });
        match verdict {
            // OpenSSL marks a self-signed certificate as an authority, and none of those passes as
            // a server's. Its dates have been checked by then.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if is_itself_trusted(certificate) =>
            {
                rustls::client::verify_server_name(
                    &ParsedCertificate::try_from(certificate)?,
                    name,
                )?;
                Ok(ServerCertVerified::assertion())
            }
            Err(_) if matches!(self.trust, Trust::Unpinned) => Err(Error::General(format!(
                "its certificate is not trusted. If it is the server's own, add \
                 `certificate = \"{shown}\"` to its settings"
            ))),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}

fn is_itself_trusted(certificate: &CertificateDer<'_>) -> bool {
    rustls_native_certs::load_native_certs()
        .certs
        .contains(certificate)
}

impl Fingerprint {
    fn of(certificate: &[u8]) -> Self {
        let pairs: Vec<_> = Sha256::digest(certificate)
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect();
        Self(pairs.join(":"))
    }
}

/// It takes what OpenSSL and browsers show, such as `sha256 Fingerprint=AB:CD:…` or `abcd…`.
impl FromStr for Fingerprint {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let typed = typed.to_uppercase();
        let digits = typed.rsplit('=').next().unwrap_or_default().trim();
        let digits = digits.trim_start_matches("SHA256").replace([':', ' '], "");
        if digits.len() != 64 || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err("write the certificate's SHA-256 fingerprint, which \
                 `openssl x509 -noout -fingerprint -sha256 -in FILE` prints");
        }
        let pairs: Vec<_> = (0..64)
            .step_by(2)
            .map(|start| &digits[start..start + 2])
            .collect();
        Ok(Self(pairs.join(":")))
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(typed: String) -> Result<Self, Self::Error> {
        typed.parse()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
