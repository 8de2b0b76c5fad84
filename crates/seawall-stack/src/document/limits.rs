//! What keeps a small text from taking much time, memory or stack.

use super::error::Mistake;
use super::tree::{Node, Span, Value};

/// The most bytes that a rules document may have.
#[doc(hidden)]
pub const LARGEST: usize = 8 << 20;

pub(super) const DEEPEST: usize = 32;

/// The most that aliases may add, and the most that defaults may.
const MOST_GROWTH: usize = 32 << 20;

/// What a value weighs beside its text.
const VALUE: usize = 16;

pub(super) fn check_size(bytes: usize) -> Result<(), Mistake> {
    if bytes > LARGEST {
        return Err(Mistake::new("the rules are larger than 8 MiB"));
    }
    Ok(())
}

pub(super) fn check_depth(depth: usize, span: &Span) -> Result<(), Mistake> {
    if depth > DEEPEST {
        return Err(Mistake::at(span, format!("is nested more than {DEEPEST} levels deep")));
    }
    Ok(())
}

/// How much copies have added to a document.
#[derive(Default)]
pub(super) struct Growth(usize);

impl Growth {
    /// Counts a copy of `node` that the `cause` at `span` makes.
    pub(super) fn add(&mut self, node: &Node<'_>, cause: &str, span: &Span) -> Result<(), Mistake> {
        self.0 += weight(node);
        if self.0 > MOST_GROWTH {
            let problem = format!("{cause} add more than 32 MiB to the rules, so repeat less");
            return Err(Mistake::at(span, problem));
        }
        Ok(())
    }
}

fn weight(node: &Node<'_>) -> usize {
    let text = match &node.value {
        Value::Text(text) | Value::Bare(text) => text.len(),
        _ => node.entries().iter().map(|entry| entry.key.len()).sum(),
    };
    VALUE + text + node.children().map(weight).sum::<usize>()
}
