//! Writing parts of a tree as text.

use super::Format;
use super::tree::{Entry, Node, Value};

/// Text in a form that all three formats read alike.
pub(crate) fn quoted(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        '\n' => "\\n".into(),
        _ if it.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(it) => {
            format!("\\u{:04x}", u32::from(it))
        }
        _ => it.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
}

pub(crate) fn key(key: &str, format: Format) -> String {
    if format != Format::Json && needs_no_quotes(key) { key.into() } else { quoted(key) }
}

pub(crate) fn separator(format: Format) -> &'static str {
    if format == Format::Toml { " = " } else { ": " }
}

/// `key = value`, on one line.
pub(super) fn entry(entry: &Entry<'_>, format: Format) -> String {
    let is_merge = format == Format::Yaml && entry.is_merge();
    let key = if is_merge { entry.key.to_string() } else { key(&entry.key, format) };
    key + separator(format) + &inline(&entry.node, format)
}

pub(super) fn inline(node: &Node<'_>, format: Format) -> String {
    match &node.value {
        Value::Null => "null".into(),
        Value::Bool(it) => it.to_string(),
        Value::Integer(it) => it.to_string(),
        Value::Float(it) => format!("{it:?}").to_lowercase(),
        Value::Bare(text) if needs_no_quotes(text) || Value::number(text).is_some() => {
            text.to_string()
        }
        Value::Text(text) | Value::Bare(text) => quoted(text),
        Value::List(items) => list(items.iter().map(|item| inline(item, format))),
        Value::Table(entries) => table(entries.iter().map(|it| entry(it, format))),
    }
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

pub(crate) fn table(entries: impl Iterator<Item = String>) -> String {
    let entries = Vec::from_iter(entries);
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) }
}

/// The entries of a YAML table, each after a line break and its `indent`.
pub(super) fn block(entries: &[Entry<'_>], indent: &str, newline: &str) -> String {
    let line = |it: &Entry<'_>| match it.node.entries() {
        [] => format!("{newline}{indent}{}", entry(it, Format::Yaml)),
        inner => {
            let inner = block(inner, &format!("{indent}  "), newline);
            format!("{newline}{indent}{}:{inner}", key(&it.key, Format::Yaml))
        }
    };
    entries.iter().map(line).collect()
}

pub(super) fn document(root: &Node<'_>, format: Format, newline: &str) -> String {
    let lines = || root.entries().iter().map(|it| entry(it, format)).collect::<Vec<_>>();
    let text = match format {
        Format::Toml => lines().join(newline),
        Format::Yaml => block(root.entries(), "", newline).trim_start().into(),
        Format::Json => {
            format!("{{{newline}  {}{newline}}}", lines().join(&format!(",{newline}  ")))
        }
    };
    text + newline
}
