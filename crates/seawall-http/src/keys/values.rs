//! Reads a key's value out of a request.

use std::borrow::Cow;
use std::fmt::Write;

use http::header::{COOKIE, HOST};
use http::{HeaderMap, Request};
use seawall_core::Readings;
use seawall_core::key::{KeyBy, KeyText, Keys};

use super::HttpKeys;

/// The one value among `values`. If they differ, `text` is marked as ambiguous.
fn sole<T: PartialEq + AsRef<[u8]>>(
    text: &mut KeyText,
    mut values: impl Iterator<Item = T>,
) -> Option<T> {
    let first = values.next()?;
    text.is_ambiguous |= values.any(|other| other != first);
    (!text.is_ambiguous && !first.as_ref().is_empty()).then_some(first)
}

/// The values of the cookie `name`. Frameworks ignore the spaces around a name or a value.
fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let lines = headers.get_all(COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';')).filter_map(|pair| {
        let rest = pair.trim_ascii().strip_prefix(name.as_bytes())?;
        Some(rest.trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start())
    })
}

/// The template of the axum route that matched, and the whole path that it matched.
fn matched_route<B>(_request: &Request<B>) -> Option<(&str, &str)> {
    #[cfg(feature = "axum")]
    if let Some(template) = _request.extensions().get::<axum::extract::MatchedPath>() {
        let original = _request.extensions().get::<axum::extract::OriginalUri>();
        return Some((template.as_str(), original.map_or(_request.uri(), |uri| &uri.0).path()));
    }
    None
}

fn parameter<'a>(name: &str, (template, path): (&str, &'a str)) -> Option<Cow<'a, [u8]>> {
    let is_it =
        |segment: &str| segment.strip_prefix('{').and_then(|it| it.strip_suffix('}')) == Some(name);
    let (_, value) =
        template.split('/').zip(path.split('/')).find(|(segment, _)| is_it(segment))?;
    Some(percent_encoding::percent_decode_str(value).into())
}

impl HttpKeys {
    #[inline(never)]
    pub(super) fn write_value<B>(
        &self,
        request: &Request<B>,
        by: &KeyBy,
        template: Option<&str>,
        text: &mut KeyText,
    ) -> Option<()> {
        let (uri, headers) = (request.uri(), request.headers());
        let template = template.or(self.route.as_ref().map(|route| route.0.as_str()));
        match by {
            KeyBy::Ip => write!(text, "{}", self.caller(request)?).ok()?,
            KeyBy::Host => {
                let authority = uri.authority().map(|it| it.as_str().as_bytes());
                let host = authority
                    .or_else(|| Some(sole(text, headers.get_all(HOST).iter())?.as_bytes()))?;
                let after_credentials = host.rsplit(|&byte| byte == b'@').next()?;
                after_credentials.iter().for_each(|byte| text.push(&[byte.to_ascii_lowercase()]));
            }
            KeyBy::Path => text.push(Readings::of(uri.path()).tidied().as_bytes()),
            KeyBy::Route => {
                text.push(matched_route(request).map(|route| route.0).or(template)?.as_bytes())
            }
            // Whatever the content type, which servers do not check.
            KeyBy::GrpcMethod => text.push(uri.path().as_bytes()),
            KeyBy::Header(name) => {
                let value = sole(text, headers.get_all(name).iter())?;
                text.push(value.as_bytes());
            }
            KeyBy::Cookie(name) => {
                let value = sole(text, cookies(headers, name))?;
                text.push(value);
            }
            KeyBy::Query(name) => {
                let pairs = form_urlencoded::parse(uri.query()?.as_bytes());
                let values = pairs.filter(|pair| pair.0 == *name).map(|pair| pair.1.into_owned());
                let value = sole(text, values)?;
                text.push(value.as_bytes());
            }
            KeyBy::Param(name) => {
                let path = Readings::of(uri.path());
                let own = template.map(|template| (template, path.tidied()));
                let routes = own.into_iter().chain(matched_route(request));
                text.push(&routes.filter_map(|route| parameter(name, route)).next()?);
            }
            KeyBy::Custom(name) => {
                let mut functions = self.functions.iter().flat_map(|functions| &functions.keys);
                let Some((_, function)) = functions.rfind(|function| function.0 == *name) else {
                    self.state.warnings.no_function(name);
                    return None;
                };
                function(request.into(), text)?;
            }
            KeyBy::All(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let mut value = KeyText::default();
                    let found = self.write_value(request, part, template, &mut value);
                    text.is_ambiguous |= value.is_ambiguous;
                    found?;
                    text.push(&b"|"[..index.min(1)]);
                    // Escaped, so that no two combinations read the same.
                    for &byte in value.as_bytes() {
                        text.push(&[b'\\', byte][usize::from(!b"|\\".contains(&byte))..]);
                    }
                }
            }
        }
        Some(())
    }
}
