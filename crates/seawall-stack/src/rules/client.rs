use std::time::Duration;

use seawall_breaker::BreakerSettings;
use seawall_bulkhead::BulkheadSettings;
use seawall_cache::{CacheSettings, CoalesceSettings};
use seawall_chaos::ChaosSettings;
use seawall_core::{PathPattern, SettingError, Tuned, settings};
use seawall_fallback::FallbackSettings;
use seawall_hedge::HedgeSettings;
use seawall_http::{PageSettings, Pages};
use seawall_mark::MarkSettings;
use seawall_probe::ProbeSettings;
use seawall_rate_limit::RateLimitSettings;
use seawall_retry::RetrySettings;
use seawall_shed::{ShedSettings, ThrottleSettings};
use seawall_timeout::{AttemptLimit, DeadlineSettings, TimeoutSettings};

use super::on;
use super::validate::{list, marks, rate_limits, stage};

const DEFAULT_HEAD: Duration = Duration::from_secs(30);

settings! {
    /// A `[client.NAME]` table.
    pub struct ClientRules {
        /// Whether the service is unready while this dependency is down. By default it is not.
        critical: bool = false,
        /// Paths and gRPC methods that are safe to repeat, whatever their HTTP method.
        idempotent: Vec<PathPattern> = Vec::new(),
        /// The switch that rejects every call while it is off. By default, none.
        switch: Option<String> = None,
        /// Prepared answers to HTTP requests that fail or are rejected. By default, none.
        fallback: Vec<PageSettings> = Vec::new(),
        /// The limits of the fallbacks that the program gives.
        fallback_limits: FallbackSettings = FallbackSettings::default(),
        /// Keeps HTTP answers, and coalesces its misses. Off by default.
        cache: Option<CacheSettings> = None,
        /// Makes one call for identical HTTP reads in flight, without a `cache`. Off by default.
        coalesce: Option<CoalesceSettings> = None,
        /// The time limits. Inherited deadlines apply with or without them.
        timeout: Option<TimeoutRules> = Some(TimeoutRules::default()),
        /// Repeats calls that fail and are safe to repeat. On by default, with one retry.
        retry: Option<RetrySettings> = Some(RetrySettings::default()),
        /// Sends a slow idempotent call a second time. Off by default.
        hedge: Option<HedgeSettings> = None,
        /// Rejects at once while the dependency keeps failing. On by default.
        breaker: Option<BreakerSettings> = Some(BreakerSettings::default()),
        /// Sends less while the dependency refuses calls. Off by default.
        throttle: Option<ThrottleSettings> = None,
        /// The rate limits, all of which an attempt must pass.
        rate_limit: Vec<RateLimitSettings> = Vec::new(),
        /// Finds the dependency's capacity, and sheds the rest here. Off by default.
        shed: Option<ShedSettings> = None,
        /// A fixed concurrency limit. On by default, with 1,024 calls at a time.
        bulkhead: Option<BulkheadSettings> = Some(BulkheadSettings::default()),
        /// For the check that the program gives to [`probe`](crate::Client::probe).
        probe: ProbeSettings = ProbeSettings::default(),
        /// Refuses the keys that keep failing while others succeed. Off by default.
        mark: Option<MarkSettings> = None,
        /// Faults to inject, if the program [allows them](crate::Seawall::allow_faults).
        chaos: Vec<ChaosSettings> = Vec::new(),
    }
}

settings! {
    /// A client's `timeout`.
    pub struct TimeoutRules {
        /// How long each attempt waits for its response head: a time, or adaptive. The default is
        /// 10 s.
        attempt: AttemptLimit = AttemptLimit::Default,
        /// How long a call without a `total` waits for a response head over all its attempts. The
        /// default is 30 s, or three times `attempt` if that is longer.
        head: Tuned<Duration> = Tuned::Default,
        /// How long the whole call may take, body included. It is passed on as a deadline.
        total: Option<Duration> = None,
        /// How long a body may make no progress. The default is 60 s, and spares open-ended streams.
        stall: Tuned<Duration> = Tuned::Default => |_| TimeoutSettings::DEFAULT_STALL,
        /// Counts the calls that would be cut off, and neither cuts them nor passes a deadline on.
        observe_only: bool = false,
    }
}

impl ClientRules {
    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.idempotent.iter().try_for_each(|path| path.validate("idempotent"))?;
        stage("timeout", Some(&self.attempt_timeout()), TimeoutSettings::validate)?;
        stage("timeout", Some(&self.deadline()), DeadlineSettings::validate)?;
        stage("timeout", self.timeout.as_ref(), |timeout| {
            let fits = |whole: Option<_>| {
                timeout.attempt.promised().zip(whole).is_none_or(|(a, b)| a <= b)
            };
            SettingError::require(
                fits(timeout.total),
                "attempt",
                "must not be longer than `total`",
            )?;
            SettingError::require(
                fits(timeout.head.set()),
                "attempt",
                "must not be longer than `head`",
            )
        })?;
        Pages::validate(&self.fallback)?;
        stage("fallback_limits", Some(&self.fallback_limits), FallbackSettings::validate)?;
        stage("cache", self.cache.as_ref(), CacheSettings::validate)?;
        stage("coalesce", self.coalesce.as_ref(), CoalesceSettings::validate)?;
        let is_twice = self.cache.is_some()
            && self.coalesce.as_ref().is_some_and(|it| *it != CoalesceSettings::default());
        SettingError::require(
            !is_twice,
            "coalesce",
            "has its settings in `cache`, when there is one",
        )?;
        stage("probe", Some(&self.probe), ProbeSettings::validate)?;
        list("chaos", &self.chaos, ChaosSettings::validate)?;
        marks(self.mark.as_ref())?;
        stage("retry", self.retry.as_ref(), RetrySettings::validate)?;
        stage("hedge", self.hedge.as_ref(), HedgeSettings::validate)?;
        stage("breaker", self.breaker.as_ref(), BreakerSettings::validate)?;
        stage("throttle", self.throttle.as_ref(), ThrottleSettings::validate)?;
        stage("shed", self.shed.as_ref(), ShedSettings::validate)?;
        rate_limits(&self.rate_limit)?;
        stage("bulkhead", self.bulkhead.as_ref(), BulkheadSettings::validate)
    }

    /// The stages that are on, outermost first.
    pub(super) fn stages(&self) -> Vec<&'static str> {
        on(&[
            ("fallback", !self.fallback.is_empty()),
            ("cache", self.cache.is_some()),
            ("coalesce", self.cache.is_none() && self.coalesce.is_some()),
            ("deadline", true),
            ("retry", self.retry.as_ref().is_some_and(|it| it.attempts > 1)),
            ("hedge", self.hedge.is_some()),
            ("switch", self.switch.is_some()),
            ("mark", self.mark.is_some()),
            ("breaker", self.breaker.is_some()),
            ("throttle", self.throttle.is_some()),
            ("rate_limit", !self.rate_limit.is_empty()),
            ("shed", self.shed.is_some()),
            ("bulkhead", self.bulkhead.is_some()),
            ("timeout", self.timeout.is_some()),
            ("chaos", !self.chaos.is_empty()),
        ])
    }

    /// A client waits for its tokens and obeys the dependency, unless the rules say otherwise.
    pub(crate) fn effective_rate_limit(&self) -> Vec<RateLimitSettings> {
        let effective = |limit: &RateLimitSettings| {
            let wait =
                limit.wait.or(RateLimitSettings::DEFAULT_WAIT).map_or(Tuned::Off, Tuned::Set);
            limit.clone().wait(wait).obey(limit.obey.unwrap_or(true))
        };
        self.rate_limit.iter().map(effective).collect()
    }

    fn limits(&self) -> TimeoutRules {
        let off = || TimeoutRules::default().attempt(Tuned::Off).stall(Tuned::Off);
        self.timeout.clone().unwrap_or_else(off)
    }

    pub(crate) fn attempt_timeout(&self) -> TimeoutSettings {
        let TimeoutRules { attempt, stall, observe_only, .. } = self.limits();
        TimeoutSettings::default().attempt(attempt).stall(stall).observe_only(observe_only)
    }

    pub(crate) fn deadline(&self) -> DeadlineSettings {
        let TimeoutRules { attempt, head, total, observe_only, .. } = self.limits();
        let attempt = attempt.longest();
        let head = match head {
            Tuned::Default => attempt.map(|attempt| attempt.saturating_mul(3).max(DEFAULT_HEAD)),
            head => head.set(),
        };
        DeadlineSettings::default().total(total).head(head).observe_only(observe_only)
    }

    /// Unless `within` is set, a retry may start as long as a third of the head limit is left.
    pub(crate) fn effective_retry(&self) -> RetrySettings {
        let retry = self.retry.clone().unwrap_or_else(|| RetrySettings::default().attempts(1));
        let DeadlineSettings { total, head, .. } = self.deadline();
        match (retry.within, total.or(head.map(|head| head / 3 * 2))) {
            (Tuned::Default, Some(within)) if !within.is_zero() => retry.within(within),
            _ => retry,
        }
    }
}
