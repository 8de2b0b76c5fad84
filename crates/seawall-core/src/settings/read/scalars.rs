//! Single values that have no unit.

use std::fmt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::de::{Error, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Detail, Field, Shape, TextForm, Value, quantities, text};
use crate::{Secret, text_field};

/// Has a visitor take every number in its `visit_f64`.
macro_rules! integers_as_floats {
    () => {
        fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
            self.visit_f64(number as f64)
        }

        fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
            self.visit_f64(number as f64)
        }
    };
}
pub(super) use integers_as_floats;

/// Reads whatever single value there is, and says what it must be if that will not do.
fn scalar<'de, D: Deserializer<'de>, T>(
    input: D,
    expected: &'static str,
    convert: fn(Value) -> Option<T>,
) -> Result<T, D::Error> {
    input.deserialize_any(Scalar(expected, convert))
}

struct Scalar<T>(&'static str, fn(Value) -> Option<T>);

impl<T> Scalar<T> {
    fn convert<E: Error>(self, value: Value) -> Result<T, E> {
        self.1(value).ok_or_else(|| E::custom(format!("must be {}", self.0)))
    }
}

impl<T> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_bool<E: Error>(self, on: bool) -> Result<T, E> {
        self.convert(Value::Bool(on))
    }

    integers_as_floats!();

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        self.convert(Value::Number(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        self.convert(Value::Text(text.to_owned().into()))
    }
}

impl Field for bool {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        scalar(input, "true or false, without quotes", |value| match value {
            Value::Bool(on) => Some(on),
            _ => None,
        })
    }

    fn write(&self, _: Detail) -> Value {
        Value::Bool(*self)
    }

    fn shape() -> Shape {
        Shape::Bool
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
        scalar(input, "a whole number from 0 to 4294967295", |value| match value {
            Value::Number(number) => Some(number as u32).filter(|it| f64::from(*it) == number),
            Value::Text(text) => quantities::count(&text),
            _ => None,
        })
    }

    fn write(&self, _: Detail) -> Value {
        Value::Count(*self)
    }

    fn shape() -> Shape {
        Shape::Count
    }
}

impl Field for f64 {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        scalar(input, "a number, such as 1.5", |value| match value {
            Value::Number(number) => Some(number),
            Value::Text(text) => text.trim().parse().ok(),
            _ => None,
        })
    }

    fn write(&self, _: Detail) -> Value {
        // JSON has no number for infinity.
        if self.is_finite() { Value::Number(*self) } else { Value::Text(self.to_string().into()) }
    }

    fn shape() -> Shape {
        Shape::Number
    }
}

const ANY_TEXT: TextForm = TextForm::new("text in quotes");

/// Unlike other text it is not trimmed, as it may be a page.
impl Field for String {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        scalar(input, ANY_TEXT.expected, |value| match value {
            Value::Text(text) => Some(text.into()),
            _ => None,
        })
    }

    fn write(&self, _: Detail) -> Value {
        Value::Text(self.clone().into())
    }

    fn shape() -> Shape {
        Shape::Text(ANY_TEXT, |_| true)
    }
}

text_field!(Secret, TextForm { is_secret: true, ..ANY_TEXT }, |text| Some(text.into()), |secret| {
    secret.expose().into()
});

text_field!(
    PathBuf,
    TextForm::new("a file's path"),
    |text| (!text.is_empty()).then(|| text.into()),
    |path| path.display().to_string()
);

const MOMENT: TextForm =
    TextForm::new(r#"a moment with its offset, such as "2030-11-11T02:00:00+08:00""#).like(
        &["2030-11-11T02:00:00Z"],
        r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9:.]+([Zz]|[+-][0-9:]+)(\[.+\])?$",
    );

fn moment(text: &str) -> Option<SystemTime> {
    text.parse::<jiff::Timestamp>().ok()?.try_into().ok()
}

/// TOML has a type of its own for a moment, which reaches serde as a table of one text.
impl Field for SystemTime {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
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
        text(written.into_deserializer(), MOMENT, moment)
    }

    fn write(&self, detail: Detail) -> Value {
        use jiff::Timestamp;
        let furthest = if *self < SystemTime::UNIX_EPOCH { Timestamp::MIN } else { Timestamp::MAX };
        MOMENT.write(Timestamp::try_from(*self).unwrap_or(furthest).to_string(), detail)
    }

    fn shape() -> Shape {
        Shape::Text(MOMENT, |text| moment(text).is_some())
    }
}
