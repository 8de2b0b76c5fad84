//! Which priority an HTTP or gRPC request has.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use http::header::{HeaderMap, HeaderName, USER_AGENT};
use http::{Extensions, Method, Request, Uri};
use percent_encoding::percent_decode_str;
use seawall_core::live::Live;
use seawall_core::shared::Shared;
use seawall_core::{
    Network, NetworkSet, PathPattern, Prioritize, Priority, SettingError, normal_path, settings,
    shareable,
};

use crate::ClientIp;

pub(crate) static HEADER: HeaderName = HeaderName::from_static("x-request-priority");
const PROBES: [&str; 5] = ["/livez", "/readyz", "/healthz", "/health", "/grpc.health.v1.Health/*"];
const BOT_AGENTS: [&str; 5] = ["bot/", "bot;", "crawl", "spider", "slurp"];

settings! {
    /// The settings of [`Priorities`]. A request that none of them matches is normal.
    pub struct PrioritySettings {
        /// Paths that are shed last.
        critical: Vec<PathPattern> = Vec::new(),
        /// Paths that are shed before normal ones.
        sheddable: Vec<PathPattern> = Vec::new(),
        /// Paths that are shed first.
        background: Vec<PathPattern> = Vec::new(),
        /// Paths that are never shed. By default `/livez`, `/readyz`, `/healthz`, `/health` and
        /// gRPC's health service.
        probes: Vec<PathPattern> = PROBES.map(Into::into).into(),
        /// The priority of crawlers and bots. By default they are like anybody else.
        bots: Option<Priority> = None,
        /// A request is a bot's if its `User-Agent` has one of these in it, in any letter case.
        bot_agents: Vec<String> = BOT_AGENTS.map(Into::into).into(),
        /// The peers whose `x-request-priority` is believed. Never list a proxy that passes on
        /// what strangers send. By default, none.
        trusted_peers: Vec<Network> = Vec::new(),
    }
}

impl PrioritySettings {
    /// Checks that the settings can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        let PrioritySettings { critical, sheddable, background, probes, .. } = self;
        let lists = [
            ("critical", critical),
            ("sheddable", sheddable),
            ("background", background),
            ("probes", probes),
        ];
        for (field, paths) in lists {
            paths.iter().try_for_each(|path| path.validate(field))?;
        }
        let has_empty = self.bot_agents.iter().any(String::is_empty);
        SettingError::require(!has_empty, "bot_agents", "must not have an empty entry")
    }

    /// A path that a server behind us may read in another way never gains by that.
    fn by_path(&self, path: &str) -> Option<Priority> {
        let written = self.listed(path).filter(|&it| it < Priority::Normal || !may_climb(path));
        let Cow::Owned(tidied) = normal_path(path) else { return written };
        std::cmp::min_by_key(written, self.listed(&tidied), |it| it.unwrap_or_default())
    }

    fn listed(&self, path: &str) -> Option<Priority> {
        let lists = [
            (Priority::Critical, &self.critical),
            (Priority::Sheddable, &self.sheddable),
            (Priority::Background, &self.background),
        ];
        let matches = lists.into_iter().flat_map(|(priority, paths)| {
            paths.iter().filter(|it| it.matches(path)).map(move |it| (it.precision(), priority))
        });
        matches.max().map(|(_, priority)| priority)
    }

    fn as_bot(&self, headers: &HeaderMap) -> Option<Priority> {
        let (priority, agent) = (self.bots?, headers.get(USER_AGENT)?.as_bytes());
        let has = |part: &String| {
            agent.windows(part.len()).any(|it| it.eq_ignore_ascii_case(part.as_bytes()))
        };
        self.bot_agents.iter().any(has).then_some(priority)
    }
}

/// Whether `path` may lead out of a pattern that it matches. Servers differ on what ends a `..`.
fn may_climb(path: &str) -> bool {
    Cow::from(percent_decode_str(path)).windows(2).any(|pair| pair == b"..")
}

struct State {
    rules: PrioritySettings,
    trusted: NetworkSet,
    /// Whether anything but a probe can have a priority.
    has_rules: bool,
}

impl State {
    fn new(rules: PrioritySettings) -> Result<State, SettingError> {
        rules.validate()?;
        let has_rules = rules != PrioritySettings::default().probes(rules.probes.clone());
        Ok(State { trusted: rules.trusted_peers.iter().copied().collect(), has_rules, rules })
    }
}

struct Current(Live<State>);

shareable!(State);
shareable!(Current);

/// A request without its body, as the user's functions see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Head<'a> {
    /// The method.
    pub method: &'a Method,
    /// The target.
    pub uri: &'a Uri,
    /// The headers.
    pub headers: &'a HeaderMap,
    /// What outer layers have added, such as the authenticated user.
    pub extensions: &'a Extensions,
}

impl<'a, B> From<&'a Request<B>> for Head<'a> {
    fn from(request: &'a Request<B>) -> Head<'a> {
        let (headers, extensions) = (request.headers(), request.extensions());
        Head { method: request.method(), uri: request.uri(), headers, extensions }
    }
}

type Chooser = dyn Fn(Head<'_>) -> Option<Priority> + Send + Sync;

/// Chooses a request's priority. The first of these that applies decides: a probe's path, the
/// user's function, a trusted peer's header, a bot's `User-Agent`, the most precise path.
///
/// The header is always removed, so that a stranger's claim is never passed on.
#[derive(Clone)]
pub struct Priorities {
    settings: Shared<Current>,
    function: Option<Arc<Chooser>>,
}

impl Priorities {
    /// Priorities by `settings`.
    pub fn new(settings: PrioritySettings) -> Result<Priorities, SettingError> {
        let settings = Shared::new(Current(Live::new(State::new(settings)?)));
        Ok(Priorities { settings, function: None })
    }

    /// The settings in force.
    pub fn settings(&self) -> PrioritySettings {
        self.settings.0.load().rules.clone()
    }

    /// Changes the settings of all clones.
    pub fn update(&self, settings: PrioritySettings) -> Result<(), SettingError> {
        State::new(settings).map(|state| self.settings.0.set(state))
    }

    /// Asks `function` too.
    #[must_use]
    pub fn with(
        self,
        function: impl Fn(Head<'_>) -> Option<Priority> + Send + Sync + 'static,
    ) -> Priorities {
        Priorities { function: Some(Arc::new(function)), ..self }
    }
}

impl<B> Prioritize<Request<B>> for Priorities {
    #[inline]
    fn priority(&self, request: &mut Request<B>) -> Option<Priority> {
        let is_claimed = crate::seldom::get(request.headers(), &HEADER).is_some();
        let claim = is_claimed.then(|| request.headers_mut().remove(&HEADER)).flatten();
        let state = self.settings.0.load();
        let (settings, path) = (&state.rules, request.uri().path());
        if settings.probes.iter().any(|probe| probe.matches(path)) && !may_climb(path) {
            return Some(Priority::Probe);
        }
        if !state.has_rules && self.function.is_none() {
            return None;
        }
        let claimed = || {
            let (claim, peer) = (claim?, ClientIp::peer(request.extensions())?);
            state.trusted.contains(peer).then_some(())?;
            Priority::named(claim.to_str().ok()?.trim())
        };
        (self.function.as_ref().and_then(|function| function((&*request).into())))
            .or_else(claimed)
            .or_else(|| settings.as_bot(request.headers()))
            .or_else(|| settings.by_path(path))
    }
}

impl fmt::Debug for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.0.load().rules.fmt(f)
    }
}
