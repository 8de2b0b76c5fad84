//! Workers behind an unbounded queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::convert::Infallible;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::{Request, Response};
use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use seawall_core::time::Tick;
use tower_service::Service;

use crate::{Body, Scenario};

/// A scenario's backend. Clones are the same one.
///
/// The queue is first in, first out, so a call's end is known when it arrives. That keeps the
/// capacity exact, although tokio's timers count in milliseconds.
#[derive(Clone, Debug)]
pub struct Backend(Arc<Mutex<Workers>>);

#[derive(Debug)]
struct Workers {
    scenario: Scenario,
    start: Tick,
    /// When each worker is next free.
    free: BinaryHeap<Reverse<Tick>>,
    stages_begun: usize,
    random: SmallRng,
}

impl Workers {
    fn next_free(&mut self, now: Tick) -> Tick {
        loop {
            let begins = self.free.peek().map_or(now, |free| free.0.max(now));
            let stage = self.scenario.stages.get(self.stages_begun);
            let Some(stage) = stage.filter(|stage| self.start + stage.from <= begins) else {
                self.free.pop();
                return begins;
            };
            let mut free = std::mem::take(&mut self.free).into_sorted_vec();
            free.resize(stage.workers as usize, Reverse(self.start + stage.from));
            (self.free, self.stages_begun) = (free.into(), self.stages_begun + 1);
        }
    }

    fn service_time(&mut self) -> Duration {
        let (mut pick, sigma) = (self.random.random::<f64>(), self.scenario.sigma);
        let kind = self.scenario.work.iter().find(|(share, _)| {
            pick -= share;
            pick < 0.0
        });
        let mean = kind.unwrap_or(&self.scenario.work[0]).1;
        mean.mul_f64(
            (sigma * self.random.sample::<f64, _>(StandardNormal) - sigma * sigma / 2.0).exp(),
        )
    }
}

impl Backend {
    /// The backend of `scenario`, which begins now.
    pub fn new(scenario: &Scenario, seed: u64) -> Backend {
        let (scenario, random) = (scenario.clone(), SmallRng::seed_from_u64(seed));
        let workers = Workers {
            scenario,
            start: Tick::now(),
            free: BinaryHeap::new(),
            stages_begun: 0,
            random,
        };
        Backend(Arc::new(Mutex::new(workers)))
    }

    /// Queues one piece of work, and waits until it is done.
    pub fn work(&self) -> tokio::time::Sleep {
        let (mut workers, now) = (self.0.lock(), Tick::now());
        let done = workers.next_free(now) + workers.service_time();
        workers.free.push(Reverse(done));
        let delay = workers.scenario.stage_at(now.since(workers.start).as_secs_f64()).delay;
        tokio::time::sleep_until((done + delay).instant())
    }
}

impl<B> Service<Request<B>> for Backend {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Body>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request<B>) -> Self::Future {
        let work = self.work();
        Box::pin(async {
            work.await;
            Ok(Response::default())
        })
    }
}
