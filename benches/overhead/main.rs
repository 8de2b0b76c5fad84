//! What a clone and one successful call cost, in nanoseconds, beside the peers.
//!
//! `cargo bench --bench overhead -- WORD` runs only the groups whose title has that word. `Counts`
//! runs only when it is named.

mod allocations;
mod backend;
mod counts;
mod degradation;
mod failures;
#[path = "../common/filter.rs"]
mod filter;
mod harness;
mod isolation;
mod keyed;
mod layers;
mod others;
mod queues;
mod recovery;
mod refusals;
mod screening;
mod stacks;
mod tails;
#[path = "../common/wait.rs"]
mod wait;
mod waiting;

use backend::Backend;
use filter::is_wanted;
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
    ("Rate limit by IP, 1 key", keyed::admitted::<1>),
    ("Rate limit by IP, 10,000 keys", keyed::admitted::<10_000>),
    ("Rate limit by IP, 1,000,000 keys", keyed::admitted::<1_000_000>),
    ("Rate limit by IP, refused", keyed::refused),
    ("Rate limit by IP, bare decision", keyed::bare),
    ("Rate limit, other algorithms", keyed::algorithms),
    ("Fallback", layers::fallback),
    ("Cache hit, 1 key", degradation::hit::<1>),
    ("Cache hit, 1,000 keys", degradation::hit::<1000>),
    ("Cache hit, 1,000,000 keys", degradation::hit::<1_000_000>),
    ("Coalescing, a call alone", degradation::leader),
    ("Coalescing, 16 calls as one", degradation::followers),
    ("Batching, 16 calls as one", degradation::batch),
    ("Degradation, other interfaces", degradation::others),
    ("Guard", layers::guard),
    ("Five layers", stacks::five_layers),
    ("Five stages over HTTP", stacks::five_stages_over_http),
    ("Default stacks", stacks::defaults),
    ("Stacks with more rules", stacks::ruled),
    ("Stacks, 10,000 resources", stacks::many),
];

fn main() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    if let Ok(order) = std::env::var(counts::ORDER) {
        return counts::obey(runtime.handle(), &order);
    }
    let groups = [
        GROUPS,
        tails::GROUPS,
        recovery::GROUPS,
        isolation::GROUPS,
        screening::GROUPS,
        others::GROUPS,
        refusals::GROUPS,
        failures::GROUPS,
    ];
    for (title, group) in groups.concat().iter().filter(|(title, _)| is_wanted(title)) {
        harness::compare(runtime.handle(), title, group);
    }
    if is_wanted(waiting::TITLE) {
        waiting::compare();
    }
    if is_wanted(queues::TITLE) {
        queues::compare();
    }
    if std::env::args().any(|word| word == counts::TITLE) {
        counts::report(runtime.handle());
    }
}
