//! Which routes share requests. A request meets every route that fits, where Sentinel gives it one
//! name.
//!
//! Routes are sorted into groups segment by segment, so that not every pair has to be compared.

use std::collections::BTreeMap;

use seawall_core::normal_path;

use crate::place::METHODS;

pub(crate) struct Route<'a> {
    resource: &'a str,
    /// Empty for all.
    method: &'a str,
    segments: Vec<String>,
}

impl<'a> Route<'a> {
    pub(crate) fn new(resource: &'a str, (method, path): (&'a str, &str)) -> Route<'a> {
        Route { resource, method, segments: normal_path(path).split('/').map(Into::into).collect() }
    }

    fn takes(&self, method: &str) -> bool {
        ["", method].contains(&self.method) || (self.method, method) == ("GET", "HEAD")
    }
}

/// For each resource whose route takes some of another's requests, one such other. A route that
/// lies inside a wider one takes none of its requests.
pub(crate) fn overlaps<'a>(routes: &[Route<'a>]) -> BTreeMap<&'a str, &'a str> {
    let mut found = Found::default();
    for method in METHODS {
        let routes: Vec<_> = routes.iter().filter(|route| route.takes(method)).collect();
        found.compare(&routes, &routes, 0, Width::Same);
    }
    found.0
}

/// How our routes compare with theirs in the segments so far. One that is wider in any outweighs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Same,
    Narrower,
    Wider,
}

type Group<'r, 'a> = Vec<&'r Route<'a>>;
type ByText<'r, 'a> = BTreeMap<&'r str, Group<'r, 'a>>;

/// Routes by what they have in one segment.
#[derive(Default)]
struct Groups<'r, 'a> {
    ended: Group<'r, 'a>,
    parameters: Group<'r, 'a>,
    words: ByText<'r, 'a>,
    /// By what comes before the `*`.
    rests: ByText<'r, 'a>,
}

impl<'r, 'a> Groups<'r, 'a> {
    fn of(routes: &[&'r Route<'a>], depth: usize) -> Self {
        let mut groups = Groups::default();
        for &route in routes {
            match route.segments.get(depth).map(|it| (it, it.strip_suffix('*'))) {
                None => groups.ended.push(route),
                Some((_, Some(stem))) => groups.rests.entry(stem).or_default().push(route),
                Some((it, _)) if it.starts_with('{') => groups.parameters.push(route),
                Some((it, _)) => groups.words.entry(it).or_default().push(route),
            }
        }
        groups
    }

    /// Those whose word a parameter can stand for.
    fn worded(&self) -> Group<'r, 'a> {
        let words = self.words.iter().filter(|(word, _)| !word.is_empty());
        words.flat_map(|(_, group)| group).copied().collect()
    }
}

fn starting_with<'g, T>(
    groups: &'g BTreeMap<&'g str, T>,
    stem: &'g str,
) -> impl Iterator<Item = (&'g str, &'g T)> {
    let from_stem = groups.range(stem..).map(|(text, group)| (*text, group));
    from_stem.take_while(move |(text, _)| text.starts_with(stem))
}

#[derive(Default)]
struct Found<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Found<'a> {
    /// Goes on with routes that all agree with each other before `depth`.
    fn compare(&mut self, ours: &[&Route<'a>], theirs: &[&Route<'a>], depth: usize, width: Width) {
        if ours.is_empty() || theirs.is_empty() {
            return;
        }
        let (ours, theirs) = (Groups::of(ours, depth), Groups::of(theirs, depth));
        let narrower = width.max(Width::Narrower);
        self.note(&ours.ended, &theirs.ended, width);
        for (word, group) in &ours.words {
            self.compare(group, theirs.words.get(word).map_or(&[], |it| it), depth + 1, width);
        }
        self.compare(&ours.parameters, &theirs.parameters, depth + 1, width);
        self.compare(&ours.parameters, &theirs.worded(), depth + 1, Width::Wider);
        self.compare(&ours.worded(), &theirs.parameters, depth + 1, narrower);

        for (&stem, group) in &ours.rests {
            self.note(group, &theirs.parameters, Width::Wider);
            let rests = starting_with(&theirs.rests, stem);
            rests.for_each(|(other, others)| {
                self.note(group, others, if other == stem { width } else { Width::Wider });
            });
            let words = starting_with(&theirs.words, stem);
            words.for_each(|(_, others)| self.note(group, others, Width::Wider));
        }
        for (&stem, others) in &theirs.rests {
            let parameter = if stem.is_empty() { narrower } else { Width::Wider };
            self.note(&ours.parameters, others, parameter);
            let inside = starting_with(&ours.words, stem).chain(starting_with(&ours.rests, stem));
            inside.for_each(|(_, group)| self.note(group, others, narrower));
        }
    }

    fn note(&mut self, ours: &[&Route<'a>], theirs: &[&Route<'a>], width: Width) {
        if width == Width::Narrower || theirs.is_empty() {
            return;
        }
        for route in ours {
            if let Some(other) = theirs.iter().find(|other| other.resource != route.resource) {
                self.0.entry(route.resource).or_insert(other.resource);
            }
        }
    }
}
