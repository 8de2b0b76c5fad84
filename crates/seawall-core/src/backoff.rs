//! Waits that grow, and that are spread so that callers do not come back together.

use std::time::Duration;

/// `first`, doubled so many `times`. It saturates.
pub fn doubled(first: Duration, times: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times))
}

/// `full`, less a random part of it up to the fraction `spread`.
pub fn jittered(full: Duration, spread: f64) -> Duration {
    let share = 1.0 - spread + spread * fastrand::f64();
    Duration::try_from_secs_f64(full.as_secs_f64() * share).map_or(full, |wait| wait.min(full))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_doubles_until_it_saturates() {
        let waits = [0, 3].map(|times| doubled(Duration::from_secs(1), times).as_secs());
        assert_eq!(waits, [1, 8]);
        assert_eq!(doubled(Duration::MAX / 4, u32::MAX), Duration::MAX);
    }

    #[test]
    fn jitter_covers_its_spread_and_never_lengthens_a_wait() {
        fastrand::seed(1);
        let waits = Vec::from_iter((0..1000).map(|_| jittered(Duration::from_secs(100), 0.25)));
        let (shortest, longest) = (waits.iter().min().unwrap(), waits.iter().max().unwrap());
        assert_eq!((shortest.as_secs(), longest.as_secs()), (75, 99));
        assert_eq!(jittered(Duration::MAX, 0.0), Duration::MAX);
    }
}
