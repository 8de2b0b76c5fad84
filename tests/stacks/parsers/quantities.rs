//! Times, rates, shares, sizes and networks: what is read is written so that it reads the same.

use std::fmt::Debug;
use std::time::Duration;

use seawall_core::settings::read::serde::de::value::{Error, StrDeserializer};
use seawall_core::settings::read::{Detail, Field, Value};
use seawall_core::{Network, Percent, Rate, Size};

pub(crate) const SAMPLES: &[&str] = &[
    "250ms",
    "1m30s",
    "1.5 hours",
    "２ｓ",
    "584942417355y",
    "100/s",
    "20/10s",
    "1,000 requests per min",
    "50 qps",
    "99.9%",
    ".5 percent",
    "64KiB",
    "1.5 MB",
    "1_000 bytes",
    "15EiB",
    "10.0.0.0/8",
    "fd00::/8",
];

fn read<T: Field>(text: &str) -> Option<T> {
    T::read(StrDeserializer::<Error>::new(text)).ok()
}

fn comes_back<T: Field + PartialEq + Debug>(text: &str) {
    let Some(value) = read::<T>(text) else { return };
    let Value::Text(written) = value.write(Detail::Changes) else { panic!("{value:?} is no text") };
    assert_eq!(read(&written), Some(value), "written as {written}");
}

pub(crate) fn check(input: &[u8]) {
    let text = &*String::from_utf8_lossy(input);
    comes_back::<Duration>(text);
    comes_back::<Rate>(text);
    comes_back::<Percent>(text);
    comes_back::<Size>(text);
    comes_back::<Network>(text);

    let digits: String = text.chars().filter(char::is_ascii_digit).take(13).collect();
    if let Ok(number) = digits.parse() {
        assert_eq!(read(&format!("{digits}ms")), Some(Duration::from_millis(number)));
        assert_eq!(read(&format!("{digits}B")), Some(Size(number)));
        assert_eq!(read(&format!("{digits}/min")), number.try_into().ok().map(Rate::per_minute));
    }
}

#[test]
fn the_samples_are_read() {
    fn count<T: Field>() -> usize {
        SAMPLES.iter().filter(|text| read::<T>(text).is_some()).count()
    }

    let kinds =
        [count::<Duration>, count::<Rate>, count::<Percent>, count::<Size>, count::<Network>];
    assert_eq!(kinds.map(|count| count()), [4, 4, 2, 4, 2]);
    assert_eq!(read::<Duration>("584942417355y"), None, "the one that is too long");
}
