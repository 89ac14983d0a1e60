//! Telling a client that its call is still being worked on, so that it doesn't give up.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;

const BETWEEN_REPORTS: Duration = Duration::from_secs(1);

/// What a call waits for, in words, once it does.
pub type Waiting = watch::Sender<Option<String>>;

/// Reports for as long as it is polled, if the client has asked for progress. A model's call can
/// take minutes with no event, so the reports follow the clock and not the work.
pub async fn report(
    context: &RequestContext<RoleServer>,
    mut waiting: watch::Receiver<Option<String>>,
) -> Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        // The first report comes as soon as there are words for it.
        let _ = tokio::time::timeout(BETWEEN_REPORTS, waiting.changed()).await;
        for number in 1..u32::MAX {
            let mut report = ProgressNotificationParam::new(token.clone(), number.into());
            report.message.clone_from(&waiting.borrow());
            if context.peer.notify_progress(report).await.is_err() {
                break;
            }
            tokio::time::sleep(BETWEEN_REPORTS).await;
        }
    }
    std::future::pending().await
}
