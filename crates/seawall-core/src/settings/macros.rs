//! Declaring settings once, for builders and rules files alike.

/// Keeps its items only if rules can be read, so a pattern's crate needs no feature of its own.
#[cfg(feature = "serde")]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => { $($item)* };
}

/// Keeps its items only if rules can be read, so a pattern's crate needs no feature of its own.
#[cfg(not(feature = "serde"))]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => {};
}

/// Declares a settings struct with its defaults, a builder method for each field, and the way to
/// read it from rules.
#[macro_export]
macro_rules! settings {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* $field:ident: $type:ty = $default:expr,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                $name { $($field: $default,)* }
            }
        }

        impl $name {
            $(
                $(#[$doc])*
                #[must_use]
                pub fn $field(mut self, value: impl $crate::settings::IntoSetting<$type>) -> Self {
                    self.$field = value.into_setting();
                    self
                }
            )*
        }

        $crate::if_serde! {
            impl $crate::settings::read::Field for $name {
                fn read<'de, D>(input: D) -> Result<Self, D::Error>
                where
                    D: $crate::settings::read::serde::Deserializer<'de>,
                {
                    use $crate::settings::read::{Item, serde};

                    #[derive(serde::Deserialize)]
                    #[serde(crate = "serde", deny_unknown_fields, expecting = "a table of settings")]
                    struct Written {
                        $($field: Option<Item<$type>>,)*
                    }

                    let written: Written = serde::Deserialize::deserialize(input)?;
                    Ok($name { $($field: written.$field.map_or_else(|| $default, |it| it.0),)* })
                }

                fn turned_on() -> Option<Self> {
                    Some(Self::default())
                }
            }
        }
    };
}

/// Makes a type readable from text in rules: `parse` gives `None` unless it is as `expected`.
#[macro_export]
macro_rules! text_field {
    ($type:ty, $expected:expr, $parse:expr) => {
        $crate::if_serde! {
            impl $crate::settings::read::Field for $type {
                fn read<'de, D>(input: D) -> Result<Self, D::Error>
                where
                    D: $crate::settings::read::serde::Deserializer<'de>,
                {
                    $crate::settings::read::text(input, $expected, $parse)
                }
            }
        }
    };
}

/// Makes an enum readable from one of a list of words, in any letter case, with `-` or `_`.
#[macro_export]
macro_rules! word_field {
    ($type:ident { $($word:literal => $variant:ident),* $(,)? }) => {
        $crate::text_field!($type, concat!("one of", $(" \"", $word, "\""),*), |text| {
            match text.to_lowercase().replace('-', "_").as_str() {
                $($word => Some($type::$variant),)*
                _ => None,
            }
        });
    };
}
