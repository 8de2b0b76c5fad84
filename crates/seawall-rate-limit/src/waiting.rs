//! Deciding on a call whose claims cannot all be had at once.
//!
//! A call that waits holds a turn on the one limit that it waits for, and asks the others when that
//! turn comes. Every limit thus sees the time at which the call really starts.

use std::fmt;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use seawall_core::Rejection;
use seawall_core::admit::{Admission, Wait};
use seawall_core::context::CallContext;
use seawall_core::meter::Event;
use seawall_core::time::Tick;

use crate::claim::Obstacle;
use crate::claims::Claims;
use crate::shared::Fetch;
use crate::{ChargeKind, RatePermit};

type Decision = Result<Option<RatePermit>, Rejection>;

impl Claims {
    fn refuse(&self, position: usize, until: Tick, now: Tick) -> Decision {
        let claim = &self.list[position];
        let limit = self.limits.of(claim);
        self.limits.bill(claim, self.cost, ChargeKind::Refused);
        limit.refusal(&self.limits.quota(claim), until, now).map_or(Ok(None), Err)
    }

    /// The latest start for a call that arrived at `arrived` and waits for this claim.
    fn latest(&self, position: usize, arrived: Tick, deadline: Tick) -> Tick {
        let claim = &self.list[position];
        let wait = self.limits.quota(claim).wait;
        (arrived + Duration::from_nanos(wait)).min(Tick(deadline.0.saturating_sub(1)))
    }

    pub(crate) fn decide(mut self, now: Tick) -> Admission<RatePermit, RateWait> {
        let Err((position, obstacle)) = self.take_all(None, now, true) else {
            return Admission::Go(self.spend());
        };
        let deadline = CallContext::current().expiry.at;
        match obstacle {
            Obstacle::Until(until) if until > self.latest(position, now, deadline) => {
                self.refuse(position, until, now).map_or_else(Admission::Reject, Admission::Go)
            }
            obstacle => {
                self.limits.state.meter.count(Event::Queued);
                // Here and not in the future, so that turns go in order of arrival.
                let pause = self.overcome(position, obstacle, now, now, deadline);
                Admission::Wait(RateWait(Box::pin(self.wait(pause, now, deadline))))
            }
        }
    }

    fn overcome(
        &mut self,
        position: usize,
        obstacle: Obstacle,
        now: Tick,
        arrived: Tick,
        deadline: Tick,
    ) -> Pause {
        let latest = self.latest(position, arrived, deadline);
        match obstacle {
            Obstacle::Fetch(fetch) => Pause::Fetch(fetch),
            Obstacle::Until(until) if until > latest => Pause::GiveUp(position, until),
            // A store keeps no turns, and a pause that the dependency asked for has none.
            Obstacle::Until(until) if self.list[position].leases.is_some() => {
                Pause::Until(until, None)
            }
            Obstacle::Until(until) => match self.take(position, now, latest, false) {
                Ok(start) => Pause::Until(start, Some(position)),
                Err(_) => Pause::Until(until, None),
            },
        }
    }

    async fn wait(mut self, mut pause: Pause, arrived: Tick, deadline: Tick) -> Decision {
        let mut store_deadline = None;
        loop {
            let mut turn = None;
            match pause {
                Pause::GiveUp(position, until) => return self.refuse(position, until, Tick::now()),
                Pause::Until(until, held) => {
                    tokio::time::sleep_until(until.instant()).await;
                    (turn, store_deadline) = (held, None);
                }
                Pause::Fetch(fetch) => {
                    let until =
                        *store_deadline.get_or_insert_with(|| Tick::now() + self.store_timeout());
                    let _ = tokio::time::timeout_at(until.instant(), fetch).await;
                }
            }
            let now = Tick::now();
            match self.take_all(turn, now, store_deadline.is_none_or(|until| now < until)) {
                Ok(()) => return Ok(self.spend()),
                Err((position, obstacle)) => {
                    pause = self.overcome(position, obstacle, now, arrived, deadline)
                }
            }
        }
    }
}

enum Pause {
    /// Sleep, holding a turn on the claim at this position if there is one.
    Until(Tick, Option<usize>),
    Fetch(Fetch),
    GiveUp(usize, Tick),
}

/// A call that waits for a token. On drop it gives up its turn.
pub struct RateWait(Pin<Box<dyn Future<Output = Decision> + Send + Sync>>);

impl<Req> Wait<Req> for RateWait {
    type Permit = RatePermit;

    fn poll_wait(&mut self, _: &Req, cx: &mut Context<'_>) -> Poll<Decision> {
        self.0.as_mut().poll(cx)
    }
}

impl fmt::Debug for RateWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RateWait")
    }
}
