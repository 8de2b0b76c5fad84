//! What a check finds.

use std::fmt::Display;

use seawall_core::{Problem, RejectionKind};

/// Why a request is refused. Its texts are shown to the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub(crate) kind: RejectionKind,
    pub(crate) problems: Vec<Problem>,
}

impl Invalid {
    /// A value is wrong: 422.
    pub fn field(field: impl Display, detail: impl Display) -> Invalid {
        Invalid { kind: RejectionKind::Invalid, problems: vec![Problem::at(field, detail)] }
    }

    /// The request cannot be read: 400.
    pub fn malformed(detail: impl Display) -> Invalid {
        Invalid { kind: RejectionKind::Malformed, problems: vec![Problem::new(detail)] }
    }

    /// The request holds too much: 413.
    pub fn too_large(detail: impl Display) -> Invalid {
        Invalid { kind: RejectionKind::TooLarge, problems: vec![Problem::new(detail)] }
    }

    /// The request is in a format that is not taken: 415.
    pub fn unsupported_type(detail: impl Display) -> Invalid {
        Invalid { kind: RejectionKind::UnsupportedType, problems: vec![Problem::new(detail)] }
    }

    /// Fails for `field` unless the condition `holds`.
    #[inline]
    pub fn unless(holds: bool, field: impl Display, detail: impl Display) -> Result<(), Invalid> {
        if holds { Ok(()) } else { Err(Invalid::field(field, detail)) }
    }

    /// Fails with the problems of all `results`, up to [`Problem::MOST`]. The first failure
    /// decides the status.
    #[inline]
    pub fn all(results: impl IntoIterator<Item = Result<(), Invalid>>) -> Result<(), Invalid> {
        let mut failures = results.into_iter().filter_map(Result::err);
        let Some(mut first) = failures.next() else { return Ok(()) };
        let room = Problem::MOST.saturating_sub(first.problems.len());
        first.problems.extend(failures.flat_map(|it| it.problems).take(room));
        Err(first)
    }
}
