//! Which of the earlier limits each limit of a new list continues.

use std::time::Duration;

use crate::RateLimitSettings;
use crate::limit::Limit;

type Likeness = fn(&RateLimitSettings, &RateLimitSettings) -> bool;

/// The ways to know a limit again, surest first.
const LIKENESSES: [Likeness; 4] = [
    |old, new| old == new,
    |old, new| old.name.is_some() && old.name == new.name,
    |old, new| has_same_scope(old, new) && period(old) == period(new),
    has_same_scope,
];

fn has_same_scope(old: &RateLimitSettings, new: &RateLimitSettings) -> bool {
    let covers = |a: &RateLimitSettings, b: &RateLimitSettings| {
        a.paths.iter().all(|path| b.paths.contains(path))
    };
    old.key == new.key && covers(old, new) && covers(new, old)
}

fn period(settings: &RateLimitSettings) -> Option<Duration> {
    settings.rate.map(|rate| rate.period)
}

/// For each of the `new` limits, the old one that it continues.
pub(crate) fn predecessors<'a>(
    old: &'a [Limit],
    new: &[RateLimitSettings],
) -> Vec<Option<&'a Limit>> {
    let (mut free, mut found) = (Vec::from_iter(old), vec![None; new.len()]);
    for is_like in LIKENESSES {
        for (new, found) in new.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            let position = free.iter().position(|old| is_like(&old.settings, new));
            *found = position.map(|position| free.remove(position));
        }
    }
    found
}
