//! Lets a conversation go first when calls wait for room under a cap.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::caps::Scope;

/// The caps under which room is being kept, each once for every call that waits there.
#[derive(Clone, Default)]
pub(super) struct Precedence(Arc<Mutex<Vec<Scope>>>);

/// Keeps the next room under a cap until it is dropped.
pub struct KeptRoom {
    precedence: Precedence,
    scope: Scope,
}

impl Precedence {
    pub fn keep(&self, scope: Scope) -> KeptRoom {
        self.scopes().push(scope.clone());
        KeptRoom {
            precedence: self.clone(),
            scope,
        }
    }

    pub fn is_kept(&self, scope: &Scope) -> bool {
        self.scopes().contains(scope)
    }

    fn scopes(&self) -> MutexGuard<'_, Vec<Scope>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for KeptRoom {
    fn drop(&mut self) {
        let mut scopes = self.precedence.scopes();
        if let Some(place) = scopes.iter().position(|scope| *scope == self.scope) {
            scopes.swap_remove(place);
        }
    }
}
