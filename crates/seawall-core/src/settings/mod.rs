//! What every pattern's settings are made of.

mod error;
mod macros;
#[cfg(feature = "serde")]
pub mod read;
mod units;

pub use error::SettingError;
pub use units::{Percent, Rate, Secret, Size};

/// A setting whose default behaves more gently than the same value would if the user set it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tuned<T> {
    /// Left to Seawall.
    #[default]
    Default,
    /// No limit. In a rules file, `false`.
    Off,
    /// The user's value.
    Set(T),
}

impl<T> Tuned<T> {
    /// The value in force, given the `default`.
    pub fn or(self, default: T) -> Option<T> {
        match self {
            Tuned::Default => Some(default),
            Tuned::Off => None,
            Tuned::Set(value) => Some(value),
        }
    }

    /// The user's value, if they set one.
    pub fn set(self) -> Option<T> {
        match self {
            Tuned::Set(value) => Some(value),
            _ => None,
        }
    }
}

/// Lets a builder take `5` for an `Option<u32>` or a `Tuned<u32>`.
pub trait IntoSetting<T> {
    /// The value as the field holds it.
    fn into_setting(self) -> T;
}

impl<T> IntoSetting<T> for T {
    fn into_setting(self) -> T {
        self
    }
}

impl<T> IntoSetting<Option<T>> for T {
    fn into_setting(self) -> Option<T> {
        Some(self)
    }
}

impl<T> IntoSetting<Tuned<T>> for T {
    fn into_setting(self) -> Tuned<T> {
        Tuned::Set(self)
    }
}

impl<T> IntoSetting<Vec<T>> for T {
    fn into_setting(self) -> Vec<T> {
        vec![self]
    }
}
