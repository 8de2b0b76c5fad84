//! Limits on the size and type of request bodies.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
//! use seawall_core::Size;
//! use seawall_http::{RequestCheck, RequestCheckSettings, RespondLayer};
//! use tower::{Service, ServiceBuilder};
//!
//! let check = RequestCheck::new("api", [RequestCheckSettings::default().max_body(Size(4))])?;
//! let mut server = ServiceBuilder::new()
//!     .layer(RespondLayer::new())
//!     .layer(check.layer())
//!     .service_fn(async |_| Ok::<_, std::io::Error>(http::Response::new(String::new())));
//!
//! let response = server.call(http::Request::new(String::from("too long"))).await?;
//! assert_eq!(response.status(), 413);
//! # Ok(()) }
//! ```

mod body;
mod layer;
mod settings;

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{Method, Request, Version};
use seawall_core::admit::{Admission, NoWait, Policy};
use seawall_core::live::Live;
use seawall_core::meter::Meter;
use seawall_core::shared::Shared;
use seawall_core::{
    Problem, Readings, Rejection, RejectionKind, Resource, SettingError, shareable,
};

pub use body::Limited;
pub use layer::{RequestCheckLayer, RequestCheckService, ResponseFuture};
pub use settings::RequestCheckSettings;

use crate::deadline::digits;

/// Refuses a request whose body is too large, or of the wrong type.
///
/// As a [`Policy`] it reads only the head, so it cannot see a body of undeclared length grow. Its
/// [`layer`](Self::layer) also counts the bytes.
#[derive(Clone, Debug)]
pub struct RequestCheck(Shared<State>);

#[derive(Debug)]
struct State {
    meter: Meter,
    rules: Live<Rules>,
}

shareable!(State);

#[derive(Debug)]
struct Rules(Vec<Rule>);

shareable!(Rules);

#[derive(Debug)]
struct Rule {
    settings: RequestCheckSettings,
    meter: Meter,
}

impl RequestCheck {
    /// A check that reports as `resource`. Of the rules that set a limit, the one with the most
    /// precise path decides, and the first among equals. So it is with content types.
    pub fn new(
        resource: impl Into<Resource>,
        rules: impl IntoIterator<Item = RequestCheckSettings>,
    ) -> Result<RequestCheck, SettingError> {
        let meter = Meter::new(&resource.into(), "check");
        let rules = Live::new(Rules::new(&meter, rules)?);
        Ok(RequestCheck(Shared::new(State { meter, rules })))
    }

    /// Replaces the rules, for all clones and their services. A body that is on its way keeps the
    /// limit that it began with.
    pub fn update(
        &self,
        rules: impl IntoIterator<Item = RequestCheckSettings>,
    ) -> Result<(), SettingError> {
        let rules = Rules::new(&self.0.meter, rules)?;
        if !rules.settings().eq(self.0.rules.load().settings()) {
            self.0.rules.set(rules);
        }
        Ok(())
    }

    /// The rules now.
    pub fn settings(&self) -> Vec<RequestCheckSettings> {
        self.0.rules.load().settings().cloned().collect()
    }

    /// The layer. It checks the head, and hands on the body as a [`Limited`].
    pub fn layer(&self) -> RequestCheckLayer {
        RequestCheckLayer(self.clone())
    }
}

impl Rules {
    fn new(
        meter: &Meter,
        rules: impl IntoIterator<Item = RequestCheckSettings>,
    ) -> Result<Rules, SettingError> {
        let rules = rules.into_iter().map(|settings| {
            settings.validate()?;
            Ok(Rule { meter: meter.clone().observe_only(settings.observe_only), settings })
        });
        rules.collect::<Result<_, _>>().map(Rules)
    }

    fn settings(&self) -> impl Iterator<Item = &RequestCheckSettings> {
        self.0.iter().map(|rule| &rule.settings)
    }

    /// The rules that decide, among those that `speak`: one for each reading of the path, since the
    /// router may take any. A rule that observes never displaces one that enforces.
    fn deciding(
        &self,
        path: &Readings<'_>,
        speak: impl Fn(&RequestCheckSettings) -> bool,
        observe_only: bool,
    ) -> impl Iterator<Item = &Rule> {
        let best = move |path: &str| {
            let rules = self.0.iter().rev();
            rules
                .filter(|rule| rule.settings.observe_only == observe_only && speak(&rule.settings))
                .filter_map(|rule| Some((rule.settings.precision(path)?, rule)))
                .max_by_key(|(precision, _)| *precision)
                .map(|(_, rule)| rule)
        };
        path.iter().filter_map(best)
    }

    fn limit(&self, path: &Readings<'_>, observe_only: bool) -> Option<(u64, &Meter)> {
        self.deciding(path, |rule| rule.max_body.is_some(), observe_only)
            .filter_map(|rule| Some((rule.settings.max_body?.0, &rule.meter)))
            .min_by_key(|(limit, _)| *limit)
    }

    /// Counts and gives the rejection for a body of at least `length` bytes.
    fn refusal<B>(&self, request: &Request<B>, length: u64) -> Option<Rejection> {
        let path = &Readings::of(request.uri().path());
        let fault = |observe_only| {
            if let Some((limit, meter)) = self.limit(path, observe_only)
                && length > limit
            {
                return meter.enforce(too_large(meter, limit));
            }
            let mut rules = self.deciding(path, |it| !it.content_types.is_empty(), observe_only);
            let Rule { settings, meter } = rules.find(|rule| {
                // With two, the handler might read either.
                let given = request.headers().get_all(CONTENT_TYPE);
                given.iter().next().is_none() || !given.iter().all(|it| rule.settings.takes(it))
            })?;
            let wanted = format_args!("must be {}", settings.content_types.join(" or "));
            let problem = Problem::at("content-type", wanted);
            meter.enforce(meter.rejection(RejectionKind::UnsupportedType).with_problems([problem]))
        };
        fault(false).or_else(|| self.0.iter().any(|it| it.meter.observes()).then(|| fault(true))?)
    }
}

#[cold]
fn too_large(meter: &Meter, limit: u64) -> Rejection {
    let problem = Problem::new(format_args!("the body must be at most {limit} bytes"));
    meter.rejection(RejectionKind::TooLarge).with_problems([problem])
}

/// How long the head says that the body is at least, or `None` if it says that there is none.
#[inline]
fn announced<B>(request: &Request<B>) -> Option<u64> {
    let headers = request.headers();
    let lengths = headers.get_all(CONTENT_LENGTH).iter().map(|it| digits(it.as_bytes()));
    let may_have_body = match lengths.max() {
        Some(Some(length @ 1..)) => return Some(length),
        _ if headers.contains_key(TRANSFER_ENCODING) => true,
        Some(length) => length.is_none(),
        // From HTTP/2 on, a body needs no header to announce it.
        None => {
            request.version() >= Version::HTTP_2
                && (headers.contains_key(CONTENT_TYPE)
                    || [Method::POST, Method::PUT, Method::PATCH].contains(request.method()))
        }
    };
    may_have_body.then_some(0)
}

impl<B> Policy<Request<B>> for RequestCheck {
    type Permit = ();
    type Wait = NoWait<()>;

    #[inline]
    fn admit(&self, request: &Request<B>) -> Admission<(), NoWait<()>> {
        let refusal =
            announced(request).and_then(|length| self.0.rules.load().refusal(request, length));
        refusal.map_or(Admission::Go(None), Admission::Reject)
    }
}
