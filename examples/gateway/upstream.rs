//! Where requests go.

use std::str::FromStr;

use http::Uri;
use seawall::PathPattern;

/// An `http://` URL, which may have a path to put before each request's.
#[derive(Clone)]
pub(crate) struct Upstream {
    url: String,
    has_path: bool,
}

impl FromStr for Upstream {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Upstream, &'static str> {
        let is_plain = |uri: &Uri| uri.scheme_str() == Some("http") && uri.query().is_none();
        let uri = text.parse().ok().filter(is_plain);
        let uri =
            uri.ok_or("must be a plain HTTP URL without a query, such as http://127.0.0.1:9000")?;
        let url = uri.to_string().trim_end_matches('/').into();
        Ok(Upstream { url, has_path: uri.path() != "/" })
    }
}

impl Upstream {
    /// Where a request for `target` goes, unless that is no path or may lead out of ours.
    pub(crate) fn locate(&self, target: &Uri) -> Option<Uri> {
        let may_climb = || !PathPattern::from("/*").surely_matches(target.path());
        if !target.path().starts_with('/') || self.has_path && may_climb() {
            return None;
        }
        format!("{}{}", self.url, target.path_and_query()?).parse().ok()
    }
}
