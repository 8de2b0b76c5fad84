//! Paths and their patterns: tidying is final, and every shortcut agrees with the long way.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use seawall_core::{PathIndex, PathPattern, Readings, normal_path};

/// A path, and then a pattern on each line.
pub(crate) const SAMPLES: &[&str] = &[
    "/items/7\n/items/{id}\n/items/*\n*",
    "/a/../%61dmin//./x/\n/admin/{a}/\n/adm*\n/{a}/{b}/*",
    "/a%2Fb/%2e%2E/%2561/%ff/..\n/\n/{a}/b*",
    "/shop.Stock/Get\n/shop.Stock/*\n/shop.Stock/Get",
    "/files/caf%C3%A9%20au%20lait.pdf\n/files/{name}\n/files/caf%C3%A9*\n/files/café*",
    "/a/b%2f..%2Fc\n/a/{b}\n/a/c\n/a/*",
    "/a/b%5c..%5Cc\n/a/{b}\n/a/c",
    "/a//%2e%2E/b\n/a/b\n/b",
    "/a;v=1/b\\..\\c/..;/d\n/a/d\n/a*",
];

pub(crate) fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut lines = text.split('\n');
    let path = lines.next().unwrap();
    let tidied = normal_path(path);
    assert_eq!(normal_path(&tidied), tidied);
    assert!(!tidied.contains("//"), "{tidied}");
    assert!(tidied.split('/').skip(1).all(|it| it != "." && it != ".."), "{tidied}");

    // A target such as `*` must be readable too, but no server takes it for a path.
    assert!(Readings::of(path).iter().any(|it| it == tidied));
    let path = &format!("/{}", path.strip_prefix('/').unwrap_or(path));
    let expected = all_readings(path);
    // The second time, they are remembered.
    for readings in [Readings::of(path), Readings::of(path)] {
        assert_eq!((readings.iter().next(), readings.tidied()), (Some(&**path), &*tidy(path)));
        let mut found = Vec::from_iter(readings.iter());
        found.sort_unstable();
        assert_eq!(found, Vec::from_iter(&expected));
    }
    let climbs = expected.iter().any(|it| it.split('/').skip(1).any(|segment| segment == ".."));

    let patterns: Vec<_> =
        lines.map(PathPattern::from).filter(|it| it.validate("").is_ok()).collect();
    for pattern in &patterns {
        assert!(pattern.matches(&pattern.as_str().replace(['{', '}', '*'], "x")), "{pattern:?}");
        assert!(!pattern.surely_matches(path) || (pattern.matches(path) && !climbs), "{pattern:?}");
    }
    let covers = |&at: &usize| expected.iter().any(|it| patterns[at].matches(it));
    let covering = Vec::from_iter((0..patterns.len()).filter(covers));
    assert_eq!(PathPattern::covering(&patterns, path), covering.first().map(|&at| &patterns[at]));
    assert_eq!(*PathIndex::new(patterns).matching(path), covering);
}

/// Every proxy before every server, whether or not the path gives them anything to do.
fn all_readings(path: &str) -> BTreeSet<String> {
    let mut readings = BTreeSet::new();
    for passed_on in [path.into(), resolved(path), resolved(&path.replace('\\', "/"))] {
        if passed_on.len() <= 16 << 10 {
            let names = passed_on.split('/').map(|it| it.split(';').next().unwrap());
            let slashed = passed_on.replace("%2f", "/").replace("%2F", "/");
            let backslashed = slashed.replace("%5c", "/").replace("%5C", "/").replace('\\', "/");
            let decoded = [Vec::from_iter(names).join("/"), slashed, backslashed];
            readings.extend(decoded.iter().map(|it| tidy(it)));
        }
        readings.extend([tidy(&passed_on), passed_on]);
    }
    readings
}

fn tidy(path: &str) -> String {
    let mut kept = Vec::new();
    for raw in path.split('/') {
        let decoded = percent_decode_str(raw).decode_utf8().ok();
        match decoded.filter(|it| !it.contains(['/', '%'])).as_deref().unwrap_or(raw) {
            "" | "." => {}
            ".." => drop(kept.pop()),
            name => kept.push(name.to_owned()),
        }
    }
    kept.extend(path.ends_with('/').then(String::new));
    format!("/{}", kept.join("/"))
}

/// As a URL parser resolves dots.
fn resolved(path: &str) -> String {
    let dots = |segment: &str| segment.to_ascii_lowercase().replace("%2e", ".");
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match &*dots(segment) {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    let last = dots(path.rsplit('/').next().unwrap());
    kept.extend(matches!(&*last, "." | "..").then_some(""));
    format!("/{}", kept.join("/"))
}
