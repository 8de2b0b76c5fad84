//! Where in Seawall's rules a resource belongs.

use seawall_core::PathPattern;

use crate::fields::Read;
use crate::report::{Notes, quoted};

pub(crate) const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// A route of the chosen server, such as `GET /items/{id}`.
    Route(String),
    /// A client, for a function or a dependency.
    Client(String),
    /// A server of the resource's own name, for rules that need a key, which a function lacks.
    Server(String),
}

impl Place {
    pub(crate) fn of(resource: &str, is_regex: bool, notes: &mut Notes) -> Read<Place> {
        let (name, is_prefix) =
            if is_regex { literal(resource)? } else { (resource.into(), false) };
        let (method, path) = match name.split_once(':') {
            Some((method, path)) if METHODS.contains(&method) => (format!("{method} "), path),
            _ => (String::new(), &*name),
        };
        Ok(match (path.starts_with('/'), is_prefix) {
            (true, false) => Place::Route(method + &route(path, notes)?),
            (true, true) => {
                notes.differs("all matching paths count together, and not each by itself");
                Place::Route(method + &route(path, notes)? + "*")
            }
            (false, true) => {
                notes.differs("it gives defaults, which a matching client's own table replaces");
                Place::Client(name + "*")
            }
            (false, false) if name.contains('*') => {
                let name = name.replace('*', "%2A");
                notes.differs(format!("it is named {}, as * makes a pattern", quoted(&name)));
                Place::Client(name)
            }
            (false, false) => Place::Client(name),
        })
    }

    /// The place for those of the resource's rules that tell requests apart.
    pub(crate) fn keyed(self, main_server: &str, notes: &mut Notes) -> Read<Place> {
        let Place::Client(name) = self else { return Ok(self) };
        if name.ends_with('*') {
            return Err("it needs a key, which the functions that it matches do not have".into());
        }
        if name == main_server {
            return Err("it needs a server of its own name: give the main one another".into());
        }
        notes.needs_code(format!(
            "a function has no keys, so this does nothing until `wall.server({})` is around the \
             handler that calls it",
            quoted(&name)
        ));
        Ok(Place::Server(name))
    }

    /// The same for routes that differ only in the names of their parameters.
    pub(crate) fn shape(&self) -> Place {
        let Place::Route(route) = self else { return self.clone() };
        let segments = route.split('/').map(|it| if it.starts_with('{') { "{}" } else { it });
        Place::Route(segments.collect::<Vec<_>>().join("/"))
    }

    /// A route's method, which may be empty, and its path.
    pub(crate) fn route(&self) -> Option<(&str, &str)> {
        let Place::Route(route) = self else { return None };
        Some(route.split_once(' ').unwrap_or(("", route)))
    }

    /// The names of a route's parameters, in order.
    pub(crate) fn parameters(&self) -> Vec<&str> {
        let Place::Route(route) = self else { return Vec::new() };
        route.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}')).collect()
    }
}

/// The text that `regex` matches, and whether anything may follow it.
fn literal(regex: &str) -> Read<(String, bool)> {
    let regex = regex.strip_prefix('^').unwrap_or(regex);
    let (mut text, mut rest) = (String::new(), regex.chars());
    let refusal = || "a regular expression is imported only as plain text with a final .*".into();
    loop {
        match rest.as_str() {
            "" | "$" if text.is_empty() => return Err(refusal()),
            "" | "$" => return Ok((text, false)),
            ".*" | ".*$" => return Ok((text, true)),
            _ => {}
        }
        let plain = match rest.next() {
            Some('\\') => rest.next().filter(|it| it.is_ascii_punctuation() && *it != '*'),
            other => other.filter(|it| !r".^$*+?()[]{}|".contains(*it)),
        };
        text.push(plain.ok_or_else(refusal)?);
    }
}

/// Spring's path pattern as Seawall's.
fn route(path: &str, notes: &mut Notes) -> Read<String> {
    let last = path.matches('/').count();
    let segment = |(index, segment): (usize, &str)| {
        let parameter = segment.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        match parameter.map(|it| it.split_once(':')) {
            _ if index == last && (segment == "**" || segment.starts_with("{*")) => {
                notes.differs("it covers all below its last slash, whichever handler that has");
                Ok("*".into())
            }
            Some(Some((name, _))) => {
                notes.differs(format!("the parameter {} matches any segment", quoted(name)));
                Ok(format!("{{{name}}}"))
            }
            _ if segment == "*" => Ok(format!("{{any{index}}}")),
            _ if segment.contains('*') => Err("a route has no * inside a path or a segment"),
            _ => Ok(segment.into()),
        }
    };
    let route = path.split('/').enumerate().map(segment).collect::<Result<Vec<_>, _>>()?.join("/");
    if PathPattern::from(&*route).validate("").is_err() || route.contains(char::is_whitespace) {
        return Err("a route has no spaces, no query, and only whole segments as {name}".into());
    }
    Ok(route)
}
