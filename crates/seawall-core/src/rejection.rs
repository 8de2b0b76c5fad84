//! The one error that Seawall itself raises.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{FailureKind, Problem, Verdict};

/// Why a call was refused or cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RejectionKind {
    /// A quota is used up.
    RateLimited,
    /// An access list or a ban keeps the caller out.
    Denied,
    /// The concurrency limit and its queue are full, or the wait ran out.
    BulkheadFull,
    /// There is more load than capacity.
    Shed,
    /// The dependency is refusing calls, so this one was not sent.
    Throttled,
    /// Too much deferrable work is waiting already.
    Deferred,
    /// A write could be neither made now nor queued for later.
    NotQueued,
    /// A switch is off.
    SwitchedOff,
    /// The circuit breaker is open.
    BreakerOpen,
    /// A guard found a dependency down.
    DependencyDown,
    /// Fault injection failed the call, as if the dependency had.
    Injected,
    /// An attempt's response did not begin in time.
    Timeout,
    /// The dependency stopped sending or reading a body.
    Stalled,
    /// The caller stopped sending the request's body.
    UploadStalled,
    /// The time for the whole call ran out.
    Deadline,
    /// The request cannot be read.
    Malformed,
    /// The request's body is over the limit.
    TooLarge,
    /// The request's body is of a type that is not taken.
    UnsupportedType,
    /// The request can be read, but a value in it is wrong.
    Invalid,
    /// The request's key is marked as bad.
    Marked,
}

impl RejectionKind {
    /// Whether time ran out, as opposed to a refusal.
    pub fn is_timeout(self) -> bool {
        matches!(self, Self::Timeout | Self::Stalled | Self::UploadStalled | Self::Deadline)
    }

    /// Whether the request itself is at fault, so that sending it again would not help.
    pub fn is_bad_request(self) -> bool {
        use RejectionKind::*;
        matches!(self, Malformed | TooLarge | UnsupportedType | Invalid | Marked)
    }

    /// A short phrase that names no resource, and so is fit to show to any caller.
    pub fn describe(self) -> &'static str {
        match self {
            Self::RateLimited => "the rate limit is exceeded",
            Self::Denied => "access is denied",
            Self::BulkheadFull => "too many calls are in progress",
            Self::Shed => "the service is overloaded",
            Self::Throttled => "calls are held back while they are being refused",
            Self::Deferred => "too much deferred work is waiting",
            Self::NotQueued => "the write could not be queued",
            Self::SwitchedOff => "this is switched off for now",
            Self::BreakerOpen => "calls are paused after repeated failures",
            Self::DependencyDown => "a required dependency is down",
            Self::Injected => "a fault was injected",
            Self::Timeout => "no response came in time",
            Self::Stalled => "the transfer stalled",
            Self::UploadStalled => "the request body stopped arriving",
            Self::Deadline => "the deadline passed",
            Self::Malformed => "the request is malformed",
            Self::TooLarge => "the request body is too large",
            Self::UnsupportedType => "the content type is not supported",
            Self::Invalid => "the request is invalid",
            Self::Marked => "the requested data is marked as bad",
        }
    }
}

/// A limit, as a caller that exceeds it is told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QuotaPolicy {
    /// The limit's name.
    pub name: Arc<str>,
    /// How many calls it allows.
    pub count: u64,
    /// In how much time. `None` means at once.
    pub window: Option<Duration>,
}

impl QuotaPolicy {
    /// A limit of `count` calls in each `window`.
    pub fn new(name: Arc<str>, count: u64, window: Option<Duration>) -> QuotaPolicy {
        QuotaPolicy { name, count, window }
    }
}

/// A call that Seawall refused or cut off. [`find`](crate::find) it in any error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    kind: RejectionKind,
    resource: Arc<str>,
    retry_after: Option<Duration>,
    policy: Option<Arc<QuotaPolicy>>,
    // A thin pointer, as every admission makes room for a rejection.
    problems: Option<Arc<Box<[Problem]>>>,
    sent: bool,
    blamed: bool,
}

impl Rejection {
    /// A rejection of a request that was not sent.
    pub fn new(kind: RejectionKind, resource: impl Into<Arc<str>>) -> Rejection {
        let blamed = matches!(kind, RejectionKind::Timeout | RejectionKind::Stalled);
        Rejection {
            kind,
            resource: resource.into(),
            retry_after: None,
            policy: None,
            problems: None,
            sent: false,
            blamed,
        }
    }

    /// Says when another try is worthwhile.
    pub fn with_retry_after(mut self, wait: impl Into<Option<Duration>>) -> Rejection {
        self.retry_after = wait.into();
        self
    }

    /// Says which of this server's limits the caller has exceeded.
    pub fn with_policy(mut self, policy: Arc<QuotaPolicy>) -> Rejection {
        self.policy = Some(policy);
        self
    }

    /// Which of this server's limits the caller has exceeded, if that is the cause.
    pub fn policy(&self) -> Option<&QuotaPolicy> {
        self.policy.as_deref()
    }

    /// Says what is wrong with the request. The first [`Problem::MOST`] are kept.
    pub fn with_problems(mut self, problems: impl IntoIterator<Item = Problem>) -> Rejection {
        self.problems = Some(Arc::new(problems.into_iter().take(Problem::MOST).collect()));
        self
    }

    /// What is wrong with the request, in words for its sender.
    pub fn problems(&self) -> &[Problem] {
        self.problems.as_deref().map_or(&[], |problems| problems)
    }

    /// Says whether the request may have reached the dependency.
    pub fn with_sent(mut self, sent: bool) -> Rejection {
        self.sent = sent;
        self
    }

    /// Says whether a timeout is the dependency's failure.
    pub fn with_blame(mut self, blamed: bool) -> Rejection {
        self.blamed = blamed;
        self
    }

    /// Why the call was rejected.
    pub fn kind(&self) -> RejectionKind {
        self.kind
    }

    /// The resource that rejected it. For a guard, the one that is down.
    pub fn resource(&self) -> &str {
        &self.resource
    }

    /// When another try is worthwhile, if that is known.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Whether any attempt may have reached the dependency.
    pub fn was_sent(&self) -> bool {
        self.sent
    }

    /// What this means to the layers further out.
    pub fn verdict(&self) -> Verdict {
        match self.kind {
            kind if kind.is_bad_request() => {
                Verdict { caller_error: true, sent: self.sent, ..Verdict::ignored() }
            }
            RejectionKind::Deadline if self.blamed => Verdict::failure(FailureKind::Timeout),
            RejectionKind::Deadline => Verdict::cancelled(),
            RejectionKind::Injected => Verdict::failure(FailureKind::Unavailable).transient(),
            _ if self.blamed => Verdict::failure(FailureKind::Timeout).transient(),
            _ if self.sent => Verdict::ignored(),
            _ => Verdict::ignored().unsent(),
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.resource, self.kind.describe())?;
        self.problems().iter().try_for_each(|problem| write!(f, "; {problem}"))
    }
}

impl std::error::Error for Rejection {}
