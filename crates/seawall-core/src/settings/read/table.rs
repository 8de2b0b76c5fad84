//! Tables of settings. The `settings!` macro lists the fields, and the rest is here.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use smallvec::SmallVec;

use super::names::{nearest, quoted};
use super::scalars::integers_as_floats;
use super::{Detail, Entries, Field, Shape, TableShape, Value, same_name};

/// Settings with named fields.
pub trait Table: Default {
    /// The names of its fields.
    fn names() -> impl Iterator<Item = &'static str>;

    /// Reads the next value of `table` into the field `name`, which is one of the names.
    fn read_field<'de, A: MapAccess<'de>>(
        &mut self,
        name: &str,
        table: &mut A,
    ) -> Result<(), A::Error>;

    /// Writes its fields.
    fn entries(&self, detail: Detail) -> Entries;

    /// Describes it.
    fn describe() -> TableShape;
}

/// Writes what `settings` make of a field that was left to its default.
#[doc(hidden)]
pub fn in_force<S, T: Field>(settings: &S, value: impl Fn(&S) -> T) -> Value {
    value(settings).write(Detail::InForce)
}

impl<T: Table> Field for T {
    fn read<'de, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
        input.deserialize_any(Fields(PhantomData))
    }

    fn write(&self, detail: Detail) -> Value {
        Value::Table(self.entries(detail))
    }

    fn shape() -> Shape {
        Shape::Table(T::describe())
    }

    fn turned_on() -> Option<T> {
        Some(T::default())
    }
}

struct Fields<T>(PhantomData<T>);

impl<'de, T: Table> Visitor<'de> for Fields<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<T, A::Error> {
        let mut settings = T::default();
        let mut names = Names { known: T::names().collect(), seen: SmallVec::new() };
        while let Some(name) = table.next_key_seed(&mut names)? {
            settings.read_field(name, &mut table)?;
        }
        Ok(settings)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<T, A::Error> {
        Err(Error::custom("takes one table of settings, not a list"))
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<T, E> {
        Err(E::custom("is a table of settings that cannot be turned on or off, so leave it out"))
    }

    integers_as_floats!();

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        Err(E::custom(needs_a_table(&T::describe(), text.trim())))
    }
}

/// Suggests the fields that a lone value may have been meant for. A value that suits none is not
/// repeated, as it may be a secret.
fn needs_a_table(table: &TableShape, written: &str) -> String {
    const PROBLEM: &str = "takes a table of settings";
    let is_any = |words: [&str; 3]| words.iter().any(|word| same_name(written, word));
    if is_any(["off", "no", "false"]) || is_any(["on", "yes", "true"]) {
        return format!("{PROBLEM}. To turn a stage off or on, write false or true without quotes");
    }
    let count = written.parse().ok().map(|count| (Value::Count(count), count.to_string()));
    let texts = ["", "s", "/s"].map(|unit| format!("{written}{unit}"));
    let texts = texts.map(|text| (Value::Text(text.clone().into()), quoted(&text)));
    let guesses: Vec<_> = count.into_iter().chain(texts).collect();
    // A table's main fields come first, so the first that suits is the likeliest.
    let guess = |shape: &Shape| guesses.iter().find(|(value, _)| shape.suits(value));
    let Some((value, shown)) = table.fields.iter().find_map(|field| guess(&field.shape)) else {
        let names: Vec<_> = table.fields.iter().map(|field| field.name).collect();
        return format!("{PROBLEM}, with any of {}", listed(&names));
    };
    let fields = table.fields.iter().filter(|field| field.shape.suits(value)).take(3);
    let fixes: Vec<_> = fields.map(|field| format!("{{ {} = {shown} }}", field.name)).collect();
    format!("{PROBLEM}, so say what the value is for: {}", fixes.join(" or "))
}

fn listed(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

/// Reads each field's name, once at most.
struct Names {
    known: SmallVec<[&'static str; 24]>,
    seen: SmallVec<[&'static str; 24]>,
}

impl Names {
    fn find(&mut self, written: &str) -> Result<&'static str, String> {
        let Some(&name) = self.known.iter().find(|name| same_name(written, name)) else {
            let shown: String = written.chars().take(60).flat_map(char::escape_debug).collect();
            return Err(match nearest(written, &self.known) {
                Some(name) => format!("unknown field `{shown}`. Did you mean `{name}`?"),
                None => format!("unknown field `{shown}`, expected one of {}", listed(&self.known)),
            });
        };
        if self.seen.contains(&name) {
            return Err(format!("`{name}` is given twice, so remove one"));
        }
        self.seen.push(name);
        Ok(name)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Names {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<&'static str, D::Error> {
        input.deserialize_any(self)
    }
}

impl Visitor<'_> for &mut Names {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E: Error>(self, written: &str) -> Result<&'static str, E> {
        self.find(written).map_err(E::custom)
    }
}
