//! Rate limits at scale: ten million keys in one process, and four processes on one Redis.
//!
//! `cargo bench --bench quotas -- PART` runs only `memory` or `redis`. The latter needs `redis-server`.

mod cluster;
mod memory;
mod node;

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [role, url, rate, seconds] = &words[..]
        && role == "node"
    {
        return node::run(url, rate.parse().unwrap(), seconds.parse().unwrap());
    }
    for (name, print) in [("memory", memory::print as fn()), ("redis", cluster::print)] {
        if words.is_empty() || words.iter().any(|word| word == name) {
            print();
        }
    }
}
