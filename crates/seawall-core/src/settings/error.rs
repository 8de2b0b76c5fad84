//! Saying which setting is wrong, and why.

use std::fmt;
use std::time::Duration;

/// A setting that cannot work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingError {
    field: String,
    problem: String,
}

impl SettingError {
    /// Says what the `problem` with `field` is.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> SettingError {
        SettingError { field: field.into(), problem: problem.into() }
    }

    /// Fails with `problem` unless the condition `holds`.
    pub fn require(holds: bool, field: &str, problem: &str) -> Result<(), SettingError> {
        if holds { Ok(()) } else { Err(SettingError::new(field, problem)) }
    }

    /// Fails if `duration` is zero.
    pub fn positive(
        duration: impl Into<Option<Duration>>,
        field: &str,
    ) -> Result<(), SettingError> {
        Self::require(duration.into() != Some(Duration::ZERO), field, "must be longer than zero")
    }

    /// Fails if `count` is zero.
    pub fn nonzero(count: impl Into<Option<u32>>, field: &str) -> Result<(), SettingError> {
        Self::require(count.into() != Some(0), field, "must be at least 1")
    }

    /// The same error, for a field inside `parent`.
    pub fn within(self, parent: impl fmt::Display) -> SettingError {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        SettingError { field: format!("{parent}{dot}{}", self.field), ..self }
    }

    /// The field's path, such as `client.stock.retry.attempts`.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// What is wrong with it, such as `must be at least 1`.
    pub fn problem(&self) -> &str {
        &self.problem
    }
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

impl std::error::Error for SettingError {}
