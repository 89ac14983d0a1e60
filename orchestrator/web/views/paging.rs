//! One page of a long list.

pub struct Page {
    /// From 1.
    pub number: usize,
    pub has_next: bool,
}

impl Page {
    /// Takes the items of the page with the typed number. Anything but a number means the first.
    pub fn of<T>(all: impl Iterator<Item = T>, typed: &str, size: usize) -> (Vec<T>, Self) {
        let number = number_in(typed);
        let mut rest = all.skip((number - 1).saturating_mul(size));
        let items = rest.by_ref().take(size).collect();
        let has_next = rest.next().is_some();
        (items, Self { number, has_next })
    }

    /// How much of the list [`Self::of`] looks at.
    pub fn items_needed(typed: &str, size: usize) -> usize {
        number_in(typed).saturating_mul(size).saturating_add(1)
    }
}

fn number_in(typed: &str) -> usize {
    typed.parse().unwrap_or(1).max(1)
}
