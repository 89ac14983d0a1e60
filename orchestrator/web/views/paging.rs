//! One page of a long list.

use serde::Deserialize;

/// The page that an address asks for.
#[derive(Default, Deserialize)]
pub struct Paged {
    #[serde(default)]
    page: String,
}

pub struct Page {
    /// From 1.
    pub number: usize,
    pub has_next: bool,
}

impl Paged {
    /// Anything but a number means the first.
    pub fn number(&self) -> usize {
        self.page.parse().unwrap_or(1).max(1)
    }

    /// Takes this page's items out of the whole list.
    pub fn take<T>(&self, all: impl Iterator<Item = T>, size: usize) -> (Vec<T>, Page) {
        let number = self.number();
        let mut rest = all.skip((number - 1).saturating_mul(size));
        let items = rest.by_ref().take(size).collect();
        let has_next = rest.next().is_some();
        (items, Page { number, has_next })
    }

    /// How much of the list [`Self::take`] looks at.
    pub fn items_needed(&self, size: usize) -> usize {
        self.number().saturating_mul(size).saturating_add(1)
    }
}
