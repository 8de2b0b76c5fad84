use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, StructureStyle, options};

use crate::document::error::Mistake;
use crate::document::limits::{Growth, check_depth};
use crate::document::tree::{Entry, Node, Span, Value};

pub(super) fn parse(text: &str) -> Result<Node<'_>, Mistake> {
    let parser = Parser::new_from_str_with_options(text, options! { emit_comments: false });
    let mut reader =
        Reader { text, parser, read_to: 0, anchors: HashMap::new(), growth: Growth::default() };
    let mut root = Node::new(0..0, Value::Null);
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (event, span) if event.is_node() => match reader.node(event, span, 0)? {
                Node { value: Value::Null, .. } => {}
                first if root.value == Value::Null => root = first,
                second => {
                    let problem = "the rules are one document, so remove the `---` before this";
                    return Err(Mistake::at(&second.span, problem));
                }
            },
            _ => {}
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The end of the last key, value or opening bracket.
    read_to: usize,
    anchors: HashMap<usize, Node<'a>>,
    growth: Growth,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Mistake> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.byte_range().unwrap_or_default())),
            Some(Err(error)) => {
                let at = error.marker().byte_offset().unwrap_or(self.read_to);
                let is_star = self.text.get(at..).is_some_and(|rest| rest.starts_with('*'));
                let fix = if is_star { "; text that starts with `*` needs quotes" } else { "" };
                Err(Mistake::at(&(at..at), error.info() + fix))
            }
            None => Ok((Event::stream_end(), self.read_to..self.read_to)),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node<'a>, Mistake> {
        check_depth(depth, &span)?;
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(Mistake::at(
                &span,
                "tags are not read; text that starts with `!` needs quotes",
            ));
        }
        let anchor = event.anchor_id();
        let is_text = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        let node = match event {
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span, depth)?,
            Event::Scalar { value, style, .. } => {
                let value = match style {
                    ScalarStyle::Plain { .. } if !is_text => match &*value {
                        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
                        _ => Value::Bare(value),
                    },
                    _ => Value::Text(value),
                };
                Node::new(self.scalar_span(span, style), value)
            }
            Event::SequenceStart { style, .. } => {
                let (span, items) = self.collection(span, style, depth)?;
                Node::new(span, Value::List(items.into()))
            }
            Event::MappingStart { style, .. } => {
                let (span, keys_and_values) = self.collection(span, style, depth)?;
                Node::new(span, Value::table(self.entries(keys_and_values)?))
            }
            _ => return Err(Mistake::at(&span, "a value is missing")),
        };
        self.read_to = node.written().end;
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node<'a>, Mistake> {
        fn height(node: &Node<'_>) -> usize {
            node.children().map(|child| height(child) + 1).max().unwrap_or(0)
        }
        let inside = || Mistake::at(&span, "an alias cannot stand inside its own anchor");
        let node = self.anchors.get(&anchor).ok_or_else(inside)?;
        self.growth.add(node, "aliases", &span)?;
        check_depth(depth + height(node), &span)?;
        Ok(Node { alias: Some(span), ..node.clone() })
    }

    /// All of the scalar, so that another can take its place. One left out is after its colon.
    fn scalar_span(&self, span: Span, style: ScalarStyle) -> Span {
        match style {
            ScalarStyle::Plain { implicit: true, .. } => {
                let at = self.read_to + usize::from(self.text[self.read_to..].starts_with(':'));
                at..at
            }
            ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => {
                let mut start = self.read_to;
                for line in self.text[self.read_to..span.end].split_inclusive('\n') {
                    match line.find(['|', '>', '#']) {
                        Some(at) if !line[at..].starts_with('#') => {
                            return start + at..self.text[..span.end].trim_end().len();
                        }
                        _ => start += line.len(),
                    }
                }
                span
            }
            _ => span,
        }
    }

    fn collection(
        &mut self,
        start: Span,
        style: StructureStyle,
        depth: usize,
    ) -> Result<(Span, Vec<Node<'a>>), Mistake> {
        self.read_to = start.end;
        let mut nodes = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, bracket) => {
                    let end =
                        if style == StructureStyle::Flow { bracket.end } else { self.read_to };
                    return Ok((start.start..end.max(start.start), nodes));
                }
                (event, span) => nodes.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    /// A key is text as it is written, even if it looks like a number.
    fn entries(&self, keys_and_values: Vec<Node<'a>>) -> Result<Vec<Entry<'a>>, Mistake> {
        let mut entries = Vec::with_capacity(keys_and_values.len() / 2);
        let mut nodes = keys_and_values.into_iter();
        while let (Some(Node { span, value, .. }), Some(node)) = (nodes.next(), nodes.next()) {
            let key = match value {
                Value::Text(key) | Value::Bare(key) => key,
                Value::Null if !span.is_empty() => self.text[span.clone()].into(),
                _ => return Err(Mistake::at(&span, "a key must be text, so put it in quotes")),
            };
            entries.push(Entry { key, span, node });
        }
        Ok(entries)
    }
}

pub(super) fn comments(text: &str) -> Vec<Span> {
    let options = options! { max_buffered_comment_events: usize::MAX };
    let events = Parser::new_from_str_with_options(text, options).map_while(Result::ok);
    let comments = events.filter(|(event, _)| matches!(event, Event::Comment { .. }));
    comments.filter_map(|(_, span)| span.byte_range()).collect()
}
