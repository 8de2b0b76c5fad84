//! The rate-limit headers, whose syntax is still being drafted. One spelling is written, and all
//! are read.

use std::time::{Duration, SystemTime};

use http::header::{HeaderMap, HeaderName, HeaderValue};
use seawall_core::QuotaPolicy;

use crate::deadline::digits;

const DRAFTED: HeaderName = HeaderName::from_static("ratelimit");
const LEGACY_REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");
const LEGACY_RESET: HeaderName = HeaderName::from_static("x-ratelimit-reset");

/// Beyond this many seconds, a reset is a Unix time and not a wait.
const LATEST_WAIT: u64 = 1_000_000_000;

/// Which rate-limit headers a 429 has beside `Retry-After`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaHeaders {
    /// `RateLimit-Policy`, and `RateLimit` with `r` and `t`, as in drafts 10 and 11.
    Draft11,
    /// `RateLimit-Policy`, and `RateLimit` with `a` and `w`, as in draft 12.
    Draft12,
    /// `X-RateLimit-Limit`, `-Remaining`, and `-Reset` in seconds from now.
    Legacy,
    /// None.
    None,
}

seawall_core::word_field!(QuotaHeaders {
    "draft_11" => Draft11,
    "draft_12" => Draft12,
    "legacy" => Legacy,
    "none" => None,
});

impl QuotaHeaders {
    /// Says that `policy` is spent for `seconds`.
    pub(crate) fn write(self, policy: &QuotaPolicy, seconds: u32, headers: &mut HeaderMap) {
        let mut set = |name: HeaderName, value: String| {
            if let Ok(value) = HeaderValue::try_from(value) {
                headers.insert(name, value);
            }
        };
        let QuotaPolicy { name, count, window, .. } = policy;
        let (remaining, reset) = match self {
            QuotaHeaders::Draft11 => ("r", "t"),
            QuotaHeaders::Draft12 => ("a", "w"),
            QuotaHeaders::None => return,
            QuotaHeaders::Legacy => {
                set(HeaderName::from_static("x-ratelimit-limit"), count.to_string());
                set(LEGACY_REMAINING, "0".into());
                return set(LEGACY_RESET, seconds.to_string());
            }
        };
        let concurrent = || format!(r#"q={count};qu="concurrent-requests""#);
        // A window is whole seconds, so the quota of any other is scaled to the next that is.
        let quota = window.map_or_else(concurrent, |window| {
            let whole = window.as_secs_f64().ceil();
            let scaled = (*count as f64 * whole / window.as_secs_f64()).round();
            format!("q={};w={}", scaled as u64, whole as u64)
        });
        set(HeaderName::from_static("ratelimit-policy"), format!(r#""{name}";{quota}"#));
        set(DRAFTED, format!(r#""{name}";{remaining}=0;{reset}={seconds}"#));
    }
}

/// How long until there is quota again, if the headers say that there is none.
pub(crate) fn spent_for(headers: &HeaderMap) -> Option<Duration> {
    // Most answers have neither header, and this spares them the parsing.
    if !headers.contains_key(DRAFTED) && !headers.contains_key(LEGACY_REMAINING) {
        return None;
    }
    let items = headers
        .get_all(DRAFTED)
        .iter()
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(','));
    let drafted = items.filter_map(|item| {
        let parameters =
            || item.split(';').filter_map(|parameter| parameter.trim().split_once('='));
        let number = |names: [&str; 2]| {
            parameters().find(|it| names.contains(&it.0)).and_then(|it| digits(it.1.as_bytes()))
        };
        number(["t", "w"]).filter(|_| number(["r", "a"]) == Some(0)).map(Duration::from_secs)
    });
    drafted.max().or_else(|| {
        let number = |name| {
            digits(headers.get(name)?.as_bytes().split(|&byte| byte == b'.').next()?.trim_ascii())
        };
        let reset = number(LEGACY_RESET).filter(|_| number(LEGACY_REMAINING) == Some(0))?;
        let unix_time = match reset {
            ..LATEST_WAIT => return Some(Duration::from_secs(reset)),
            seconds if seconds < LATEST_WAIT * 1000 => Duration::from_secs(seconds),
            millis => Duration::from_millis(millis),
        };
        unix_time.checked_sub(
            crate::classify::sent_at(headers).duration_since(SystemTime::UNIX_EPOCH).ok()?,
        )
    })
}
