//! All readings of a request's path, worked out once however many layers ask.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use crate::spelling::{further_readings, is_plain, may_climb, tidy};

/// No URI is longer. It bounds what a thread keeps.
const LONGEST_KEPT: usize = 64 << 10;

thread_local! {
    /// A request's layers run one after another, so they ask about the same path.
    static LAST: Cell<Option<Rc<Odd>>> = const { Cell::new(None) };
}

/// What a server behind us may take a path for. It may [tidy](crate::normal_path) it. Before that,
/// it may take `\` or an escaped slash for `/`, drop `;parameters`, and resolve dots as URL parsers do.
#[derive(Debug)]
pub struct Readings<'a> {
    written: &'a str,
    odd: Option<Rc<Odd>>,
}

/// A path that is not plain, and what has been asked about it.
#[derive(Debug, Default)]
struct Odd {
    written: Box<str>,
    tidied: OnceCell<String>,
    /// The readings but for those two.
    rest: OnceCell<Vec<String>>,
    may_climb: OnceCell<bool>,
}

impl Odd {
    #[cold]
    fn of(path: &str) -> Rc<Odd> {
        let last = LAST.try_with(Cell::take).ok().flatten();
        let new = || Rc::new(Odd { written: path.into(), ..Odd::default() });
        let odd = last.filter(|last| *last.written == *path).unwrap_or_else(new);
        if path.len() <= LONGEST_KEPT {
            // A thread that is ending keeps nothing.
            let _ = LAST.try_with(|last| last.set(Some(odd.clone())));
        }
        odd
    }

    fn tidied(&self) -> &str {
        self.tidied.get_or_init(|| tidy(&self.written))
    }

    fn others(&self) -> impl Iterator<Item = &str> {
        let (written, tidied) = (&*self.written, self.tidied());
        let rest = self.rest.get_or_init(|| {
            let mut rest = further_readings(written);
            rest.retain(|it| it != written && it != tidied);
            rest
        });
        (tidied != written).then_some(tidied).into_iter().chain(rest.iter().map(String::as_str))
    }
}

impl<'a> Readings<'a> {
    /// The readings of `path`.
    #[inline]
    pub fn of(path: &'a str) -> Readings<'a> {
        Readings { written: path, odd: (!is_plain(path)).then(|| Odd::of(path)) }
    }

    /// Whether the path has nothing in it that servers differ on.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.odd.is_none()
    }

    /// The path as [`normal_path`](crate::normal_path) gives it.
    #[inline]
    pub fn tidied(&self) -> &str {
        self.odd.as_ref().map_or(self.written, |odd| odd.tidied())
    }

    /// Each reading once, beginning with the path as it is written.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.written).chain(self.others())
    }

    #[inline]
    pub(crate) fn others(&self) -> impl Iterator<Item = &str> {
        self.odd.iter().flat_map(|odd| odd.others())
    }

    pub(crate) fn may_climb(&self) -> bool {
        self.odd.as_ref().is_some_and(|odd| *odd.may_climb.get_or_init(|| may_climb(self.written)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_keeps_only_its_last_odd_path_and_none_that_is_too_long() {
        let holders = |readings: &Readings<'_>| Rc::strong_count(readings.odd.as_ref().unwrap());
        let first = Readings::of("/a%20b");
        assert!(Readings::of("/plain").is_plain());
        assert_eq!(holders(&Readings::of(&String::from("/a%20b"))), 3);
        let second = Readings::of("/a%20c");
        assert_eq!([first.tidied(), second.tidied()], ["/a b", "/a c"]);
        assert_eq!([holders(&first), holders(&second)], [1, 2]);
        assert_eq!(holders(&Readings::of(&"/".repeat(LONGEST_KEPT + 1))), 1);
    }
}
