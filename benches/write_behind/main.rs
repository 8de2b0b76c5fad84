//! Write-behind: how fast it accepts writes beside SQLite, and what a large backlog takes to drain.
//!
//! `cargo bench --bench write-behind -- PART` runs only `accept` or `backlog`. Both need
//! `redis-server`, and a temporary directory on a real disk, which `TMPDIR` can name.

mod accept;
mod backlog;
mod load;
mod place;
mod sqlite;

#[tokio::main]
async fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [role, address] = &words[..]
        && role == "drain"
    {
        return backlog::drain(address).await;
    }
    let is_chosen = |part: &str| words.is_empty() || words.iter().any(|word| word == part);
    if is_chosen("accept") {
        accept::print().await;
    }
    if is_chosen("backlog") {
        backlog::print().await;
    }
}
