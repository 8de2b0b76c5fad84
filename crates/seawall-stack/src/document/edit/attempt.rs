//! Trying ways to splice a change into the text.

use super::trail;
use crate::document::settle::settle;
use crate::document::splice::{Splice, apply};
use crate::document::tree::{Entry, Node};
use crate::document::{Format, render, syntax};

#[derive(Clone, Copy)]
pub(super) struct Edit<'e> {
    pub(super) text: &'e str,
    pub(super) format: Format,
    pub(super) path: &'e [&'e str],
    pub(super) written: &'e Node<'e>,
    /// What the result must settle to.
    pub(super) wanted: &'e Node<'e>,
}

impl Edit<'_> {
    pub(super) fn is_right(&self, text: &str) -> bool {
        let read = syntax::parse(text, self.format).and_then(settle);
        read.is_ok_and(|read| read == *self.wanted)
    }

    pub(super) fn spliced(&self) -> Option<String> {
        let (mut old, new) = (trail(self.written, self.path), trail(self.wanted, self.path));
        if let Some(alias) = old.iter().position(|entry| entry.node.alias.is_some()) {
            old.truncate(alias + 1);
        }
        let smallest = match (old.len() == self.path.len(), new.len() == self.path.len()) {
            (true, false) => self.removals(&old),
            (_, true) => self.additions(&old, &new),
            (false, false) => Vec::new(),
        };
        // What cannot be changed inside is written anew, or failing that, what is around it.
        let anew = old.iter().zip(&new).rev().map(|(old, new)| {
            let (span, value) = (old.node.written(), render::inline(&new.node, self.format));
            let blank = if span.is_empty() { " " } else { "" };
            vec![(span, format!("{blank}{value}"))]
        });
        // Writing a YAML block anew drops its comments, which expanding an alias may avoid.
        let anew = anew.take(if self.format == Format::Yaml { 1 } else { usize::MAX });
        let mut texts = smallest.into_iter().chain(anew).map(|splices| apply(self.text, splices));
        texts.find(|text| self.is_right(text))
    }

    /// Writes out the aliases that share a value with the path, and tries again.
    pub(super) fn without_aliases(&self) -> Option<String> {
        fn expand(node: &Node<'_>, shared: &[&Entry<'_>], splices: &mut Vec<Splice>) {
            match &node.alias {
                Some(alias) if shared.iter().any(|entry| entry.node.span == node.span) => {
                    splices.push((alias.clone(), render::inline(node, Format::Yaml)));
                }
                Some(_) => {}
                None => node.children().for_each(|child| expand(child, shared, splices)),
            }
        }
        let mut splices = Vec::new();
        expand(self.written, &trail(self.written, self.path), &mut splices);
        let text = apply(self.text, splices);
        Edit { text: &text, written: &syntax::parse(&text, self.format).ok()?, ..*self }.spliced()
    }

    pub(super) fn has_braces(&self, table: &Node<'_>) -> bool {
        self.text[table.span.clone()].starts_with('{')
    }
}
