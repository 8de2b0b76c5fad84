//! The ways in which servers read one path.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The servers that decode slashes or drop parameters take no longer path. It bounds our work.
const LONGEST_SERVED: usize = 16 << 10;

/// Whether all servers read `path` as it is written. It has no early exit, so it is vectorised.
#[inline]
fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let is_odd = |byte: u8, next: u8| {
        matches!(byte, b'%' | b'\\' | b';') | (byte == b'/') & matches!(next, b'/' | b'.')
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

/// What else a server behind us may take `path` for. It may [tidy](normal_path) it. Before that, it
/// may take `\` or an escaped slash for `/`, drop `;parameters`, and resolve dots as URL parsers do.
#[inline]
pub fn other_readings(path: &str) -> Vec<String> {
    if is_plain(path) { Vec::new() } else { read_otherwise(path) }
}

#[cold]
fn read_otherwise(path: &str) -> Vec<String> {
    // First what a proxy's URL parser passes on, and then what a server makes of that.
    let backslashed = slashed(path, &["\\"]).map(|it| without_dots(&it).unwrap_or(it));
    let passed_on = [Some(path.to_owned()), without_dots(path), backslashed];
    let mut readings = Vec::new();
    for path in passed_on.into_iter().flatten() {
        let mut decoded = Vec::new();
        if path.len() <= LONGEST_SERVED {
            decoded.extend(without_parameters(&path));
            decoded.extend(slashed(&path, &["%2f", "%2F"]));
            decoded.extend(slashed(&path, &["\\", "%2f", "%2F", "%5c", "%5C"]));
        }
        readings.extend(decoded.iter().chain([&path]).map(|it| normal_path(it).into_owned()));
        readings.push(path);
    }
    readings.sort_unstable();
    readings.dedup();
    readings.retain(|reading| reading != path);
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
        let dots = [".", ".."].map(|it| percent_decode_str(segment).eq(it.bytes()));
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

/// Whether `path` may lead out of a pattern that it matches. Servers differ on what ends a `..`.
pub fn may_climb(path: &str) -> bool {
    Cow::from(percent_decode_str(path)).windows(2).any(|pair| pair == b"..")
}
