//! What one kind of traffic saw.

use std::fmt;
use std::time::Duration;

use http::StatusCode;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Full,
    Degraded,
    Refused,
    Failed,
    TooSlow,
}

impl Answer {
    pub(crate) fn of(status: StatusCode, is_degraded: bool) -> Answer {
        match status {
            StatusCode::SERVICE_UNAVAILABLE => Answer::Refused,
            _ if !status.is_success() => Answer::Failed,
            _ if is_degraded => Answer::Degraded,
            _ => Answer::Full,
        }
    }
}

/// Each answer and how long it took, fastest first.
pub(crate) struct Seen(Vec<(Duration, Answer)>);

impl Seen {
    pub(crate) const HEADING: &str =
        "    count     full degraded  refused   failed too slow   p50 ms   p99 ms";
}

impl FromIterator<(Duration, Answer)> for Seen {
    fn from_iter<I: IntoIterator<Item = (Duration, Answer)>>(answers: I) -> Seen {
        let mut seen = Vec::from_iter(answers);
        seen.sort_by_key(|seen| seen.0);
        Seen(seen)
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Answer::*;
        write!(f, "{:>9}", self.0.len())?;
        for answer in [Full, Degraded, Refused, Failed, TooSlow] {
            match self.0.iter().filter(|seen| seen.1 == answer).count() {
                0 => write!(f, "{:>9}", "-")?,
                count => write!(f, "{:>8.1}%", 100.0 * count as f64 / self.0.len() as f64)?,
            }
        }
        let percentiles = [50, 99].map(|percent| self.0.get(self.0.len() * percent / 100));
        percentiles.iter().flatten().try_for_each(|seen| write!(f, "{:>9}", seen.0.as_millis()))
    }
}
