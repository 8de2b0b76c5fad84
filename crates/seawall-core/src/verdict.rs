//! What a response or an error says about a dependency.

use std::fmt;
use std::time::Duration;

/// How a call failed. A breaker can hold each kind to its own thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FailureKind {
    /// No answer in time: our own timeout, 504 or DEADLINE_EXCEEDED.
    Timeout,
    /// No connection could be made.
    Connect,
    /// The connection broke.
    Transport,
    /// 502, 503 or UNAVAILABLE.
    Unavailable,
    /// The dependency ran the call and failed: 500, INTERNAL, or a function's error.
    Server,
}

crate::word_field!(FailureKind {
    "timeout" => Timeout,
    "connect" => Connect,
    "transport" => Transport,
    "unavailable" => Unavailable,
    "server" => Server,
});

impl FailureKind {
    /// How many kinds there are. `kind as usize` is below it.
    pub const COUNT: usize = FailureKind::Server as usize + 1;

    /// The kind's name in rules.
    pub fn name(self) -> &'static str {
        ["timeout", "connect", "transport", "unavailable", "server"][self as usize]
    }
}

/// What a call says about the dependency's health.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It did its job.
    Success,
    /// It failed.
    Failure(FailureKind),
    /// It is alive, and asks for less load.
    Overload,
    /// Nothing: the call was refused on our side, given up, or over its caller's quota.
    Ignored,
}

impl Outcome {
    /// Whether the dependency failed or was overloaded.
    #[inline]
    pub fn is_fault(self) -> bool {
        matches!(self, Outcome::Failure(_) | Outcome::Overload)
    }
}

/// A protocol's reading of one response or error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// What it says about the dependency.
    pub outcome: Outcome,
    /// Whether another attempt may well succeed.
    pub transient: bool,
    /// Whether the dependency may have acted on the request.
    pub sent: bool,
    /// Whether it may be the echo of a deadline that we passed on.
    pub timed_out: bool,
    /// Whether the request itself was at fault.
    pub caller_error: bool,
    /// How long the dependency asked us to wait.
    pub retry_after: Option<Duration>,
    /// How long until we have quota again, if the dependency says that ours is spent.
    pub quota_reset: Option<Duration>,
}

impl Verdict {
    #[inline]
    const fn of(outcome: Outcome) -> Verdict {
        let timed_out = matches!(outcome, Outcome::Failure(FailureKind::Timeout));
        let (transient, caller_error) = (false, false);
        Verdict {
            outcome,
            transient,
            sent: true,
            timed_out,
            caller_error,
            retry_after: None,
            quota_reset: None,
        }
    }

    /// A good answer.
    #[inline]
    pub const fn success() -> Verdict {
        Verdict::of(Outcome::Success)
    }

    /// A right answer to a wrong request, such as a 404. It shows that the dependency works.
    pub const fn caller_error() -> Verdict {
        Verdict { caller_error: true, ..Verdict::success() }
    }

    /// A failure that is not retried unless it is marked [`transient`](Self::transient()).
    pub const fn failure(kind: FailureKind) -> Verdict {
        Verdict::of(Outcome::Failure(kind))
    }

    /// A request for less load.
    pub const fn overload() -> Verdict {
        Verdict::of(Outcome::Overload).transient()
    }

    /// No evidence either way.
    pub const fn ignored() -> Verdict {
        Verdict::of(Outcome::Ignored)
    }

    /// A call that somebody gave up on.
    pub const fn cancelled() -> Verdict {
        Verdict { timed_out: true, ..Verdict::ignored() }
    }

    /// Marks it as worth another attempt.
    pub const fn transient(self) -> Verdict {
        Verdict { transient: true, ..self }
    }

    /// Marks the request as never having reached the dependency's logic.
    pub const fn unsent(self) -> Verdict {
        Verdict { sent: false, ..self }
    }

    /// Says that our quota is spent for so long.
    pub const fn quota_spent(self, quota_reset: Option<Duration>) -> Verdict {
        Verdict { quota_reset, ..self }
    }

    /// Sets the wait that the dependency asked for.
    pub const fn after(self, retry_after: Option<Duration>) -> Verdict {
        Verdict { retry_after, ..self }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Success => f.write_str("success"),
            Outcome::Failure(kind) => write!(f, "{} failure", kind.name()),
            Outcome::Overload => f.write_str("overload"),
            Outcome::Ignored => f.write_str("refusal"),
        }
    }
}
