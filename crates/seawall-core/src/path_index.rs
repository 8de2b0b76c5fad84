//! Finds the patterns that a path matches, in a time that does not grow with their number.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::{PathPattern, Readings};

/// The places of some patterns in a [`PathIndex`].
pub type Places = SmallVec<[usize; 4]>;

/// Many [`PathPattern`]s.
#[derive(Debug, Default)]
pub struct PathIndex {
    patterns: Vec<PathPattern>,
    root: Node,
}

/// The patterns that begin with the same whole segments.
#[derive(Debug, Default)]
struct Node {
    literal: HashMap<Box<str>, Node>,
    parameter: Option<Box<Node>>,
    /// Those that have no more whole segments.
    ending: Vec<usize>,
}

impl Node {
    /// Recurses no deeper than the longest pattern, whatever the path.
    fn visit(&self, rest: Option<&str>, candidate: &mut impl FnMut(usize)) {
        self.ending.iter().for_each(|&at| candidate(at));
        let Some(rest) = rest else { return };
        // Segments are too short for `split_once`, which takes long to begin.
        let length = rest.bytes().take_while(|&byte| byte != b'/').count();
        let (segment, rest) = (&rest[..length], rest.get(length + 1..));
        for next in self.literal.get(segment).into_iter().chain(self.parameter.as_deref()) {
            next.visit(rest, candidate);
        }
    }
}

impl PathIndex {
    /// Indexes `patterns`.
    pub fn new(patterns: Vec<PathPattern>) -> PathIndex {
        let mut root = Node::default();
        for (at, pattern) in patterns.iter().enumerate() {
            let mut node = &mut root;
            for segment in pattern.as_str().split('/').filter(|it| !it.ends_with('*')) {
                node = match segment.starts_with('{') {
                    true => node.parameter.get_or_insert_default(),
                    false => node.literal.entry(segment.into()).or_default(),
                };
            }
            node.ending.push(at);
        }
        PathIndex { patterns, root }
    }

    /// The places of the patterns that match `path`, in any way that it may be read, in their order.
    pub fn matching(&self, path: &str) -> Places {
        let mut found = Places::new();
        let mut look = |path: &str| {
            let mut check = |at: usize| found.extend(self.patterns[at].matches(path).then_some(at));
            self.root.visit(Some(path), &mut check);
        };
        look(path);
        Readings::of(path).others().for_each(look);
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_trying_every_pattern_finds() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut path = |segments: &[&str], ends: &[&str]| -> String {
            let mut path = String::new();
            for _ in 0..random.usize(1..4) {
                path = path + "/" + random.choice(segments).unwrap();
            }
            path + random.choice(ends).unwrap()
        };
        let mut patterns = vec![PathPattern::from("*")];
        patterns
            .extend((0..300).map(|_| (&*path(&["a", "ab", "{x}", ""], &["", "/*", "*"])).into()));
        patterns.retain(|it| it.validate("").is_ok());
        let index = PathIndex::new(patterns.clone());
        for _ in 0..2_000 {
            let path = path(&["a", "ab", "abc", "%61", "..", ""], &["", "/"]);
            let covers = |at: &usize| PathPattern::covers(&patterns[*at..=*at], &path);
            let expected: Vec<_> = (0..patterns.len()).filter(covers).collect();
            assert_eq!(Vec::from_iter(index.matching(&path)), expected, "{path}");
        }
    }
}
