use std::borrow::Cow;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;
use toml_parser::parser::{Event, EventKind, parse_document};

use super::all;
use crate::document::error::Mistake;
use crate::document::limits::check_depth;
use crate::document::place::Place;
use crate::document::tree::{Entry, Node, Span, Value};

pub(super) fn parse(text: &str) -> Result<Node<'_>, Mistake> {
    check_nesting(text)?;
    let root = DeTable::parse(text).map_err(mistake)?;
    node(text, Spanned::new(0..0, DeValue::Table(root.into_inner())), 0)
}

/// The parser limits brackets and dotted keys each alone. Together they can make a tree that is
/// too deep to drop.
fn check_nesting(text: &str) -> Result<(), Mistake> {
    let (mut outer, mut depth) = (Vec::new(), 0);
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                outer.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                depth = outer.pop().map_or(0, |inside| inside - 1);
            }
            TokenKind::Comma => depth = outer.last().copied().unwrap_or(0),
            TokenKind::Newline if outer.is_empty() => depth = 0,
            _ => {}
        }
        check_depth(depth, &(token.span().start()..token.span().end()))?;
    }
    Ok(())
}

fn mistake(error: toml::de::Error) -> Mistake {
    Mistake { span: error.span(), ..Mistake::new(error.message().trim_end()) }
}

fn node<'a>(text: &str, read: Spanned<DeValue<'a>>, depth: usize) -> Result<Node<'a>, Mistake> {
    let span = read.span();
    check_depth(depth, &span)?;
    let too_large = || Mistake::at(&span, "the number is too large");
    let value = match read.into_inner() {
        // Or a page of several lines would depend on how the file was saved.
        DeValue::String(_) if text[span.clone()].contains("\r\n") => {
            let unix = text[span.clone()].replace("\r\n", "\n");
            let read = DeValue::parse(&unix).map_err(|it| Mistake::at(&span, it.message()))?;
            Value::Text(read.get_ref().as_str().unwrap_or_default().to_owned().into())
        }
        DeValue::String(text) => Value::Text(text),
        DeValue::Integer(it) => {
            Value::Integer(i64::from_str_radix(it.as_str(), it.radix()).map_err(|_| too_large())?)
        }
        DeValue::Float(it) => Value::float(it.as_str().parse().map_err(|_| too_large())?),
        DeValue::Boolean(it) => Value::Bool(it),
        DeValue::Datetime(it) => Value::Text(it.to_string().into()),
        DeValue::Array(items) => {
            let items = items.into_iter().map(|item| node(text, item, depth + 1));
            Value::List(all(items)?.into())
        }
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| {
                let node = node(text, value, depth + 1)?;
                Ok(Entry { span: key.span(), key: key.into_inner(), node })
            });
            Value::table(all(entries)?)
        }
    };
    Ok(Node::new(span, value))
}

pub(super) fn comments(text: &str) -> Vec<Span> {
    let comments = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    comments.map(|token| token.span().start()..token.span().end()).collect()
}

/// Tells of each key that leads to a table, in a header or before a dot, and of where it stands.
/// Such a key can be written many times, and the tree has only one of them.
pub(super) fn table_keys<'a>(text: &'a str, mut tell: impl FnMut(Place, Span, Cow<'a, str>)) {
    let source = Source::new(text);
    let (mut table, mut place, mut outer, mut last) = (Place::Root, Place::Root, Vec::new(), None);
    let mut follow = |event: Event| match event.kind() {
        EventKind::StdTableOpen | EventKind::ArrayTableOpen => place = Place::Root,
        EventKind::SimpleKey => {
            let mut key = Cow::Borrowed("");
            source.get(event).inspect(|raw| raw.decode_key(&mut key, &mut ()));
            let inner = place.of(&key);
            last = Some((place, event.span().start()..event.span().end(), key));
            place = inner;
        }
        kind @ (EventKind::KeySep | EventKind::StdTableClose | EventKind::ArrayTableClose) => {
            if let Some((place, span, key)) = last.take() {
                tell(place, span, key);
            }
            if kind != EventKind::KeySep {
                table = place;
            }
        }
        EventKind::InlineTableOpen | EventKind::ArrayOpen => {
            outer.push(std::mem::replace(&mut table, place));
        }
        EventKind::InlineTableClose | EventKind::ArrayClose => {
            table = outer.pop().unwrap_or(Place::Root);
            place = table;
        }
        EventKind::Scalar => place = table,
        _ => {}
    };
    parse_document(&source.lex().into_vec(), &mut follow, &mut ());
}
