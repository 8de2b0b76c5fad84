//! The ways in which servers read one path.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// Whether all servers read `path` as it is written. It has no early exit, so it is vectorised.
#[inline]
fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let is_odd = |byte: u8, next: u8| {
        (byte == b'%') | (byte == b'\\') | (byte == b'/') & ((next == b'/') | (next == b'.'))
    };
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    !pairs.fold(bytes.last().is_some_and(|&it| is_odd(it, 0)), |odd, (&a, &b)| odd | is_odd(a, b))
}

/// `path` as a server that tidies paths reads it: without needless escapes, dots and slashes.
pub fn normal_path(path: &str) -> Cow<'_, str> {
    if is_plain(path) {
        return path.into();
    }
    let mut segments = vec![Cow::from("")];
    for raw in path.split('/') {
        let decoded = percent_decode_str(raw).decode_utf8().ok();
        let segment = decoded.filter(|it| !it.contains(['/', '%'])).unwrap_or(raw.into());
        match &*segment {
            "" | "." => {}
            ".." => segments.truncate(segments.len().max(2) - 1),
            _ => segments.push(segment),
        }
    }
    let has_final_slash = path.ends_with('/') || segments.len() == 1;
    (segments.join("/") + if has_final_slash { "/" } else { "" }).into()
}

/// What else a server behind us may take `path` for. It may [tidy](normal_path) it, and before that
/// take `\` for `/`, as URL parsers do, or an escaped slash for a slash.
#[inline]
pub fn other_readings(path: &str) -> Vec<String> {
    if is_plain(path) { Vec::new() } else { read_otherwise(path) }
}

#[cold]
fn read_otherwise(path: &str) -> Vec<String> {
    let slashed = |path: &str, slashes: &[&str]| {
        slashes.iter().fold(path.to_owned(), |path, slash| path.replace(slash, "/"))
    };
    let kinds: [&[&str]; 4] = [&[], &["\\"], &["%2f", "%2F"], &["\\", "%2f", "%2F", "%5c", "%5C"]];
    let mut readings = Vec::from(kinds.map(|it| normal_path(&slashed(path, it)).into_owned()));
    readings.sort_unstable();
    readings.dedup();
    readings.retain(|reading| reading != path);
    readings
}

/// Whether `path` may lead out of a pattern that it matches. Servers differ on what ends a `..`.
pub fn may_climb(path: &str) -> bool {
    Cow::from(percent_decode_str(path)).windows(2).any(|pair| pair == b"..")
}
