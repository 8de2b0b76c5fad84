//! The ways in which servers read one path.

use std::borrow::Cow;

use percent_encoding::{percent_decode, percent_decode_str};

/// The servers that decode slashes or drop parameters take no longer path. It bounds our work.
const LONGEST_SERVED: usize = 16 << 10;

/// Whether all servers read `path` as it is written. It has no early exit, so it is vectorised.
#[inline]
pub(crate) fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let is_odd = |byte: u8, next: u8| {
        matches!(byte, b'%' | b'\\' | b';') | (byte == b'/') & matches!(next, b'/' | b'.')
    };
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    !pairs.fold(bytes.last().is_some_and(|&it| is_odd(it, 0)), |odd, (&a, &b)| odd | is_odd(a, b))
}

/// `path` as a server that tidies paths reads it: without needless escapes, dots and slashes.
pub fn normal_path(path: &str) -> Cow<'_, str> {
    if is_plain(path) { path.into() } else { tidy(path).into() }
}

pub(crate) fn tidy(path: &str) -> String {
    let mut tidied = Vec::with_capacity(path.len() + 1);
    for raw in path.as_bytes().split(|&byte| byte == b'/') {
        let slash = tidied.len();
        tidied.push(b'/');
        push_decoded(&mut tidied, raw);
        match tidied[slash + 1..] {
            [] | [b'.'] => tidied.truncate(slash),
            [b'.', b'.'] => {
                tidied.truncate(tidied[..slash].iter().rposition(|&it| it == b'/').unwrap_or(0));
            }
            _ => {}
        }
    }
    if path.ends_with('/') || tidied.is_empty() {
        tidied.push(b'/');
    }
    String::from_utf8(tidied).expect("each segment is text")
}

/// A segment stays as it is if decoding gives no text, or text that could be decoded or split again.
fn push_decoded(path: &mut Vec<u8>, segment: &[u8]) {
    let start = path.len();
    if segment.contains(&b'%') {
        percent_decode(segment).for_each(|byte| path.push(byte));
        let decoded = &path[start..];
        if !decoded.contains(&b'/') && !decoded.contains(&b'%') && str::from_utf8(decoded).is_ok() {
            return;
        }
        path.truncate(start);
    }
    path.extend_from_slice(segment);
}

/// Whether no server does more to `path` than to tidy it, as with escaped spaces and letters.
fn is_only_tidied(path: &str) -> bool {
    let is_disputed = |at: usize| {
        matches!(
            path.as_bytes()[at..],
            [b'\\' | b';', ..]
                | [b'/', b'.', ..]
                | [b'%', b'2', b'e' | b'E' | b'f' | b'F', ..]
                | [b'%', b'5', b'c' | b'C', ..]
        )
    };
    path.starts_with('/') && !(0..path.len()).any(is_disputed)
}

/// The readings of servers that do more to `path` than to tidy it.
pub(crate) fn further_readings(path: &str) -> Vec<String> {
    if is_only_tidied(path) {
        return Vec::new();
    }
    // First what a proxy's URL parser passes on, and then what a server makes of that.
    let backslashed = slashed(path, &["\\"]).map(|it| without_dots(&it).unwrap_or(it));
    let passed_on = Vec::from_iter([without_dots(path), backslashed].into_iter().flatten());
    let arriving = passed_on.iter().map(String::as_str).chain([path]);
    let decoded = arriving.filter(|it| it.len() <= LONGEST_SERVED).flat_map(|it| {
        let any_slash = ["\\", "%2f", "%2F", "%5c", "%5C"];
        [without_parameters(it), slashed(it, &["%2f", "%2F"]), slashed(it, &any_slash)]
    });
    let mut readings = Vec::from_iter(decoded.flatten().map(|it| normal_path(&it).into_owned()));
    readings.extend(passed_on.iter().map(|it| normal_path(it).into_owned()));
    readings.extend(passed_on);
    readings.sort_unstable();
    readings.dedup();
    readings
}

fn slashed(path: &str, slashes: &[&str]) -> Option<String> {
    let replaced = || slashes.iter().fold(path.to_owned(), |path, slash| path.replace(slash, "/"));
    slashes.iter().any(|slash| path.contains(slash)).then(replaced)
}

fn without_parameters(path: &str) -> Option<String> {
    let names = path.split('/').map(|segment| segment.split_once(';').map_or(segment, |it| it.0));
    path.contains(';').then(|| Vec::from_iter(names).join("/"))
}

/// Unlike tidying, this keeps empty segments, so `..` may take one of those away.
fn without_dots(path: &str) -> Option<String> {
    let (mut segments, mut has_dots, mut ends_in_dots) = (Vec::new(), false, false);
    for segment in path.split('/') {
        let may_be_dots = segment.starts_with(['.', '%']);
        let dots = [".", ".."].map(|it| may_be_dots && percent_decode_str(segment).eq(it.bytes()));
        match dots {
            [true, _] => {}
            [_, true] => segments.truncate(segments.len().max(2) - 1),
            _ => segments.push(segment),
        }
        ends_in_dots = dots.contains(&true);
        has_dots |= ends_in_dots;
    }
    segments.extend(ends_in_dots.then_some(""));
    has_dots.then(|| segments.join("/"))
}

/// Whether a segment of `path` begins with `..`. Servers differ on what ends one.
pub(crate) fn may_climb(path: &str) -> bool {
    let is_slash = |byte: &u8| matches!(byte, b'/' | b'\\');
    !is_only_tidied(path)
        && Cow::from(percent_decode_str(path)).split(is_slash).any(|it| it.starts_with(b".."))
}
