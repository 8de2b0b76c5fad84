//! Open-loop callers.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use http::{Request, Response, Uri};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::Exp1;
use seawall_core::time::Tick;
use tokio::task::LocalSet;
use tokio::time::{sleep_until, timeout_at};
use tower_service::Service;

use crate::results::Fate;
use crate::{Backend, Body, CRITICAL_PATH, Results, Scenario};

impl Scenario {
    /// Runs on virtual time, with the service that `protect` makes of the backend. Any answer but
    /// a 2xx counts as a rejection. The same seed gives the same results.
    pub fn run<S, B>(&self, seed: u64, protect: impl FnOnce(Backend) -> S) -> Results
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + 'static,
    {
        self.run_on_clock(true, seed, protect)
    }

    /// Runs in real time, for layers that do not use tokio's clock.
    pub fn run_in_real_time<S, B>(&self, seed: u64, protect: impl FnOnce(Backend) -> S) -> Results
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + 'static,
    {
        self.run_on_clock(false, seed, protect)
    }

    fn run_on_clock<S, B>(
        &self,
        paused: bool,
        seed: u64,
        protect: impl FnOnce(Backend) -> S,
    ) -> Results
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + 'static,
    {
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(paused)
            .build();
        let runtime = runtime.expect("a runtime without I/O needs nothing from the system");
        LocalSet::new()
            .block_on(&runtime, async { self.drive(seed, protect(Backend::new(self, seed))).await })
    }

    async fn drive<S, B>(&self, seed: u64, service: S) -> Results
    where
        S: Service<Request<Body>, Response = Response<B>> + Clone + 'static,
    {
        let results = Rc::new(RefCell::new(Results::new(self)));
        let (start, mut random) = (Tick::now(), SmallRng::seed_from_u64(!seed));
        let (mut second, mut now) = (0.0, start);
        loop {
            second += random.sample::<f64, _>(Exp1) / self.offered(self.stage_at(second));
            if second >= self.length.as_secs_f64() {
                break;
            }
            let due = start + Duration::from_secs_f64(second);
            if due > now {
                sleep_until(due.instant()).await;
                now = Tick::now();
            }
            let is_critical = random.random_bool(self.critical);
            let mut request = Request::new(Body::new());
            if is_critical {
                *request.uri_mut() = Uri::from_static(CRITICAL_PATH);
            }
            let mut service = service.clone();
            let mut call = Box::pin(async move {
                poll_fn(|cx| service.poll_ready(cx)).await.ok()?;
                service
                    .call(request)
                    .await
                    .ok()
                    .filter(|response| response.status().is_success())
                    .map(drop)
            });
            let (results, sent) = (results.clone(), now);
            let record =
                move |fate| results.borrow_mut().record(sent.since(start), is_critical, fate);
            let fate = move |answer: Option<()>| {
                answer.map_or(Fate::Rejected, |()| Fate::Served(Tick::now().since(sent)))
            };
            // Most calls of a surge are refused at once, and need no task.
            match std::pin::pin!(tokio::task::unconstrained(call.as_mut()))
                .poll(&mut Context::from_waker(Waker::noop()))
            {
                Poll::Ready(answer) => record(fate(answer)),
                Poll::Pending => {
                    let call = timeout_at((sent + self.patience).instant(), call);
                    tokio::task::spawn_local(async move {
                        record(call.await.map_or(Fate::TimedOut, fate))
                    });
                }
            }
        }
        sleep_until((now + self.patience + Duration::from_millis(10)).instant()).await;
        results.replace(Results::new(self))
    }
}
