//! Errors that say where and why.

use std::fmt;
use std::path::{Path, PathBuf};

use seawall_core::SettingError;

use super::tree::{Entry, Span};

/// Rules that cannot be read, or cannot work. It never quotes a secret or a client's key.
#[derive(Clone)]
pub struct RulesError {
    file: Option<PathBuf>,
    line_and_column: Option<(usize, usize)>,
    field: Option<String>,
    problem: String,
}

impl RulesError {
    pub(super) fn new(field: Option<String>, problem: impl fmt::Display) -> RulesError {
        RulesError { file: None, line_and_column: None, field, problem: problem.to_string() }
    }

    /// The same error, at the start of `span` in `text`.
    pub(super) fn at(self, text: &str, span: Option<Span>) -> RulesError {
        let line_and_column = span.map(|span| {
            let before =
                text[..text.floor_char_boundary(span.start)].trim_start_matches('\u{feff}');
            let line = before.rsplit('\n').next().unwrap_or_default();
            (before.matches('\n').count() + 1, line.chars().count() + 1)
        });
        RulesError { line_and_column, ..self }
    }

    pub(super) fn in_file(self, path: &Path) -> RulesError {
        RulesError { file: Some(path.into()), ..self }
    }

    /// The line of the mistake, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line_and_column.map(|(line, _)| line)
    }

    /// Its column, in characters counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.line_and_column.map(|(_, column)| column)
    }

    /// The field's path, such as `client.stock.retry.attempts`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }
}

impl From<SettingError> for RulesError {
    fn from(error: SettingError) -> RulesError {
        RulesError::new(Some(error.field().into()), error.problem())
    }
}

impl fmt::Display for RulesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", file.display())?;
        }
        if let Some((line, column)) = self.line_and_column {
            write!(f, "line {line}, column {column}: ")?;
        }
        if let Some(field) = &self.field {
            write!(f, "{field}: ")?;
        }
        f.write_str(&self.problem)
    }
}

/// The same as `Display`, because this is what a `main` that returns it prints.
impl fmt::Debug for RulesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for RulesError {}

/// An error on its way up the tree. It may still hold secrets.
#[derive(Debug)]
pub(super) struct Mistake {
    pub(super) span: Option<Span>,
    /// The innermost step comes first.
    pub(super) path: Vec<Step>,
    pub(super) problem: String,
}

#[derive(Debug)]
pub(super) enum Step {
    Key(String, Span),
    Index(usize),
}

impl Mistake {
    pub(super) fn new(problem: impl fmt::Display) -> Mistake {
        Mistake { span: None, path: Vec::new(), problem: problem.to_string() }
    }

    pub(super) fn at(span: &Span, problem: impl fmt::Display) -> Mistake {
        Mistake::new(problem).or_at(span)
    }

    pub(super) fn or_at(mut self, span: &Span) -> Mistake {
        self.span.get_or_insert_with(|| span.clone());
        self
    }

    pub(super) fn in_entry(mut self, entry: &Entry<'_>) -> Mistake {
        self.path.push(Step::Key(entry.key.to_string(), entry.span.clone()));
        self.or_at(&entry.span)
    }

    pub(super) fn in_item(mut self, index: usize) -> Mistake {
        self.path.push(Step::Index(index));
        self
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)
    }
}

impl std::error::Error for Mistake {}

impl serde::de::Error for Mistake {
    fn custom<T: fmt::Display>(problem: T) -> Mistake {
        Mistake::new(problem)
    }
}
