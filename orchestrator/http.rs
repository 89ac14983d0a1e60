//! What every HTTP client here has in common.

use reqwest::ClientBuilder;
use reqwest::redirect::Policy;

/// A client for this URL. It follows no redirect, which would carry a token elsewhere. Loading
/// certificates is slow, so a client for plain HTTP gets none.
pub fn client_for(url: &str) -> ClientBuilder {
    let builder = ClientBuilder::new()
        .redirect(Policy::none())
        .user_agent(concat!("orchestrator/", env!("CARGO_PKG_VERSION")));
    if url.starts_with("http:") {
        builder.tls_certs_only([])
    } else {
        builder
    }
}
