//! Refusals by the layers that have no peer to stand beside.

use std::future::ready;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use seawall::RejectionKind::*;
use seawall::breaker::{BreakerSettings, Force, KeyedBreaker};
use seawall::chaos::{Chaos, ChaosSettings, OptIn};
use seawall::check::{AsyncCheck, Check};
use seawall::mark::Marks;
use seawall::probe::{Probe, ProbeSettings};
use seawall::rate_limit::{AccessList, AccessSettings};
use seawall::shed::{Shed, ShedSettings, Throttle};
use seawall::switch::Switched;
use seawall::timeout::Deadline;
use seawall::{BoxError, KeyBy, Plain, RejectionKind, Seawall, Status, Verdict, check, context};
use seawall_testkit::{ms, rejected_as};
use tokio::runtime::Handle;
use tower::{Layer, Service, ServiceExt, service_fn};

use super::{after, failing, full, hanging, refusing};
use crate::backend::Backend;
use crate::harness::Contender;
use crate::harness::Role::Ours;
use crate::layers::number;

/// Looks at the kind of refusal once, so that the look is not timed.
fn refused<S>(name: &'static str, kind: RejectionKind, service: S) -> Contender
where
    S: Service<u64, Error = BoxError> + Clone + Sync + 'static,
{
    let result = Handle::current().block_on(service.clone().oneshot(1));
    assert_eq!(rejected_as(&result), Some(kind), "{name}");
    refusing(Ours, name, service)
}

pub(super) fn requests(backend: Backend) -> Vec<Contender> {
    let wrong = |_: &u64| Err(check::Invalid::field("number", "is wrong"));
    let check = Check::new("bench", Default::default(), wrong).unwrap();
    let later = AsyncCheck::new("bench", Default::default(), move |it: &u64| ready(wrong(it)));
    let marks = Marks::new("bench", Default::default(), |_: &u64| Some(7)).unwrap();
    marks.mark(7, "for the benchmark");
    let denied = AccessSettings::default().key(KeyBy::Path).deny_keys(vec!["7".into()]);
    let access = AccessList::new("bench", denied, |_: &u64| Some(7)).unwrap();
    let wall = Seawall::from_toml("check.bench.content_types = 'image/*'").unwrap();
    let (bodies, post) = (wall.check("bench").1.layer(backend), crate::stacks::post);
    let deadline = Deadline::new("bench", Default::default()).unwrap().layer(Plain::new());
    let deadline = deadline.layer(backend);
    vec![
        refused("a check", Invalid, check.layer().layer(backend)),
        refused("an async check", Invalid, later.unwrap().layer().layer(backend)),
        Contender::judged(Ours, "a body's check, with the request", bodies, post, |it| {
            rejected_as(it) == Some(UnsupportedType)
        }),
        refused("a mark", Marked, marks.layer(Plain::new()).layer(backend)),
        refused("an access list", Denied, access.layer().layer(backend)),
        Contender::of(Ours, "a spent deadline, with its scope", async move |number: u64| {
            let result = context::within(Duration::ZERO, deadline.clone().oneshot(number)).await;
            assert_eq!(rejected_as(&result), Some(RejectionKind::Deadline));
        }),
    ]
}

pub(super) fn dependencies(backend: Backend) -> Vec<Contender> {
    let rules = "switch.off.mode = 'off'\ndefer.bench = { needs = 'down', queue = 0 }";
    let wall = Seawall::from_toml(rules).unwrap();
    wall.registry().resource("down").set_override(Status::down("for the benchmark"), None);
    let fault = ChaosSettings::default().error(true);
    let chaos = Chaos::new(OptIn::allow_faults(), "bench", [fault]).unwrap();
    let open = BreakerSettings::default().force(Force::Open);
    let keyed = KeyedBreaker::new("bench", open, |number: &u64| Some(number % 100)).unwrap();

    let outliers = wall.outliers("bench");
    let (bad, good) = (outliers.instance("bad"), outliers.instance("good"));
    after(10, bad.layer(Plain::new()).layer(failing()));
    let ejected = bad.layer(Plain::new()).layer(backend);
    // Alone, the bad one would be let back in.
    std::mem::forget(good);
    vec![
        refused("a switch", SwitchedOff, Switched::new(wall.switch("off")).layer().layer(backend)),
        refused("a deferral", Deferred, wall.defer("bench").layer().layer(backend)),
        refused("an injected fault", Injected, chaos.layer(Plain::new()).layer(backend)),
        refused("a breaker for each key", BreakerOpen, keyed.layer(Plain::new()).layer(backend)),
        refused("an ejected instance", BreakerOpen, ejected),
        probe(backend),
    ]
}

/// Its check passes once, and so takes over, and then finds the dependency down.
fn probe(backend: Backend) -> Contender {
    let settings = ProbeSettings::default().always(true).interval(ms(10)).failures(1);
    let (probe, has_run) = (Probe::new("bench", settings, None).unwrap(), AtomicBool::new(false));
    let probing =
        probe.start(move || ready((!has_run.swap(true, Relaxed)).then_some(()).ok_or("down")));
    let service = probe.layer().layer(backend);
    crate::wait::wait_until(|| Handle::current().block_on(service.clone().oneshot(1)).is_err());
    Contender::judged(Ours, "a probe", service, move |it| (&probing, number(it)).1, Result::is_err)
}

pub(super) fn load(_: Backend) -> Vec<Contender> {
    let shed = Shed::new("bench", ShedSettings::default().max_limit(1).queue(0)).unwrap();
    let rules = "pool.bench = { threads = 1, queue = 0, timeout = '1h' }
        isolate.bench = { limit = 1, queue = 0 }
        batch.bench = { size = 1, queue = 1 }";
    let wall = Seawall::from_toml(rules).unwrap();
    let pool = wall.pool("bench").service(|_: u64, stop| stop.sleep(super::HOUR));
    let isolate = wall.isolate("bench").layer(Plain::new()).layer(hanging());
    let batch = wall.batch_in_order::<u64, u64>("bench");
    let batch = batch.function(|_| std::future::pending::<io::Result<Vec<u64>>>());
    vec![
        refused("shedding", RejectionKind::Shed, full(shed.layer(Plain::new()).layer(hanging()))),
        throttle(),
        refused("a full pool", BulkheadFull, full(pool)),
        refused("a full runtime", BulkheadFull, full(isolate)),
        refused("a full batch queue", BulkheadFull, full(batch)),
    ]
}

/// It always lets a few calls through, to see whether the dependency is back.
fn throttle() -> Contender {
    let sent: &AtomicU32 = Box::leak(Box::default());
    let overloaded = service_fn(move |_: u64| {
        assert!(sent.fetch_add(1, Relaxed) < 20_000, "the throttle refuses too few");
        ready(Err::<u64, _>("overloaded"))
    });
    let protocol = Plain::new().classify_errors(|_| Some(Verdict::overload()));
    let throttle = Throttle::new("bench", Default::default()).unwrap().layer(protocol);
    let service = after(10_000, throttle.layer(overloaded));
    // It reckons its share at intervals.
    std::thread::sleep(ms(20));
    refusing(Ours, "a throttle", after(1, service))
}
