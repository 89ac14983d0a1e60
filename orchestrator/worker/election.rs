//! Becoming the worker.

use anyhow::{Result, bail, ensure};

use crate::home::Home;
use crate::store::{self, Lock};

/// The right to run a home, until it is given up.
///
/// The lock is on the home's own folder. Anything inside can be deleted under a running worker,
/// by `git clean` for one, and a second worker would then find nothing locked.
pub struct Tenure {
    lock: Lock,
    home: Home,
}

impl Tenure {
    /// Gives `None` if the home has a worker.
    pub fn take(home: &Home) -> Result<Option<Self>> {
        store::never_make(home.root());
        let Some(lock) = Lock::attempt_folder(home.root())? else {
            return Ok(None);
        };
        upgrade_home(home)?;
        Ok(Some(Self {
            lock,
            home: home.clone(),
        }))
    }

    /// Fails once the home's path leads to no folder, or to another than the one that is locked.
    pub fn check_home(&self) -> Result<()> {
        let root = self.home.root();
        ensure!(
            self.lock.is_on(root),
            "the home {root} has been moved or replaced. Start again where it is now"
        );
        Ok(())
    }

    pub fn give_up(&self) {
        self.lock.release();
    }
}

/// Removes the files by which the processes of 0.1.0 kept out of each other's way. Its `serve`
/// outlives `cargo install` and knows nothing of the worker's lock, so it has to have gone first.
pub fn upgrade_home(home: &Home) -> Result<()> {
    let mut obsolete = store::list(&home.locks())?;
    obsolete.retain(|path| {
        let name = path.file_name().unwrap_or_default();
        ["inbox.", "visit.", "serve.sign", "bell"]
            .iter()
            .any(|start| name.starts_with(start))
    });
    if obsolete.iter().any(|path| Lock::is_held(path)) {
        bail!(
            "orchestrator 0.1.0 is still working in {}. Stop its `serve`, or let its `tick` end, \
             and then run this again",
            home.root()
        );
    }
    let old_holds = home.state().join("holds");
    obsolete.extend(store::list(&old_holds)?);
    for path in obsolete {
        store::remove(&path)?;
    }
    store::remove_empty_folder(&old_holds);
    Ok(())
}
