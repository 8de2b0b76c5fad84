//! Waiting for a background task to bring a state about.

use std::time::Duration;

pub(crate) fn wait_until(holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(1));
    assert!(
        (0..10_000).any(|_| holds() || (pause(), false).1),
        "a benchmark's setup waited in vain"
    );
}
