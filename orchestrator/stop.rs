//! The request to stop, which every wait listens for.
//!
//! Requests form a tree. A signal stops the whole process, and each active run has a branch of its
//! own, which a cancel stops without touching any other.

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The reactor lives as long as the process, like the signal handlers that it serves. Ending it
/// would wait for work that may never end, such as a read of standard input.
static ROOT: LazyLock<io::Result<(Runtime, CancellationToken)>> = LazyLock::new(|| {
    let reactor = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let _inside = reactor.enter();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let token = CancellationToken::new();
    let on_signal = token.clone();
    reactor.spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => break }
            if !IS_CTRL_C_CAUGHT.load(Ordering::Acquire) {
                break;
            }
            WAS_CTRL_C_PRESSED.store(true, Ordering::Release);
        }
        on_signal.cancel();
    });
    Ok((reactor, token))
});

static IS_CTRL_C_CAUGHT: AtomicBool = AtomicBool::new(false);
static WAS_CTRL_C_PRESSED: AtomicBool = AtomicBool::new(false);

/// While this lives, Ctrl-C stops nothing, and is only noted. SIGTERM still stops the process.
pub struct CaughtCtrlC(());

impl CaughtCtrlC {
    pub fn begin() -> Self {
        WAS_CTRL_C_PRESSED.store(false, Ordering::Release);
        IS_CTRL_C_CAUGHT.store(true, Ordering::Release);
        Self(())
    }

    /// Whether it was pressed since this was last asked.
    pub fn was_pressed(&self) -> bool {
        WAS_CTRL_C_PRESSED.swap(false, Ordering::AcqRel)
    }
}

impl Drop for CaughtCtrlC {
    fn drop(&mut self) {
        IS_CTRL_C_CAUGHT.store(false, Ordering::Release);
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it was interrupted")]
pub struct Stopped;

/// Runs are plain blocking code. They come here to wait for the network or a timer, so that a
/// signal or a cancel ends the wait at once. A clone hears the same request.
#[derive(Clone)]
pub struct Stop {
    reactor: &'static Handle,
    token: CancellationToken,
}

impl Stop {
    /// The root of the tree. From the first call on, Ctrl-C and SIGTERM ask the process to stop
    /// instead of killing it.
    pub fn on_signals() -> Result<Self> {
        let (reactor, token) = ROOT
            .as_ref()
            .map_err(|cause| anyhow!("can't listen for signals: {cause}"))?;
        Ok(Self {
            reactor: reactor.handle(),
            token: token.clone(),
        })
    }

    /// A branch that stops when this one does, and that can also be stopped alone.
    pub fn branch(&self) -> Self {
        Self {
            reactor: self.reactor,
            token: self.token.child_token(),
        }
    }

    /// Stops this branch and all below it.
    pub fn ask(&self) {
        self.token.cancel();
    }

    pub fn is_asked(&self) -> bool {
        self.token.is_cancelled()
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_asked() {
            Err(Stopped)
        } else {
            Ok(())
        }
    }

    /// Resolves once the stop has been asked for.
    pub async fn asked(&self) {
        self.token.cancelled().await;
    }

    /// Runs a task in the background, until it ends or the stop is asked for.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.reactor
            .spawn(self.token.clone().run_until_cancelled_owned(task));
    }

    pub fn when_asked(&self, then: impl FnOnce() + Send + 'static) {
        let stop = self.clone();
        self.reactor.spawn(async move {
            stop.asked().await;
            then();
        });
    }

    /// Blocks until the work is done, or drops it when the stop is asked for.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> Result<T, Stopped> {
        self.see_through(async {
            tokio::select! {
                biased;
                done = work => Ok(done),
                () = self.asked() => Err(Stopped),
            }
        })
    }

    /// Blocks on work that listens for [`Self::asked`] itself, and has something to finish first.
    pub fn see_through<T>(&self, work: impl Future<Output = T>) -> T {
        self.reactor.block_on(work)
    }

    pub fn sleep(&self, span: Duration) -> Result<(), Stopped> {
        self.wait_for(async { tokio::time::sleep(span).await })
    }
}
