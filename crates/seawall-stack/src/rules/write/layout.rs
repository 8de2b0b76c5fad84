//! TOML and YAML as people lay them out: a table for each resource, and a line for each stage.

use std::fmt::Write;

use seawall_core::settings::read::{Entries, Value};

use crate::Format;
use crate::document::render::{key, list, quoted, separator, table};

/// Gives the comment that opens the table at some path.
pub(super) type Note<'a> = &'a dyn Fn(&[&str]) -> Option<String>;

const WIDTH: usize = 100;

/// Whether the table at `path` is a resource or holds some, and so is never on one line.
fn is_section(path: &[&str]) -> bool {
    matches!(path, [_] | [_, _] | ["server", _, "route"] | ["server", _, "route", _])
}

pub(super) fn toml(tables: &Entries, note: Note<'_>) -> String {
    let mut toml = Toml { text: String::new(), note };
    toml.table(&[], tables, false);
    toml.text
}

struct Toml<'a> {
    text: String,
    note: Note<'a>,
}

/// A table that needs a header: its path, its entries, and whether it is an item of a list.
type Section<'a> = (Vec<&'a str>, &'a Entries, bool);

impl Toml<'_> {
    fn table(&mut self, path: &[&str], entries: &Entries, is_item: bool) {
        let (mut lines, mut sections) = (String::new(), Vec::new());
        for (name, value) in entries {
            entry(&[path, &[name]].concat(), path.len(), value, &mut lines, &mut sections);
        }
        let note = (self.note)(path).map(|note| format!("# {note}\n"));
        let needs_header = is_item || sections.is_empty() || !lines.is_empty() || note.is_some();
        if needs_header && !path.is_empty() {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            let (open, close) = if is_item { ("[[", "]]") } else { ("[", "]") };
            let _ = writeln!(self.text, "{gap}{open}{}{close}", dotted(path));
        }
        self.text.extend([note.unwrap_or_default(), lines]);
        for (path, entries, is_item) in sections {
            self.table(&path, entries, is_item);
        }
    }
}

/// Writes the value at `path`, whose first `depth` names are in the header, or leaves it for later.
fn entry<'a>(
    path: &[&'a str],
    depth: usize,
    value: &'a Value,
    lines: &mut String,
    sections: &mut Vec<Section<'a>>,
) {
    if let Value::Table(entries) = value
        && is_section(path)
        && !(entries.is_empty() && matches!(path, [_, _, "route"]))
    {
        return sections.push((path.into(), entries, false));
    }
    let name = dotted(&path[depth..]);
    match (fitted(value, Format::Toml, name.len()), value) {
        (None, Value::Table(entries)) => {
            for (name, value) in entries {
                entry(&[path, &[name]].concat(), depth, value, lines, sections);
            }
        }
        (None, Value::List(items)) if matches!(items[0], Value::Table(_)) => {
            sections.extend(items.iter().filter_map(|item| match item {
                Value::Table(entries) => Some((path.into(), entries, true)),
                _ => None,
            }));
        }
        (None, Value::List(items)) => {
            let items = items.iter().map(|item| format!("    {},\n", inline(item, Format::Toml)));
            let _ = writeln!(lines, "{name} = [\n{}]", items.collect::<String>());
        }
        (line, _) => {
            let _ = writeln!(lines, "{name} = {}", line.unwrap_or_default());
        }
    }
}

pub(super) fn yaml(tables: &Entries, note: Note<'_>) -> String {
    let mut text = String::from(if tables.is_empty() { "{}\n" } else { "" });
    block(&[], tables, "", note, &mut text);
    text
}

/// Writes `entries` below each other. The first follows `lead`, and the rest line up with it.
fn block(path: &[&str], entries: &Entries, lead: &str, note: Note<'_>, text: &mut String) {
    let indent = " ".repeat(lead.len());
    for (index, (name, value)) in entries.iter().enumerate() {
        let path = [path, &[name]].concat();
        let start =
            format!("{}{}:", if index == 0 { lead } else { &indent }, key(name, Format::Yaml));
        let is_block = is_section(&path) && matches!(value, Value::Table(it) if !it.is_empty());
        if !is_block && let Some(line) = fitted(value, Format::Yaml, start.len()) {
            let _ = writeln!(text, "{start} {line}");
            continue;
        }
        let comment = note(&path).map(|note| format!(" # {note}")).unwrap_or_default();
        let _ = writeln!(text, "{start}{comment}");
        match value {
            Value::Table(entries) => block(&path, entries, &format!("{indent}  "), note, text),
            Value::List(items) => {
                let lead = format!("{indent}  - ");
                for item in items {
                    match item {
                        Value::Table(it) if !it.is_empty() => block(&path, it, &lead, note, text),
                        _ => text.extend([&lead, &inline(item, Format::Yaml), "\n"]),
                    }
                }
            }
            _ => {}
        }
    }
}

/// `value` on one line, unless that is too long after `taken` columns and it can be split.
fn fitted(value: &Value, format: Format, taken: usize) -> Option<String> {
    let parts = match value {
        Value::List(items) => items.len(),
        Value::Table(entries) => entries.len(),
        _ => 0,
    };
    let line = inline(value, format);
    (parts == 0 || taken + separator(format).len() + line.len() <= WIDTH).then_some(line)
}

fn inline(value: &Value, format: Format) -> String {
    match value {
        Value::Bool(on) => on.to_string(),
        Value::Count(count) => count.to_string(),
        Value::Number(number) => format!("{number:?}"),
        Value::Text(text) => quoted(text),
        Value::List(items) => list(items.iter().map(|it| inline(it, format))),
        Value::Table(entries) => table(
            entries
                .iter()
                .map(|(name, it)| key(name, format) + separator(format) + &inline(it, format)),
        ),
    }
}

fn dotted(path: &[&str]) -> String {
    path.iter().map(|name| key(name, Format::Toml)).collect::<Vec<_>>().join(".")
}
