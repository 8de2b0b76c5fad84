//! A layer's call that the cache has a part in, and cannot answer at once.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::protocol::{Reads, Reuse};
use seawall_core::{BoxError, Degraded, degraded};
use tower_service::Service;

use crate::passenger::{Follower, Passenger};
use crate::{Key, Value};

pub(crate) type Boxed<A> = Pin<Box<dyn Future<Output = Result<A, BoxError>> + Send>>;

const OVER: &str = "polled after completion";

pin_project! {
    #[project = Projected]
    pub(crate) enum Underway<S, Req, F, K, V, P, R, A> {
        Leading {
            #[pin]
            call: Dispatch<S, Req, F>,
            leader: Option<Passenger<K, V, P, R>>,
            degraded: Option<Degraded>,
        },
        Following { follower: Option<Follower<S, Req, K, V, P, R>> },
        Boxed { future: Boxed<A> },
    }
}

impl<S, Req, F, K, V, P, R, A> Underway<S, Req, F, K, V, P, R, A>
where
    S: Service<Req, Response: Send, Error: Into<BoxError>, Future = F> + Clone + Send + 'static,
    Req: Send + 'static,
    F: Future<Output = Result<S::Response, S::Error>> + Send,
    K: Key,
    V: Value,
    P: Reuse<S::Response, Copy = V, Answer = A> + Send + Sync + 'static,
    R: Reads<Req, S::Response> + Send + Sync + 'static,
    A: Send,
{
    /// Out of line, as it would slow every hit.
    #[inline(never)]
    pub(crate) fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<A, BoxError>> {
        let mut future = match self.as_mut().project() {
            Projected::Boxed { future } => return future.as_mut().poll(cx),
            Projected::Leading { call, leader, degraded } => {
                let result = ready!(degraded::watch(degraded, || call.poll(cx)));
                let Passenger { booking, protocol, .. } = leader.as_mut().expect(OVER);
                if booking.land_alone() {
                    return Poll::Ready(result.map(|response| protocol.pass(response)));
                }
                leader.take().expect(OVER).land::<Req, S::Response>((result, *degraded))
            }
            Projected::Following { follower } => {
                if let Some(fetched) = ready!(follower.as_mut().expect(OVER).poll(cx)) {
                    // One that has timed out must not be in line for the lead.
                    *follower = None;
                    return Poll::Ready(fetched.result);
                }
                follower.take().expect(OVER).call()
            }
        };
        let poll = future.as_mut().poll(cx);
        self.set(Underway::Boxed { future });
        poll
    }
}
