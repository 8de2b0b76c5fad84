//! What a clone and one successful call cost, in nanoseconds, beside the peers.
//!
//! `cargo bench --bench overhead -- WORD` runs only the groups whose title has that word.

mod allocations;
mod backend;
mod harness;
mod layers;
mod stacks;

use backend::Backend;
use harness::Contender;

type Group = (&'static str, fn(Backend) -> Vec<Contender>);

const GROUPS: &[Group] = &[
    ("No layer", layers::bare),
    ("Timeout", layers::timeout),
    ("Bulkhead", layers::bulkhead),
    ("Load shedding", layers::shed),
    ("Throttle and deferral", layers::throttle_and_defer),
    ("Breaker", layers::breaker),
    ("Retry", layers::retry),
    ("Rate limit", layers::rate_limit),
    ("Rate limit by IP", layers::rate_limit_by_ip),
    ("Fallback", layers::fallback),
    ("Guard", layers::guard),
    ("Five layers", stacks::five_layers),
    ("Five stages over HTTP", stacks::five_stages_over_http),
    ("Default stacks", stacks::defaults),
];

fn main() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (title, group) in GROUPS {
        if words.is_empty() || words.iter().any(|word| title.contains(word)) {
            harness::compare(runtime.handle(), title, group);
        }
    }
}
