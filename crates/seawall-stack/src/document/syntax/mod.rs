//! From each format's parser to the tree, as it is written.

mod json;
mod toml;
mod yaml;

use std::borrow::Cow;

use super::Format;
use super::error::Mistake;
use super::limits::check_size;
use super::place::Place;
use super::tree::{Node, Span};

pub(super) fn parse(text: &str, format: Format) -> Result<Node<'_>, Mistake> {
    check_size(text.len())?;
    match format {
        Format::Toml => toml::parse(text),
        Format::Yaml => yaml::parse(text),
        Format::Json => json::parse(text),
    }
}

/// Unlike `collect`, it leaves no spare room, which would be half of a tree of small tables.
fn all<T>(read: impl ExactSizeIterator<Item = Result<T, Mistake>>) -> Result<Vec<T>, Mistake> {
    let mut all = Vec::with_capacity(read.len());
    for one in read {
        all.push(one?);
    }
    Ok(all)
}

/// Tells of the keys that the tree may have merged with others, in a `text` that parses.
pub(super) fn repeatable_keys<'a>(
    text: &'a str,
    format: Format,
    tell: impl FnMut(Place, Span, Cow<'a, str>),
) {
    if format == Format::Toml {
        toml::table_keys(text, tell);
    }
}

/// Where the words of each comment are, in a `text` that parses.
pub(super) fn comments(text: &str, format: Format) -> Vec<Span> {
    let whole = match format {
        Format::Toml => toml::comments(text),
        Format::Yaml => yaml::comments(text),
        Format::Json => json::comments(text),
    };
    let words = |span: Span| {
        let comment = &text[span.clone()];
        let end = if comment.starts_with("/*") { &comment[..comment.len() - 2] } else { comment };
        let end = end.trim_end();
        let marked = end.strip_prefix("/*").or(end.strip_prefix("//"));
        let words = marked.unwrap_or(end.trim_start_matches('#')).trim_start();
        span.start + end.len() - words.len()..span.start + end.len()
    };
    whole.into_iter().map(words).filter(|span| !span.is_empty()).collect()
}
