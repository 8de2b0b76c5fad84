//! Declaring settings once, for builders and rules files alike.

/// Keeps its items only if rules can be read, so a pattern's crate needs no feature of its own.
#[doc(hidden)]
#[cfg(feature = "serde")]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => { $($item)* };
}

#[doc(hidden)]
#[cfg(not(feature = "serde"))]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => {};
}

/// The text of an attribute, if that is a line of a doc comment.
#[doc(hidden)]
#[macro_export]
macro_rules! doc_line {
    (doc = $line:expr) => {
        concat!($line, "\n")
    };
    ($($other:tt)*) => {
        ""
    };
}

/// Declares a settings struct with its defaults and a builder method for each field. Reading it
/// from rules, writing it back and its part of the schema all follow from that.
///
/// Where a default only stands for a value that is worked out later, `=> |settings| value` after
/// it says which value to show as the one in force.
#[macro_export]
macro_rules! settings {
    (
        $(#[$($meta:tt)*])*
        pub struct $name:ident {
            $($(#[$($doc:tt)*])* $field:ident: $type:ty = $default:expr $(=> $in_force:expr)?,)*
        }
    ) => {
        $(#[$($meta)*])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$($doc)*])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                $name { $($field: $default,)* }
            }
        }

        impl $name {
            $(
                $(#[$($doc)*])*
                #[must_use]
                pub fn $field(mut self, value: impl $crate::settings::IntoSetting<$type>) -> Self {
                    self.$field = value.into_setting();
                    self
                }
            )*
        }

        $crate::if_serde! {
            const _: () = {
                use $crate::settings::read::{self, Detail, Field, FieldShape, serde};

                impl read::Table for $name {
                    fn names() -> impl Iterator<Item = &'static str> {
                        [$(stringify!($field)),*].into_iter()
                    }

                    fn read_field<'de, A: serde::de::MapAccess<'de>>(
                        &mut self,
                        name: &str,
                        table: &mut A,
                    ) -> Result<(), A::Error> {
                        $(if name == stringify!($field) {
                            self.$field = table.next_value::<read::Item<_>>()?.0;
                        })*
                        Ok(())
                    }

                    fn entries(&self, detail: Detail) -> read::Entries {
                        let (usual, mut entries) = (Self::default(), Vec::new());
                        $(
                            let value = match (self.$field == usual.$field, detail) {
                                (true, Detail::Changes) => None,
                                $((true, Detail::InForce) => Some(read::in_force(self, $in_force)),)?
                                _ => Some(Field::write(&self.$field, detail)),
                            };
                            entries.extend(value.map(|value| (stringify!($field).into(), value)));
                        )*
                        entries
                    }

                    fn describe() -> read::TableShape {
                        let usual = Self::default();
                        read::TableShape {
                            name: stringify!($name),
                            doc: concat!($($crate::doc_line!($($meta)*)),*),
                            fields: vec![$(FieldShape::new(
                                stringify!($field),
                                concat!($($crate::doc_line!($($doc)*)),*),
                                &usual.$field,
                            )),*],
                        }
                    }
                }
            };
        }
    };
}

/// Makes a type a setting that is written as text of a `TextForm`. `parse` gives `None` unless the
/// text is of that form, and `write` is its inverse.
#[macro_export]
macro_rules! text_field {
    ($type:ty, $form:expr, $parse:expr, $write:expr $(,)?) => {
        $crate::if_serde! {
            const _: () = {
                use $crate::settings::read::{self, TextForm, serde};

                const FORM: TextForm = $form;
                const PARSE: fn(&str) -> Option<$type> = $parse;
                const WRITE: fn(&$type) -> String = $write;

                impl read::Field for $type {
                    fn read<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                        read::text(input, FORM, PARSE)
                    }

                    fn write(&self, detail: read::Detail) -> read::Value {
                        FORM.write(WRITE(self), detail)
                    }

                    fn shape() -> read::Shape {
                        read::Shape::Text(FORM, |text| PARSE(text).is_some())
                    }
                }
            };
        }
    };
}

/// Makes an enum a setting that is one of a list of words, in any letter case, with `-` or `_`.
#[macro_export]
macro_rules! word_field {
    ($type:ident { $($word:literal => $variant:ident),* $(,)? }) => {
        $crate::if_serde! {
            const _: () = {
                use $crate::settings::read::{self, serde};

                const WORDS: &[&str] = &[$($word),*];

                impl read::Field for $type {
                    fn read<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                        read::word(input, WORDS).map(|index| [$($type::$variant),*][index])
                    }

                    fn write(&self, _: read::Detail) -> read::Value {
                        #[allow(unreachable_patterns, reason = "most enums have a word for each variant")]
                        read::Value::Text(match self {
                            $($type::$variant => $word.into(),)*
                            other => format!("{other:?}").to_lowercase().into(),
                        })
                    }

                    fn shape() -> read::Shape {
                        read::Shape::Words(WORDS)
                    }
                }
            };
        }
    };
}
