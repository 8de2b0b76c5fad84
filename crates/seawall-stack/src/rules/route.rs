use std::fmt;

use http::Method;
use seawall_breaker::BreakerSettings;
use seawall_bulkhead::BulkheadSettings;
use seawall_chaos::ChaosSettings;
use seawall_core::{PathPattern, SettingError, Tuned, settings};
use seawall_rate_limit::{AccessSettings, RateLimitSettings};
use seawall_timeout::DeadlineSettings;

use super::validate::{list, rate_limits, stage};
use super::{ServerTimeout, on};

settings! {
    /// A `[server.NAME.route."GET /items/{id}"]` table. Its stages apply as well as the server's.
    pub struct RouteRules {
        /// Takes the place of the server's own time limit.
        timeout: Tuned<ServerTimeout> = Tuned::Default,
        /// The switch that rejects every request while it is off. By default, none.
        switch: Option<String> = None,
        /// Who may call this route. By default, everybody who may call the server.
        access: Option<AccessSettings> = None,
        /// The rate limits, all of which a request must pass.
        rate_limit: Vec<RateLimitSettings> = Vec::new(),
        /// Rejects at once while the handler keeps failing. Off by default.
        breaker: Option<BreakerSettings> = None,
        /// A fixed concurrency limit. Off by default.
        bulkhead: Option<BulkheadSettings> = None,
        /// Faults to inject, if the program [allows them](crate::Seawall::allow_faults).
        chaos: Vec<ChaosSettings> = Vec::new(),
    }
}

impl RouteRules {
    /// What the route whose table is `written` so is called, after its server's name: `"get /a"`
    /// is `"GET /a"`.
    #[doc(hidden)]
    pub fn name_of(written: &str) -> Option<String> {
        RouteName::parse(written).ok().map(|name| name.to_string())
    }

    /// Checks that every setting can work.
    pub fn validate(&self) -> Result<(), SettingError> {
        stage("timeout", self.deadline().as_ref(), DeadlineSettings::validate)?;
        stage("access", self.access.as_ref(), AccessSettings::validate)?;
        rate_limits(&self.rate_limit)?;
        stage("breaker", self.breaker.as_ref(), BreakerSettings::validate)?;
        stage("bulkhead", self.bulkhead.as_ref(), BulkheadSettings::validate)?;
        list("chaos", &self.chaos, ChaosSettings::validate)
    }

    /// The stages that are on, outermost first.
    pub(super) fn stages(&self) -> Vec<&'static str> {
        on(&[
            ("deadline", self.timeout != Tuned::Default),
            ("switch", self.switch.is_some()),
            ("access", self.access.is_some()),
            ("rate_limit", !self.rate_limit.is_empty()),
            ("breaker", self.breaker.is_some()),
            ("bulkhead", self.bulkhead.is_some()),
            ("chaos", !self.chaos.is_empty()),
        ])
    }

    /// `None` leaves it to the server.
    pub(crate) fn deadline(&self) -> Option<DeadlineSettings> {
        match &self.timeout {
            Tuned::Default => None,
            Tuned::Off => Some(DeadlineSettings::default()),
            Tuned::Set(timeout) => Some(timeout.deadline()),
        }
    }
}

/// What a route's table is named by.
#[derive(Clone, Debug)]
pub(crate) struct RouteName {
    pub(crate) method: Option<Method>,
    pub(crate) path: PathPattern,
}

impl RouteName {
    pub(crate) fn parse(written: &str) -> Result<RouteName, SettingError> {
        const METHODS: [&str; 9] =
            ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "QUERY"];
        let (method, path) = match written.trim().split_once(char::is_whitespace) {
            Some((method, path)) => (Some(method.to_uppercase()), path.trim_start()),
            None => (None, written.trim()),
        };
        let is_sound = method.as_deref().is_none_or(|it| METHODS.contains(&it))
            && !path.contains(char::is_whitespace)
            && path.split('/').count() <= 128;
        let problem = r#"must be a path of up to 128 segments, or an HTTP method and one, such as "GET /items/{id}""#;
        SettingError::require(is_sound, "", problem)?;
        let path = PathPattern::from(path);
        path.validate("")?;
        Ok(RouteName { method: method.and_then(|it| it.parse().ok()), path })
    }
}

impl fmt::Display for RouteName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.iter().try_for_each(|method| write!(f, "{method} "))?;
        f.write_str(self.path.as_str())
    }
}
