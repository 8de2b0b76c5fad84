//! Changing one field of a text, and leaving the rest as it is.
//!
//! The change is made on the tree first. Then ways to splice it into the text are tried, the
//! smallest first, until one reads back as that tree.

mod add;
mod attempt;
mod remove;

use std::rc::Rc;

use super::error::{Mistake, RulesError};
use super::place::Place;
use super::settle::settle;
use super::splice::newline;
use super::tree::{Entry, Node, Value};
use super::{Format, defaults, explain, limits, render, syntax};
use crate::Rules;
use attempt::Edit;

/// A value for [`set`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// `true` or `false`.
    Bool(bool),
    /// A word, or a quantity with its unit.
    Text(String),
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Scalar {
        Scalar::Bool(value)
    }
}

impl From<&str> for Scalar {
    fn from(text: &str) -> Scalar {
        Scalar::Text(text.into())
    }
}

impl From<String> for Scalar {
    fn from(text: String) -> Scalar {
        Scalar::Text(text)
    }
}

/// Sets the field at `path` in the rules `text`, or removes it if there is no `value`.
///
/// Comments, layout and line endings stay. Missing tables are made, and one that is left empty
/// stays, so that its stage stays on. The result is checked like any rules.
pub fn set(
    text: &str,
    format: Format,
    path: &[&str],
    value: Option<Scalar>,
) -> Result<String, RulesError> {
    let value = value.map(|value| match value {
        Scalar::Bool(it) => Value::Bool(it),
        Scalar::Text(it) => Value::Text(it.into()),
    });
    let edited =
        edit(text, format, path, value).map_err(|it| explain::mistake(it, text, format))?;
    Rules::parse(&edited, format)?;
    Ok(edited)
}

fn edit(
    text: &str,
    format: Format,
    path: &[&str],
    value: Option<Value<'_>>,
) -> Result<String, Mistake> {
    limits::check_depth(path.len(), &(0..0))?;
    let written = syntax::parse(text, format)?;
    let before = settle(written.clone())?;
    if value.is_some() {
        let mut inherited = before.clone();
        // A name that is not listed yet inherits too.
        if let [table, name, _, ..] = path
            && trail(&before, &[table, name]).len() < 2
        {
            change(&mut inherited, Place::Root, &[table, name], Some(Value::table(Vec::new())));
        }
        defaults::inherit(&mut inherited)?;
        check_tables(&inherited, Place::Root, path)?;
    }
    let mut wanted = before.clone();
    change(&mut wanted, Place::Root, path, value);
    let wanted = settle(wanted)?;
    if wanted == before {
        return Ok(text.into());
    }
    let edit = Edit { text, format, path, written: &written, wanted: &wanted };
    let whole =
        || Some(render::document(&wanted, format, newline(text))).filter(|it| edit.is_right(it));
    (edit.spliced().or_else(|| edit.without_aliases()).or_else(whole))
        .ok_or_else(|| Mistake::new("this change cannot be written, so edit the text"))
}

/// Fails if `path` leads through something that cannot hold a field.
fn check_tables(node: &Node<'_>, place: Place, path: &[&str]) -> Result<(), Mistake> {
    let (key, rest) = path.split_first().ok_or_else(|| Mistake::new("no field is named"))?;
    let Some(entry) = place.find(node, key).filter(|_| !rest.is_empty()) else { return Ok(()) };
    let checked = match entry.node.value {
        Value::Table(_) | Value::Bool(true) => check_tables(&entry.node, place.of(key), rest),
        Value::Bool(false) => Err(Mistake::new("is turned off, so turn it on first")),
        _ => Err(Mistake::new("is not a table, so edit the text")),
    };
    checked.map_err(|mistake| mistake.in_entry(entry))
}

fn change<'a>(node: &mut Node<'a>, place: Place, path: &[&str], value: Option<Value<'a>>) {
    let Some((key, rest)) = path.split_first() else {
        node.value = value.unwrap_or(Value::Null);
        return;
    };
    if !node.is_table() && value.is_some() {
        node.value = Value::table(Vec::new());
    }
    let Value::Table(entries) = &mut node.value else { return };
    let entries = Rc::make_mut(entries);
    match entries.iter().position(|entry| place.order(&entry.key, key).is_eq()) {
        Some(at) if rest.is_empty() && value.is_none() => drop(entries.remove(at)),
        Some(at) => change(&mut entries[at].node, place.of(key), rest, value),
        None if value.is_some() => {
            let mut node = Node::new(0..0, Value::Null);
            change(&mut node, place.of(key), rest, value);
            entries.push(Entry { key: key.to_string().into(), span: 0..0, node });
        }
        None => {}
    }
}

/// The entries along `path`, as far as there are any.
fn trail<'t, 'a>(root: &'t Node<'a>, path: &[&str]) -> Vec<&'t Entry<'a>> {
    let (mut node, mut place) = (root, Place::Root);
    let step = |key: &&str| {
        let entry = place.find(node, key)?;
        (node, place) = (&entry.node, place.of(key));
        Some(entry)
    };
    path.iter().map_while(step).collect()
}
