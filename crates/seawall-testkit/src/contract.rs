//! What every layer must do, whatever its pattern.

use std::task::{Context, Poll, Waker};

use futures_util::future::join_all;
use seawall_core::{BoxError, Registry, Resource};
use tower::{Layer, Service, ServiceExt};

use crate::{Ask, Mock, ms, poll_once, rejected_as, secs};

/// The checks for one layer. Run them on paused time.
pub struct Contract<F> {
    build: F,
    exhausted_by: Option<(u32, Ask)>,
    spawns: bool,
}

struct Bench<L> {
    resource: Resource,
    layer: L,
    mock: Mock,
}

impl<L: Layer<Mock>> Bench<L> {
    fn service(&self) -> L::Service {
        self.layer.layer(self.mock.clone())
    }

    #[track_caller]
    fn assert_holds_nothing(&self, when: &str) {
        assert_eq!(self.mock.running(), 0, "inner futures are alive {when}");
        for (stage, numbers) in self.resource.snapshot().stages {
            for level in ["in_flight", "queued"] {
                assert_eq!(
                    numbers.gauges.get(level).unwrap_or(&0.0),
                    &0.0,
                    "{stage} {level} {when}"
                );
            }
        }
    }
}

impl<F, L, S> Contract<F>
where
    F: Fn(&Resource) -> L + Sync,
    L: Layer<Mock, Service = S>,
    S: Service<Ask, Response = u32, Error = BoxError, Future: Send> + Clone + Send + Sync + 'static,
{
    /// `build` makes the layer afresh for each check. It must let 400 calls through, one after
    /// another with a second between them.
    pub fn of(build: F) -> Self {
        Contract { build, exhausted_by: None, spawns: false }
    }

    /// Says that after `count` requests like `ask`, the layer rejects the next at once.
    pub fn exhausted_by(self, count: u32, ask: Ask) -> Self {
        Contract { exhausted_by: Some((count, ask)), ..self }
    }

    /// Says that the layer makes each call in a task, which starts and stops a moment after its
    /// caller does.
    pub fn spawning(self) -> Self {
        Contract { spawns: true, ..self }
    }

    async fn let_tasks_run(&self) {
        if self.spawns {
            tokio::time::sleep(ms(1)).await;
        }
    }

    /// Runs every check.
    ///
    /// # Panics
    ///
    /// At the first that fails.
    pub async fn check(self) {
        self.builds_without_a_runtime();
        self.calls_only_the_readied_instance().await;
        self.waits_for_readiness_in_the_future().await;
        self.idle_clones_hold_nothing().await;
        self.drops_leak_nothing().await;
        self.panics_leak_nothing().await;
        if let Some((count, ask)) = self.exhausted_by {
            self.shares_state_and_rejects_without_waiting(count, ask).await;
        }
    }

    fn bench(&self) -> Bench<L> {
        let resource = Registry::new().resource("subject");
        Bench { layer: (self.build)(&resource), resource, mock: Mock::new() }
    }

    fn builds_without_a_runtime(&self) {
        let build = || drop(self.bench().service().clone());
        std::thread::scope(|scope| scope.spawn(build).join().expect("needs a runtime to be built"));
    }

    async fn calls_only_the_readied_instance(&self) {
        let bench = self.bench();
        let mut service = bench.service();
        for _ in 0..100 {
            let _ = service.ready().await.unwrap().call(Ask::FailEveryOther).await;
            service.clone().oneshot(Ask::Succeed).await.unwrap();
            tokio::time::sleep(secs(2)).await;
        }
        assert!(bench.mock.calls() >= 200);
        bench.assert_holds_nothing("after plain calls");
    }

    async fn waits_for_readiness_in_the_future(&self) {
        let bench = self.bench();
        let mut service = bench.service();
        bench.mock.set_ready(false);
        let ready = service.poll_ready(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(ready, Poll::Ready(Ok(()))), "`poll_ready` waits for the inner service");
        let call = tokio::spawn(service.call(Ask::Succeed));
        tokio::time::sleep(ms(5)).await;
        assert_eq!(bench.mock.calls(), 0);
        bench.mock.set_ready(true);
        let woken = tokio::time::timeout(ms(5), call).await.expect("readiness woke nobody");
        woken.unwrap().unwrap();
    }

    async fn idle_clones_hold_nothing(&self) {
        let bench = self.bench();
        let idle = join_all((0..2000).map(|_| bench.service().ready_oneshot())).await;
        bench.assert_holds_nothing("while clones are ready but idle");
        bench.service().oneshot(Ask::Succeed).await.unwrap();
        drop(idle);
    }

    async fn drops_leak_nothing(&self) {
        let bench = self.bench();
        for _ in 0..20 {
            for (ready, polled) in [(true, false), (true, true), (false, false), (false, true)] {
                bench.mock.set_ready(ready);
                let mut calls: Vec<_> =
                    (0..5).map(|_| Box::pin(bench.service().call(Ask::Hang))).collect();
                if polled {
                    calls.retain_mut(|call| poll_once(call).is_pending());
                    self.let_tasks_run().await;
                }
                drop(calls);
                self.let_tasks_run().await;
                bench.assert_holds_nothing("after calls were dropped");
                tokio::time::sleep(secs(5)).await;
            }
        }
        bench.mock.set_ready(true);
        bench.service().oneshot(Ask::Succeed).await.unwrap();
    }

    async fn panics_leak_nothing(&self) {
        let bench = self.bench();
        for ask in [Ask::PanicInCall, Ask::PanicLater].repeat(3) {
            assert!(tokio::spawn(bench.service().oneshot(ask)).await.unwrap_err().is_panic());
            bench.assert_holds_nothing("after a panic");
            tokio::time::sleep(secs(1)).await;
        }
        bench.service().oneshot(Ask::Succeed).await.unwrap();
    }

    async fn shares_state_and_rejects_without_waiting(&self, count: u32, ask: Ask) {
        let bench = self.bench();
        let mut held = Vec::new();
        for _ in 0..count {
            let mut call = Box::pin(bench.service().call(ask));
            held.extend(poll_once(&mut call).is_pending().then_some(call));
        }
        self.let_tasks_run().await;
        bench.mock.set_ready(false);
        let polls = bench.mock.readiness_polls();
        for mut service in [bench.service(), bench.service().clone()] {
            let Poll::Ready(result) = poll_once(&mut Box::pin(service.call(Ask::Succeed))) else {
                panic!("another service of the same layer did not reject at once");
            };
            assert!(rejected_as(&result).is_some());
        }
        assert_eq!(bench.mock.readiness_polls(), polls, "a rejection polled the inner service");
        assert_eq!(bench.mock.calls(), count);
    }
}
