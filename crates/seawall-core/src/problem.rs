//! One thing that is wrong with a request.

use std::fmt;

/// One thing that is wrong with a request, in words for its sender. Texts may quote the request,
/// so each is cut at 256 bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    field: Option<Box<str>>,
    detail: Box<str>,
}

fn clipped(text: impl fmt::Display) -> Box<str> {
    let text = text.to_string();
    text[..text.floor_char_boundary(256)].into()
}

impl Problem {
    /// How many problems a rejection holds.
    pub const MOST: usize = 32;

    /// A problem with the request as a whole.
    pub fn new(detail: impl fmt::Display) -> Problem {
        Problem { field: None, detail: clipped(detail) }
    }

    /// A problem with one field, parameter or header.
    pub fn at(field: impl fmt::Display, detail: impl fmt::Display) -> Problem {
        Problem { field: Some(clipped(field)), detail: clipped(detail) }
    }

    /// Where the problem is.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// What the problem is.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Some(field) => write!(f, "{field}: {}", self.detail),
            None => f.write_str(&self.detail),
        }
    }
}
