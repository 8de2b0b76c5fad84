use jsonc_parser::ast::{self, ObjectPropName};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, parse_to_ast};

use super::all;
use crate::document::error::Mistake;
use crate::document::limits::check_depth;
use crate::document::tree::{Entry, Node, Span, Value};

pub(super) fn parse(text: &str) -> Result<Node<'_>, Mistake> {
    // A missing comma is more likely a slip than a style.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let read = parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| Mistake::at(&span(&error.range()), error.kind()))?;
    read.value.map_or(Ok(Node::new(0..0, Value::Null)), |root| node(root, 0))
}

fn span(ranged: &impl Ranged) -> Span {
    ranged.start()..ranged.end()
}

fn node(read: ast::Value<'_>, depth: usize) -> Result<Node<'_>, Mistake> {
    let whole = span(&read);
    check_depth(depth, &whole)?;
    let value = match read {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(it) => Value::Bool(it.value),
        ast::Value::StringLit(it) => Value::Text(it.value),
        ast::Value::NumberLit(it) => {
            Value::number(it.value).ok_or_else(|| Mistake::at(&whole, "write a decimal number"))?
        }
        ast::Value::Array(list) => {
            let items = list.elements.into_iter().map(|item| node(item, depth + 1));
            Value::List(all(items)?.into())
        }
        ast::Value::Object(table) => {
            let entries = table.properties.into_iter().map(|property| {
                let span = span(&property.name);
                let key = match property.name {
                    ObjectPropName::String(it) => it.value,
                    ObjectPropName::Word(it) => it.value.into(),
                };
                Ok(Entry { key, span, node: node(property.value, depth + 1)? })
            });
            Value::table(all(entries)?)
        }
    };
    Ok(Node::new(whole, value))
}

pub(super) fn comments(text: &str) -> Vec<Span> {
    let (mut scanner, mut comments) = (Scanner::new(text, &ScannerOptions::default()), Vec::new());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            comments.push(scanner.token_start()..scanner.token_end());
        }
    }
    comments
}
