//! Which priority an HTTP or gRPC request has.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use http::header::{HeaderMap, HeaderName, USER_AGENT};
use http::{Extensions, Method, Request, Uri};
use seawall_core::live::Live;
use seawall_core::shared::Shared;
use seawall_core::{
    Network, NetworkSet, PathPattern, Prioritize, Priority, Readings, SettingError, settings,
    shareable,
};

use crate::{ClientIp, Glance};

pub(crate) const NAME: &str = "x-request-priority";
pub(crate) static HEADER: HeaderName = HeaderName::from_static(NAME);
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
        let readings = Readings::of(path);
        let is_sure = || self.critical.iter().any(|it| it.surely_matches(path));
        let lowest = readings.iter().filter_map(|it| self.listed(it)).min();
        lowest.filter(|&it| it < Priority::Normal || readings.is_plain() || is_sure())
    }

    /// The [`initial`]s of the paths that can have a priority.
    fn initials(&self) -> u64 {
        let initials = self.probes.iter().map(PathPattern::as_str).map(|probe| {
            let is_open = probe.bytes().take(2).any(|it| matches!(it, b'*' | b'{'));
            if is_open { u64::MAX } else { initial(probe) }
        });
        let has_rules = *self != PrioritySettings::default().probes(self.probes.clone());
        initials.fold(if has_rules { u64::MAX } else { 0 }, |all, one| all | one)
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
}

struct State {
    rules: PrioritySettings,
    trusted: NetworkSet,
    /// In lower case.
    bot_agents: Vec<String>,
}

/// One bit for the letter after the slash. Letters may share it.
#[inline(always)]
fn initial(path: &str) -> u64 {
    1 << (path.as_bytes().get(1).unwrap_or(&0) % 64)
}

impl State {
    fn new(rules: PrioritySettings) -> Result<State, SettingError> {
        rules.validate()?;
        Ok(State {
            trusted: rules.trusted_peers.iter().copied().collect(),
            bot_agents: rules.bot_agents.iter().map(|it| it.to_ascii_lowercase()).collect(),
            rules,
        })
    }

    fn as_bot(&self, headers: &HeaderMap) -> Option<Priority> {
        let (priority, agent) = (self.rules.bots?, headers.get(USER_AGENT)?.as_bytes());
        let agent = agent.to_ascii_lowercase();
        let agent = String::from_utf8_lossy(&agent);
        self.bot_agents.iter().any(|part| agent.contains(&**part)).then_some(priority)
    }
}

struct Current {
    state: Live<State>,
    /// The rules' `initials`, which is all that most requests need of them.
    initials: AtomicU64,
}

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
        let state = State::new(settings)?;
        let settings = Shared::new(Current {
            initials: state.rules.initials().into(),
            state: Live::new(state),
        });
        Ok(Priorities { settings, function: None })
    }

    /// The settings in force.
    pub fn settings(&self) -> PrioritySettings {
        self.settings.state.load().rules.clone()
    }

    /// Changes the settings of all clones.
    pub fn update(&self, settings: PrioritySettings) -> Result<(), SettingError> {
        let state = State::new(settings)?;
        self.settings.state.replace(|_| {
            self.settings.initials.store(state.rules.initials(), Relaxed);
            state
        });
        Ok(())
    }

    /// Asks `function` too.
    #[must_use]
    pub fn with(
        self,
        function: impl Fn(Head<'_>) -> Option<Priority> + Send + Sync + 'static,
    ) -> Priorities {
        Priorities { function: Some(Arc::new(function)), ..self }
    }

    /// As [`Prioritize::priority`], for a `request` that has had its `glance`.
    #[inline(always)]
    #[doc(hidden)]
    pub fn after<B>(&self, glance: Glance, request: &mut Request<B>) -> Option<Priority> {
        let is_listed = self.settings.initials.load(Relaxed) & initial(request.uri().path()) != 0;
        let may_have_one = is_listed || self.function.is_some() || glance.claims_priority;
        if may_have_one { self.choose(glance, request) } else { None }
    }

    #[inline(never)]
    fn choose<B>(&self, glance: Glance, request: &mut Request<B>) -> Option<Priority> {
        let claim = glance.claims_priority.then(|| request.headers_mut().remove(&HEADER)).flatten();
        let state = self.settings.state.load();
        let (settings, path) = (&state.rules, request.uri().path());
        if settings.probes.iter().any(|probe| probe.surely_matches(path)) {
            return Some(Priority::Probe);
        }
        let claimed = || {
            let (claim, peer) = (claim?, ClientIp::peer(request.extensions())?);
            state.trusted.contains(peer).then_some(())?;
            Priority::named(claim.to_str().ok()?.trim())
        };
        (self.function.as_ref().and_then(|function| function((&*request).into())))
            .or_else(claimed)
            .or_else(|| state.as_bot(request.headers()))
            .or_else(|| settings.by_path(path))
    }
}

impl<B> Prioritize<Request<B>> for Priorities {
    #[inline]
    fn priority(&self, request: &mut Request<B>) -> Option<Priority> {
        self.after(Glance::at(request.headers()), request)
    }
}

impl fmt::Debug for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.state.load().rules.fmt(f)
    }
}
