//! What must have occurred for a run to show anything.

use seawall::Event::{self, *};
use seawall::Seawall;

use crate::record::RECORD;
use crate::routes::ROUTES;

const FAULTS: [&str; 20] = [
    "caller: cancelled",
    "caller: reset",
    "caller: slow read",
    "dependency: broken body",
    "dependency: error",
    "dependency: error after a payment",
    "dependency: killed",
    "dependency: overload",
    "dependency: reset",
    "dependency: restarted",
    "dependency: stall",
    "fallback: waited",
    "job: audited",
    "job: ran",
    "panic: handler",
    "panic: inside a pattern",
    "rules: changed",
    "rules: refused",
    "write: direct",
    "write: queued",
];

/// For each pattern, the stage and an event that shows it at work.
const PATTERNS: [(&str, Event); 30] = [
    ("access", Rejected),
    ("batch", Flushed),
    ("breaker", Opened),
    ("breaker", Rejected),
    ("bulkhead", Queued),
    ("bulkhead", Rejected),
    ("cache", Hit),
    ("cache", Stale),
    ("chaos", Injected),
    ("check", Rejected),
    ("coalesce", Merged),
    ("deadline", TimedOut),
    ("defer", Queued),
    ("fallback", FellBack),
    ("gray", Diverted),
    ("guard", Rejected),
    ("hedge", Hedged),
    ("isolate", Admitted),
    ("mark", Marked),
    ("outlier", Ejected),
    ("pool", Admitted),
    ("probe", Failure),
    ("rate_limit", Rejected),
    ("reset", Reset),
    ("retry", Retried),
    ("shed", Rejected),
    ("switch", Rejected),
    ("throttle", Rejected),
    ("timeout", TimedOut),
    ("write_behind", Success),
];

pub(crate) fn missing(wall: &Seawall) -> Vec<String> {
    let resources = wall.registry().snapshot();
    let idle = PATTERNS
        .iter()
        .filter(|(stage, event)| resources.iter().all(|it| it.count(stage, *event) == 0))
        .map(|(stage, event)| format!("{stage}: {}", event.name()));
    let has_limited_route = resources
        .iter()
        .any(|it| &*it.name == "edge POST /pay/{tag}" && it.count("rate_limit", Rejected) > 0);
    let answers = ROUTES.iter().map(|route| format!("own answer: {route}"));
    let record = RECORD.lock();
    let unseen = answers.chain(FAULTS.map(String::from)).filter(|it| !record.seen.contains_key(it));
    idle.chain(unseen).chain((!has_limited_route).then(|| "a route's limit".into())).collect()
}
