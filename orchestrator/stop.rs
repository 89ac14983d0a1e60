//! The request to stop, which every wait listens for.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(Debug, thiserror::Error)]
#[error("stopped by a signal")]
pub struct Stopped;

/// Runs are plain blocking code, one thread to an agent. They come here to wait for the network or a timer, so that
/// Ctrl-C and SIGTERM end every wait at once.
pub struct Stop {
    reactor: Runtime,
    asked: watch::Receiver<bool>,
}

impl Stop {
    pub fn on_signals() -> std::io::Result<Self> {
        let reactor = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (ask, asked) = watch::channel(false);
        let (mut interrupt, mut terminate) = {
            let _inside = reactor.enter();
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        reactor.spawn(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            ask.send_replace(true);
        });
        Ok(Self { reactor, asked })
    }

    pub fn when_asked(&self, then: impl FnOnce() + Send + 'static) {
        let mut asked = self.asked.clone();
        self.reactor.spawn(async move {
            if asked.wait_for(|asked| *asked).await.is_ok() {
                then();
            }
        });
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if *self.asked.borrow() { Err(Stopped) } else { Ok(()) }
    }

    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> Result<T, Stopped> {
        self.see_through(async {
            tokio::select! {
                biased;
                done = work => Ok(done),
                () = self.asked() => Err(Stopped),
            }
        })
    }

    /// For work that listens for [`Self::asked`] itself, and has something to finish first.
    pub fn see_through<T>(&self, work: impl Future<Output = T>) -> T {
        self.reactor.block_on(work)
    }

    pub async fn asked(&self) {
        _ = self.asked.clone().wait_for(|asked| *asked).await;
    }

    pub fn sleep(&self, span: Duration) -> Result<(), Stopped> {
        self.wait_for(async { tokio::time::sleep(span).await })
    }
}
