//! Finding out whether a host is connected. Each host answers requests on a subject of its own.

use std::time::Duration;

use anyhow::{Result, bail};
use async_nats::{Client, Request};
use futures_util::StreamExt;
use tokio::task::JoinSet;

use super::parcel;
use crate::config::Bridge;
use crate::name::Name;
use crate::problem::Misuse;

/// The server may still count our own last connection, which never answers.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

pub async fn is_connected(client: &Client, bridge: &Bridge, host: &Name) -> bool {
    let request = Request::new().timeout(Some(ANSWER_TIMEOUT));
    client
        .send_request(subject(bridge, host), request)
        .await
        .is_ok()
}

/// Answers for this host until the task is dropped. It fails if another home does so already.
pub async fn answer(client: &Client, bridge: &Bridge) -> Result<JoinSet<()>> {
    if is_connected(client, bridge, &bridge.host).await {
        bail!(Misuse(format!(
            "another home is connected as `{}`; give each its own `host` under [bridge]",
            bridge.host
        )));
    }
    let mut requests = client.subscribe(subject(bridge, &bridge.host)).await?;
    let client = client.clone();
    let mut task = JoinSet::new();
    task.spawn(async move {
        while let Some(request) = requests.next().await
            && let Some(reply_to) = request.reply
        {
            let _ = client.publish(reply_to, "".into()).await;
        }
    });
    Ok(task)
}

fn subject(bridge: &Bridge, host: &Name) -> String {
    format!("{}.is.{}", parcel::token(&bridge.team), parcel::token(host))
}
