//! Patterns for the paths that rules apply to.

use crate::{Readings, SettingError, normal_path};

/// A request path. `{name}` stands for any one segment, and a final `*` for any rest. A gRPC
/// method's path is `/package.Service/Method`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathPattern {
    text: String,
    has_parameters: bool,
    is_prefix: bool,
    precision: Precision,
}

/// Orders the patterns that match one path. The first segment in which they differ in kind
/// decides: a literal outranks a `{name}`, and that a `*`. The default is below every pattern's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precision {
    /// Two bits for each of the first 64 segments, from the top.
    kinds: u128,
    /// How much of its segment comes before a `*`.
    stem: usize,
}

impl Precision {
    fn of(pattern: &str) -> Precision {
        const LITERAL: u128 = 3;
        const PARAMETER: u128 = 2;
        const REST: u128 = 1;
        let kind = |segment: &str| match () {
            () if segment.starts_with('{') => PARAMETER,
            () if segment.ends_with('*') => REST,
            () => LITERAL,
        };
        // To end is as exact as a literal, so `/{id}` outranks `/{id}*`.
        let end = (!pattern.ends_with('*')).then_some(LITERAL);
        let kinds = pattern.split('/').map(kind).chain(end).zip((0..u128::BITS).step_by(2));
        let last = pattern.rsplit('/').next().filter(|last| kind(last) == REST);
        Precision {
            kinds: kinds.map(|(kind, above)| kind << (u128::BITS - 2 - above)).sum(),
            stem: last.map_or(0, |last| last.len() - 1),
        }
    }
}

impl PathPattern {
    /// Whether `path` is one of those meant.
    #[inline]
    pub fn matches(&self, path: &str) -> bool {
        let (is_prefix, text) = (self.is_prefix, self.text.as_bytes());
        match (self.has_parameters, is_prefix) {
            (false, false) => path.as_bytes() == text,
            (false, true) => path.as_bytes().starts_with(&text[..text.len() - 1]),
            (true, _) => self.matches_segments(path),
        }
    }

    fn matches_segments(&self, path: &str) -> bool {
        let segment_length = |text: &[u8]| text.iter().take_while(|&&byte| byte != b'/').count();
        let mut pattern = &self.text.as_bytes()[..self.text.len() - usize::from(self.is_prefix)];
        let mut path = path.as_bytes();
        loop {
            (pattern, path) = match (pattern, path) {
                ([], _) => return self.is_prefix || path.is_empty(),
                ([b'/', b'{', name @ ..], [b'/', value @ ..]) => match segment_length(value) {
                    0 => return false,
                    length => (&name[segment_length(name)..], &value[length..]),
                },
                ([wanted, pattern @ ..], [byte, path @ ..]) if wanted == byte => (pattern, path),
                _ => return false,
            };
        }
    }

    /// Whether `path` is one of those meant, both as it is written and tidied, and cannot climb
    /// out. Ask this before granting anything, so that no path gains by its spelling.
    #[inline]
    pub fn surely_matches(&self, path: &str) -> bool {
        self.matches(path) && {
            let readings = Readings::of(path);
            readings.is_plain() || (self.matches_tidied(readings.tidied()) && !readings.may_climb())
        }
    }

    /// The pattern may be written with escapes too.
    fn matches_tidied(&self, tidied: &str) -> bool {
        self.matches(tidied) || PathPattern::from(&*normal_path(&self.text)).matches(tidied)
    }

    /// The first of `patterns` that matches `path` in any of its [`Readings`].
    #[inline]
    pub fn covering<'a>(patterns: &'a [PathPattern], path: &str) -> Option<&'a PathPattern> {
        let readings = Readings::of(path);
        match readings.is_plain() {
            true => patterns.iter().find(|pattern| pattern.matches(path)),
            false => patterns.iter().find(|pattern| readings.iter().any(|it| pattern.matches(it))),
        }
    }

    /// Whether one of `patterns` is [`covering`](Self::covering) `path`. None stand for all.
    pub fn covers(patterns: &[PathPattern], path: &str) -> bool {
        patterns.is_empty() || PathPattern::covering(patterns, path).is_some()
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Greater for a pattern that says more.
    #[inline]
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Checks that it can match anything.
    pub fn validate(&self, field: &str) -> Result<(), SettingError> {
        let text = self.text.strip_suffix('*').unwrap_or(&self.text);
        let is_sound = |segment: &str| {
            let name = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            !name.unwrap_or(segment).contains(['{', '}', '*', '?'])
        };
        let is_valid = self.text == "*" || (text.starts_with('/') && text.split('/').all(is_sound));
        let problem =
            "must start with /, and may have a whole segment as {name} and a * at its end";
        SettingError::require(is_valid, field, &format!("{:?} {problem}", self.text))
    }
}

impl From<&str> for PathPattern {
    fn from(text: &str) -> PathPattern {
        PathPattern {
            text: text.into(),
            has_parameters: text.contains('{'),
            is_prefix: text.ends_with('*'),
            precision: Precision::of(text),
        }
    }
}

crate::text_field!(
    PathPattern,
    TextForm::new(r#"a path, such as "/items/{id}" or "/shop.Stock/*""#)
        .like(&["/items/{id}", "/shop.Stock/*"], r"^(/|\*$)"),
    |text| Some(text.into()),
    |path| path.text.clone()
);

#[cfg(test)]
mod tests {
    use super::*;

    fn precision(pattern: &str) -> Precision {
        PathPattern::from(pattern).precision()
    }

    #[test]
    fn the_first_segment_that_differs_decides_which_pattern_is_more_precise() {
        let rising = [
            "*",
            "/*",
            "/ap*",
            "/api*",
            "/{tenant}/{resource}/export/all",
            "/api/*",
            "/api/{version}*",
            "/api/{version}/*",
            "/api/{v}/export/*",
            "/api/{v}/export/{what}",
            "/api/{v}/export/all",
            "/api/v1/*",
            "/api/v1/export/all",
        ];
        assert!(rising.iter().all(|&it| PathPattern::from(it).matches("/api/v1/export/all")));
        let others = [["/{tenant}/{resource}", "/items/{id}"], ["/{id}*", "/{id}"], ["/*", "/"]];
        for pair in rising.windows(2).chain(others.iter().map(|pair| &pair[..])) {
            assert!(precision(pair[0]) < precision(pair[1]), "{pair:?}");
        }
        assert!(Precision::default() < precision("*"));
        assert!(precision("/a/*") < precision(&"/a".repeat(100)));
    }

    #[test]
    fn a_pattern_matches_what_its_segments_match_one_by_one() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut segments = |kinds: &[&'static str]| -> Vec<_> {
            (0..random.usize(1..5)).map(|_| *random.choice(kinds).unwrap()).collect()
        };
        for round in 0..50_000 {
            let (wanted, given) =
                (segments(&["a", "ab", "{x}", ""]), segments(&["a", "ab", "{x}", ""]));
            let is_prefix = round % 2 == 0;
            let fits = |(at, (own, other)): (usize, (&&str, &&str))| match *own {
                "{x}" => !other.is_empty(),
                _ if is_prefix && at + 1 == wanted.len() => other.starts_with(own),
                _ => own == other,
            };
            let has_room = given.len() == wanted.len() || (is_prefix && given.len() > wanted.len());
            let pattern = format!("/{}{}", wanted.join("/"), if is_prefix { "*" } else { "" });
            assert_eq!(
                PathPattern::from(&*pattern).matches(&format!("/{}", given.join("/"))),
                has_room && wanted.iter().zip(&given).enumerate().all(fits),
                "{pattern} {given:?}"
            );
        }
    }

    #[test]
    fn a_path_surely_matches_only_if_it_also_does_when_tidied_and_cannot_climb() {
        for (pattern, path, is_sure) in [
            ("/a/*", "/a/b%20c//./d", true),
            ("/a/*", "/a/v1..v2%20", true),
            ("/a/{b}", "/a/b%2Fc", true),
            ("/caf%C3%A9/*", "/caf%C3%A9/a", true),
            ("/caf%C3%A9/{a}", "/caf%C3%A9/.", false),
            ("/a/*", "/%61/b", false),
            ("/{a}/b", "/./b", false),
            ("/a/*", "/a/b%5C.%2e%5C..%5Cc", false),
            ("/a/*", "/a/..%00/b", false),
        ] {
            assert_eq!(PathPattern::from(pattern).surely_matches(path), is_sure, "{path}");
        }
    }

    #[test]
    fn the_names_of_parameters_make_no_pattern_more_precise() {
        assert_eq!(precision("/items/{id}"), precision("/items/{item_number}"));
        assert_eq!(precision("/items/{id}*"), precision("/items/{item_number}*"));
    }
}
