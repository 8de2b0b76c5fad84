//! How each type of setting is written in a rules file.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Percent, Rate, Size, Tuned};
use crate::text_field;

#[doc(hidden)]
pub use serde;

/// A value in a rules file.
pub trait Field: Sized {
    /// Reads it.
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error>;

    /// What `true` stands for where the value is optional.
    fn turned_on() -> Option<Self> {
        None
    }

    /// What `false` stands for there.
    fn turned_off() -> Option<Self> {
        None
    }
}

macro_rules! plain_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Self::deserialize(input)
            }
        }
    )*};
}

plain_fields!(f64, String);

impl Field for bool {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        bool::deserialize(input)
    }

    fn turned_on() -> Option<bool> {
        Some(true)
    }

    fn turned_off() -> Option<bool> {
        Some(false)
    }
}

impl Field for u32 {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "must be a whole number from 0 to 4294967295, without quotes"
        )]
        enum Count {
            Whole(u32),
        }

        Count::deserialize(input).map(|Count::Whole(count)| count)
    }
}

/// Reads text through `parse`. An error says what was `expected`.
pub fn text<'de, D: Deserializer<'de>, T>(
    input: D,
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    struct Text<T>(&'static str, fn(&str) -> Option<T>);

    impl<T> Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
            self.1(text.trim()).ok_or_else(|| E::custom(format!("{text:?} is not {}", self.0)))
        }
    }

    input.deserialize_any(Text(expected, parse))
}

fn duration(text: &str) -> Option<Duration> {
    // To the parser "M" is a month, and to people a minute. It would be a guess either way.
    let mut units = text.split(|c: char| !c.is_alphabetic());
    if units.any(|unit| unit == "M") {
        return None;
    }
    humantime::parse_duration(&text.to_lowercase()).ok()
}

fn rate(text: &str) -> Option<Rate> {
    let (count, period) = text.split_once('/')?;
    let period = period.trim();
    let counted = period.starts_with(|c: char| c.is_ascii_digit());
    let period = if counted { duration(period) } else { duration(&format!("1{period}")) }?;
    Some(Rate::new(count.trim().replace('_', "").parse().ok()?, period))
}

text_field!(Duration, r#"a time with its unit, such as "250ms", "5s" or "2min""#, duration);
text_field!(Rate, r#"a rate in whole calls, such as "100/s", "5/min" or "20/10s""#, rate);
text_field!(Percent, r#"a percentage, such as "50%""#, |text| {
    text.strip_suffix('%')?.trim_end().parse().ok().map(Percent)
});
text_field!(Size, r#"a size with its unit, such as "64KiB""#, |text| {
    let size = text.parse::<bytesize::ByteSize>().ok()?;
    text.ends_with(char::is_alphabetic).then_some(Size(size.as_u64()))
});

/// Gives a [`Field`] the `Deserialize` that containers ask for.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item<T>(pub T);

impl<'de, T: Field> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::read(input).map(Item)
    }
}

impl<K: Ord + Field, T: Field> Field for BTreeMap<K, T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = BTreeMap::<Item<K>, Item<T>>::deserialize(input)?;
        Ok(items.into_iter().map(|(Item(key), Item(value))| (key, value)).collect())
    }
}

/// A value, a list of them, or a boolean in their place.
enum Written<T> {
    Switch(bool),
    One(T),
    Many(Vec<T>),
}

struct WrittenVisitor<T> {
    lists: bool,
    value: PhantomData<T>,
}

impl<T: Field> Written<T> {
    fn read<'de, D: Deserializer<'de>>(input: D, lists: bool) -> Result<Self, D::Error> {
        input.deserialize_any(WrittenVisitor { lists, value: PhantomData })
    }
}

macro_rules! visit_scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<Written<T>, E> {
            T::read(value.into_deserializer()).map(Written::One)
        }
    )*};
}

impl<'de, T: Field> Visitor<'de> for WrittenVisitor<T> {
    type Value = Written<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a setting, or false")
    }

    fn visit_bool<E: Error>(self, on: bool) -> Result<Written<T>, E> {
        Ok(Written::Switch(on))
    }

    visit_scalars!(visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Written<T>, A::Error> {
        T::read(MapAccessDeserializer::new(map)).map(Written::One)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Written<T>, A::Error> {
        if !self.lists {
            return Err(Error::custom("takes one value, not a list"));
        }
        let items = Vec::<Item<T>>::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(Written::Many(items.into_iter().map(|Item(value)| value).collect()))
    }
}

/// One value stands for a list of one, and `false` for an empty list.
impl<T: Field> Field for Vec<T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Written::read(input, true)? {
            Written::Switch(true) => Err(Error::custom("has no default, so give a value or false")),
            Written::Switch(false) => Ok(Vec::new()),
            Written::One(value) => Ok(vec![value]),
            Written::Many(values) => Ok(values),
        }
    }
}

impl<T: Field> Field for Tuned<T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(match Written::read(input, false)? {
            Written::Switch(true) => Tuned::Default,
            Written::One(value) => Tuned::Set(value),
            _ => Tuned::Off,
        })
    }
}

impl<T: Field> Field for Option<T> {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Tuned::read(input)? {
            Tuned::Default => T::turned_on()
                .map(Some)
                .ok_or_else(|| Error::custom("cannot be just true, so give a value or false")),
            Tuned::Off => Ok(T::turned_off()),
            Tuned::Set(value) => Ok(Some(value)),
        }
    }
}

/// TOML has a type of its own for a moment, which reaches serde as a table of one text.
impl Field for SystemTime {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = r#"a moment with its offset, such as "2030-11-11T02:00:00+08:00""#;
        #[derive(Deserialize)]
        #[serde(untagged, expecting = r#"must be a moment, such as "2030-11-11T02:00:00Z""#)]
        enum Moment {
            Text(String),
            Native {
                #[serde(rename = "$__toml_private_datetime")]
                text: String,
            },
        }
        let (Moment::Text(written) | Moment::Native { text: written }) =
            Moment::deserialize(input)?;
        let parse = |text: &str| text.parse::<jiff::Timestamp>().ok()?.try_into().ok();
        text(written.into_deserializer(), EXPECTED, parse)
    }
}

text_field!(PathBuf, "a file's path", |text| (!text.is_empty()).then(|| text.into()));
