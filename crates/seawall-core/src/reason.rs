//! Why a call gave no good answer, in the terms that choose what stands in for it.

use crate::protocol::Protocol;
use crate::{BoxError, FailureKind, Outcome, Rejection, RejectionKind, Verdict, find};

/// Why a call gave no good answer. What is the caller's own doing, such as a 4xx, has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// A timeout or a deadline, ours or the dependency's.
    Timeout,
    /// The dependency failed, or could not be reached.
    Failure,
    /// A breaker is open, or a guard found a dependency down.
    BreakerOpen,
    /// One of our own rate limits is spent.
    RateLimited,
    /// There is no room: a shedder, a full bulkhead or queue, or the dependency's own overload.
    Shed,
    /// A switch is off.
    SwitchedOff,
}

crate::word_field!(Reason {
    "timeout" => Timeout,
    "failure" => Failure,
    "breaker_open" => BreakerOpen,
    "rate_limited" => RateLimited,
    "shed" => Shed,
    "switched_off" => SwitchedOff,
});

impl Reason {
    /// Every reason.
    pub const ALL: [Reason; 6] = {
        use Reason::*;
        [Timeout, Failure, BreakerOpen, RateLimited, Shed, SwitchedOff]
    };

    /// What `protocol` says of `result`, and why that is no good answer, unless it is one.
    #[inline(always)]
    pub fn of<Res>(
        result: &Result<Res, BoxError>,
        protocol: &impl Protocol<Res>,
    ) -> (Verdict, Option<Reason>) {
        let verdict = protocol.classify_result(result);
        if verdict.outcome == Outcome::Success {
            return (verdict, None);
        }
        let rejection = match result {
            Ok(response) => protocol.rejection(response),
            Err(error) => find::<Rejection>(&**error),
        };
        (verdict, rejection.map_or(Reason::of_outcome(verdict.outcome), Reason::of_rejection))
    }

    fn of_outcome(outcome: Outcome) -> Option<Reason> {
        match outcome {
            Outcome::Failure(FailureKind::Timeout) => Some(Reason::Timeout),
            Outcome::Failure(_) => Some(Reason::Failure),
            Outcome::Overload => Some(Reason::Shed),
            Outcome::Success | Outcome::Ignored => None,
        }
    }

    fn of_rejection(rejection: &Rejection) -> Option<Reason> {
        use RejectionKind::*;
        Some(match rejection.kind() {
            Denied | UploadStalled => return None,
            Malformed | TooLarge | UnsupportedType | Invalid | Marked => return None,
            Timeout | Stalled | Deadline => Reason::Timeout,
            BreakerOpen | DependencyDown => Reason::BreakerOpen,
            RateLimited => Reason::RateLimited,
            BulkheadFull | Shed | Throttled | Deferred | NotQueued => Reason::Shed,
            SwitchedOff => Reason::SwitchedOff,
            Injected => Reason::Failure,
        })
    }
}
