//! Deadline headers: the shortest that is well formed counts, and passing it on never adds time.

use std::time::Duration;

use http::{HeaderValue, Request};
use seawall_core::protocol::Deadlines;
use seawall_http::Http;

/// A line for each of [`NAMES`], in turn.
pub(crate) const SAMPLES: &[&str] =
    &["100m\n250\n300", "99999999H\n\n0", "1n", "5S\n 7 \n9\n20u", "\n18446744073709551616", "3M"];

const NAMES: [&str; 3] = ["grpc-timeout", "x-request-timeout-ms", "x-envoy-expected-rq-timeout-ms"];

fn model(name: &str, text: &str) -> Option<Duration> {
    let text = text.trim_ascii();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = text.strip_suffix(unit).filter(|it| !it.is_empty())?;
    let number = digits.parse().unwrap_or(u64::MAX);
    if name != NAMES[0] {
        let is_limit = unit.is_empty() && (number > 0 || name == NAMES[1]);
        return is_limit.then(|| Duration::from_millis(number));
    }
    let nanos = [1, 1_000, 1_000_000, 1_000_000_000, 60_000_000_000, 3_600_000_000_000];
    let at = ["n", "u", "m", "S", "M", "H"].iter().position(|it| *it == unit)?;
    (digits.len() <= 8).then(|| Duration::from_nanos(nanos[at]) * number as u32)
}

pub(crate) fn check(input: &[u8]) {
    let (mut request, mut limits) = (Request::new(()), Vec::new());
    for (name, line) in NAMES.into_iter().cycle().zip(input.split(|&byte| byte == b'\n')) {
        if let Ok(value) = HeaderValue::from_bytes(line) {
            request.headers_mut().append(name, value);
            limits.extend(model(name, &String::from_utf8_lossy(line)));
        }
    }
    let announced = Http::new().announced(&request);
    assert_eq!(announced, limits.into_iter().min());

    let Some(left) = announced else { return };
    for content_type in ["text/plain", "application/grpc"] {
        let mut next = Request::builder().header("content-type", content_type).body(()).unwrap();
        Http::new().stamp(&mut next, left);
        let stamped = Http::new().announced(&next).unwrap();
        assert!(!stamped.is_zero() && stamped <= left.max(Duration::from_millis(1)), "{next:?}");
        assert!(stamped >= left.min(Duration::from_secs(1 << 32)) / 2, "{next:?}");
    }
}
