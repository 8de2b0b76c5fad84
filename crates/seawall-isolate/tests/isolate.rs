//! Isolation on real threads. Channels put the steps in order, so nothing depends on real time.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use http::Response;
use http_body_util::BodyExt;
use seawall_breaker::Breaker;
use seawall_core::RejectionKind::{BreakerOpen, BulkheadFull, Deadline, Timeout};
use seawall_core::context::Expiry;
use seawall_core::meter::Event;
use seawall_core::time::Tick;
use seawall_core::turn::Turn;
use seawall_core::{BoxError, Degraded, Plain, Priority, Resource, Tuned, context, degraded};
use seawall_http::Http;
use seawall_isolate::{Isolate, IsolateSettings, Pool, PoolSettings, Stop, Stopped};
use seawall_testkit::*;
use tokio::runtime::Handle;
use tower::{Layer, Service, ServiceExt, service_fn};

fn one_thread() -> PoolSettings {
    PoolSettings::default().threads(1).queue(0).timeout(Tuned::Off)
}

fn pool(settings: PoolSettings) -> Pool {
    Pool::new("test", settings).unwrap()
}

fn nothing(_: &Stop) -> Result<(), BoxError> {
    Ok(())
}

/// The test's end of a [`blocker`]. Dropping it lets the function go on.
struct Latch {
    entered: Receiver<()>,
    _release: Sender<()>,
}

/// A function that blocks until its latch is dropped, whatever it is told.
fn blocker() -> (Latch, impl FnOnce() + Send) {
    let ((enter, entered), (_release, released)) = (channel(), channel());
    (Latch { entered, _release }, move || {
        let _ = enter.send(());
        let _ = released.recv();
    })
}

fn blocking(block: impl FnOnce() + Send) -> impl FnOnce(&Stop) -> Result<(), BoxError> + Send {
    move |_| {
        block();
        Ok(())
    }
}

fn until(holds: impl Fn() -> bool) {
    let mut waits = 0..30_000;
    while !holds() {
        waits.next().expect("it never came about");
        thread::sleep(ms(1));
    }
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let build = |queue: u32| {
        let (runtime, settings) = (Handle::current(), IsolateSettings::default().limit(2));
        move |it: &Resource| {
            let isolate = Isolate::on(runtime.clone(), it, settings.clone().queue(queue));
            isolate.unwrap().layer(Plain::new())
        }
    };
    Contract::of(build(0)).spawning().exhausted_by(2, Ask::Hang).check().await;
    Contract::of(build(2)).spawning().check().await;
    fits_hosts(Isolate::new("test", Default::default()).unwrap().layer(Http::new())).await;
}

#[tokio::test(start_paused = true)]
async fn a_timeout_frees_the_caller_and_tells_the_work_but_keeps_the_slot() {
    let (pool, (latch, block)) = (pool(one_thread().timeout(secs(2))), blocker());
    let (tell, told) = channel();
    let call = started(pool.run(move |stop| {
        block();
        tell.send(stop.check())
    }));
    latch.entered.recv().unwrap();

    let (result, waited) = timed(call).await;
    let timeout = rejection(result);
    assert_eq!((timeout.kind(), timeout.was_sent(), waited), (Timeout, true, secs(2)));
    assert_eq!(pool.in_flight(), 1);
    assert_eq!(rejection(pool.run(nothing).await).kind(), BulkheadFull);

    drop(latch);
    assert_eq!(told.recv().unwrap(), Err(Stopped));
    until(|| pool.in_flight() == 0);
}

#[tokio::test]
async fn neighbours_answer_while_every_thread_of_a_dependency_is_blocked() {
    let (stuck, (latch, block)) = (pool(one_thread()), blocker());
    let function = started(stuck.run(blocking(block)));

    let isolate = Isolate::new("test", IsolateSettings::default().threads(1)).unwrap();
    let (other_latch, block) = blocker();
    let inner = service_fn(|block: Box<dyn FnOnce() + Send>| {
        block();
        async { Ok::<_, BoxError>(thread::current().name().map(String::from)) }
    });
    let service = isolate.layer(Plain::new()).layer(inner).call(Box::new(block));
    latch.entered.recv().unwrap();
    other_latch.entered.recv().unwrap();

    let neighbour = pool(one_thread());
    for _ in 0..100 {
        neighbour.run(nothing).await.unwrap();
        tokio::spawn(Mock::new().oneshot(Ask::Succeed)).await.unwrap().unwrap();
    }
    assert_eq!((stuck.in_flight(), isolate.in_flight()), (1, 1));
    drop((latch, other_latch));
    function.await.unwrap();
    assert_eq!(service.await.unwrap().as_deref(), Some("test"));
}

#[tokio::test(start_paused = true)]
async fn a_blocked_service_keeps_its_slot_and_is_dropped_at_its_next_await() {
    let settings = IsolateSettings::default().limit(1).queue(0).timeout(secs(1));
    let (isolate, (latch, block)) = (Isolate::new("test", settings).unwrap(), blocker());
    let inner = service_fn(async |block: Box<dyn FnOnce() + Send>| {
        block();
        std::future::pending::<Result<(), BoxError>>().await
    });
    let mut service = isolate.layer(Plain::new()).layer(inner);
    let call = service.call(Box::new(block));
    latch.entered.recv().unwrap();
    assert_eq!(rejection(call.await).kind(), Timeout);
    assert_eq!(rejection(service.call(Box::new(|| ())).await).kind(), BulkheadFull);
    drop(latch);
    until(|| isolate.in_flight() == 0);
}

#[tokio::test(start_paused = true)]
async fn queued_work_that_is_given_up_never_runs() {
    let (pool, (latch, block)) = (pool(one_thread().queue(1)), blocker());
    let running = started(pool.run(blocking(block)));
    let (ran, runs) = channel();
    let work = || {
        let ran = ran.clone();
        move |_: &Stop| ran.send(())
    };

    let turn = Turn::begin();
    let dropped = started(pool.run(work()));
    assert!(turn.queued());
    assert_eq!(rejection(pool.run(work()).await).kind(), BulkheadFull);
    drop(dropped);
    let (result, waited) = timed(pool.run(work())).await;
    assert_eq!((rejection(result).kind(), waited), (BulkheadFull, secs(1)));
    for limit in [ms(50), ms(0)] {
        let (result, waited) = timed(context::within(limit, pool.run(work()))).await;
        let late = rejection(result);
        assert_eq!((late.kind(), late.was_sent(), waited), (Deadline, false, limit));
    }
    assert_eq!(pool.queued(), 0);

    tokio::time::resume();
    drop(latch);
    running.await.unwrap();
    pool.run(nothing).await.unwrap();
    assert!(runs.try_recv().is_err());
}

#[tokio::test]
async fn a_burst_is_queued_and_runs_on_no_more_than_its_threads() {
    let pool = pool(one_thread().threads(3).queue(200).wait(secs(3600)));
    let mut service = pool.service(|(), _| Ok::<_, BoxError>(thread::current().id()));
    let calls: Vec<_> = (0..200).map(|_| tokio::spawn(service.call(()))).collect();
    let mut threads = std::collections::HashSet::from([thread::current().id()]);
    for call in calls {
        threads.insert(call.await.unwrap().unwrap());
    }
    assert!((2..=4).contains(&threads.len()));
    assert_eq!((pool.in_flight(), pool.queued()), (0, 0));
}

#[tokio::test]
async fn dropping_a_call_wakes_its_sleep_and_fires_only_the_interrupt_in_force() {
    let (pool, (latch, block), (tell, told)) = (pool(one_thread()), blocker(), channel());
    let (Latch { entered, _release: release }, past) = (latch, tell.clone());
    let call = started(pool.run(move |stop| {
        stop.interruptible(move || past.send("a past interrupt").unwrap(), || ())?;
        stop.interruptible(move || drop(release), block)?;
        assert_eq!(stop.interruptible(|| (), || ()), Err(Stopped));
        tell.send("interrupted").map_err(BoxError::from)
    }));
    entered.recv().unwrap();
    drop(call);
    assert_eq!(told.iter().collect::<Vec<_>>(), ["interrupted"]);
    until(|| pool.in_flight() == 0);

    let (tell, told) = channel();
    let call = started(pool.run(move |stop| {
        tell.send(Ok(()))?;
        tell.send(stop.sleep(Duration::MAX))
    }));
    told.recv().unwrap().unwrap();
    drop(call);
    assert_eq!(told.recv().unwrap(), Err(Stopped));
}

#[tokio::test]
async fn a_panic_reaches_the_caller_and_costs_no_thread() {
    let pool = pool(one_thread());
    let service = pool.service(|(), _| -> Result<(), BoxError> { panic!("asked to panic") });
    for _ in 0..3 {
        assert!(tokio::spawn(service.clone().oneshot(())).await.unwrap_err().is_panic());
    }
    pool.run(nothing).await.unwrap();
}

#[tokio::test]
async fn the_deadline_and_the_priority_travel() {
    let look = || Ok::<_, BoxError>((context::time_left().is_some(), context::priority()));
    let isolate = Isolate::new("test", Default::default()).unwrap();
    let service = isolate.layer(Plain::new()).layer(service_fn(move |()| async move { look() }));
    let both = async {
        [pool(one_thread()).run(move |_| look()).await.unwrap(), service.oneshot(()).await.unwrap()]
    };
    let critical = async { context::with_priority(Priority::Critical, both).await };
    let seen = context::within(secs(3600), critical);
    assert_eq!(seen.await, [(true, Priority::Critical); 2]);
}

#[tokio::test(start_paused = true)]
async fn timeouts_open_a_breaker() {
    let pool = pool(one_thread().threads(100).timeout(ms(100)));
    let stuck = pool.service(|(), stop| stop.sleep(Duration::MAX));
    let breaker = Breaker::new("test", Default::default()).unwrap();
    let mut service = breaker.layer(Plain::new()).layer(stuck);
    let mut kinds = Vec::new();
    for _ in 0..30 {
        kinds.push(rejection(service.call(()).await).kind());
    }
    kinds.dedup();
    assert_eq!(kinds, [Timeout, BreakerOpen]);
}

#[tokio::test(start_paused = true)]
async fn a_slot_follows_the_body_but_a_stream_only_under_a_limit_that_was_set() {
    for (limit, content, held) in [
        (Tuned::Default, "text/plain", 1),
        (Tuned::Default, "text/event-stream", 0),
        (Tuned::Set(5), "text/event-stream", 1),
    ] {
        let settings = IsolateSettings::default().limit(limit);
        let isolate = Isolate::on(Handle::current(), "test", settings).unwrap();
        let inner = service_fn(move |()| async move {
            let body = ScriptedBody::new([Script::Data("a")]);
            Response::builder().header("content-type", content).body(body)
        });
        let response = isolate.layer(Http::new()).layer(inner).oneshot(()).await.unwrap();
        assert_eq!(isolate.in_flight(), held);
        response.into_body().collect().await.unwrap();
        assert_eq!(isolate.in_flight(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn observing_counts_and_cuts_nothing() {
    let resource = Resource::from("test");
    let settings = IsolateSettings::default().limit(1).timeout(secs(1)).observe_only(true);
    let isolate = Isolate::on(Handle::current(), &resource, settings).unwrap();
    let mut service = isolate.layer(Plain::new()).layer(Mock::new());
    let slow = service.call(Ask::SucceedAfter(secs(5)));
    service.call(Ask::Succeed).await.unwrap();
    slow.await.unwrap();
    assert_eq!(resource.snapshot().count("isolate", Event::WouldReject), 2);
    assert_eq!(isolate.in_flight(), 0);
}

#[tokio::test]
async fn the_runtime_ends_with_its_last_handle() {
    let (alive, ended) = channel::<()>();
    let inner = service_fn(async |alive: Sender<()>| {
        tokio::spawn(async move { (std::future::pending::<()>().await, alive) });
        Ok::<_, BoxError>(())
    });
    let service =
        Isolate::new("test", Default::default()).unwrap().layer(Plain::new()).layer(inner);
    service.oneshot(alive).await.unwrap();
    assert!(ended.recv().is_err());
}

#[test]
fn a_bad_setting_is_named() {
    let field = |settings| Pool::new("test", settings).unwrap_err().field().to_owned();
    assert_eq!(field(one_thread().threads(0)), "threads");
    assert_eq!(field(one_thread().threads(u32::MAX)), "threads");
    assert_eq!(field(one_thread().timeout(ms(0))), "timeout");
    let error = Isolate::new("test", IsolateSettings::default().limit(0)).unwrap_err();
    assert_eq!(error.field(), "limit");
}

/// The shared suite is for layers around an async service, so this goes through its points itself.
#[tokio::test]
async fn the_service_of_a_pool_keeps_the_contract() {
    let pool = thread::spawn(|| pool(one_thread())).join().expect("needs a runtime to be built");
    let service = pool.service(|ask: Ask, stop: &Stop| match ask {
        Ask::Hang => stop.sleep(secs(3600)),
        Ask::PanicInCall => panic!("as asked"),
        _ => Ok(()),
    });
    fn fits_a_host(_: &(impl Service<Ask, Future: Send> + Clone + Send + Sync + 'static)) {}
    fits_a_host(&service);

    let mut idle = service.clone().ready_oneshot().await.unwrap();
    assert_eq!(pool.in_flight(), 0);
    for is_polled in [false, true] {
        let mut hanging = service.clone().call(Ask::Hang);
        assert!(!is_polled || poll_once(&mut hanging).is_pending());
        let refused = poll_once(&mut idle.ready().await.unwrap().call(Ask::Succeed));
        assert_eq!(refused.map(|it| rejected_as(&it)), Some(BulkheadFull).into());
        drop(hanging);
        until(|| pool.in_flight() == 0);
    }
    let panicked = tokio::spawn(service.clone().oneshot(Ask::PanicInCall)).await;
    assert!(panicked.unwrap_err().is_panic());
    assert_eq!(pool.in_flight(), 0);
    service.oneshot(Ask::Succeed).await.unwrap();
}

#[tokio::test]
async fn a_pool_grows_for_the_calls_that_wait_and_shrinks_without_losing_any() {
    let settings = || one_thread().queue(1).wait(secs(3600));
    let (pool, (first, block), (second, other_block)) = (pool(settings()), blocker(), blocker());
    let running = started(pool.run(blocking(block)));
    let mut waiting = started(pool.run(blocking(other_block)));
    pool.clone().update(settings().threads(2)).unwrap();
    assert!(poll_once(&mut waiting).is_pending());
    first.entered.recv().and(second.entered.recv()).unwrap();

    pool.update(one_thread()).unwrap();
    assert_eq!(pool.update(settings().threads(0)).unwrap_err().field(), "threads");
    assert_eq!(pool.settings(), one_thread());
    drop(first);
    running.await.unwrap();
    assert_eq!(rejection(pool.run(nothing).await).kind(), BulkheadFull);
    drop(second);
    waiting.await.unwrap();
    pool.run(nothing).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn new_limits_hold_for_later_calls() {
    let settings = || IsolateSettings::default().limit(1);
    let isolate = Isolate::on(Handle::current(), "test", Default::default()).unwrap();
    let mut service = isolate.layer(Plain::new()).layer(Mock::new());
    let mut early = started(service.call(Ask::SucceedAfter(secs(60))));
    for (settings, kind, millis) in [
        (settings().queue(0), Some(BulkheadFull), 0),
        (settings().wait(secs(3)), Some(BulkheadFull), 3000),
        (settings().limit(2).timeout(secs(2)), Some(Timeout), 2000),
        (settings().timeout(secs(2)).observe_only(true), None, 5000),
    ] {
        isolate.update(settings).unwrap();
        let (result, waited) = timed(service.call(Ask::SucceedAfter(secs(5)))).await;
        assert_eq!((rejected_as(&result), waited), (kind, ms(millis)));
        assert!(poll_once(&mut early).is_pending());
    }
    early.await.unwrap();
}

#[tokio::test]
async fn a_runtime_that_is_replaced_ends_after_its_calls_and_their_tasks() {
    let isolate = Isolate::new("test", IsolateSettings::default().threads(1)).unwrap();
    let mut service = isolate.layer(Plain::new()).layer(service_fn(async |go: Option<_>| {
        let go: Option<tokio::sync::oneshot::Receiver<()>> = go;
        Ok::<_, BoxError>((Handle::current(), go.map(tokio::spawn)))
    }));
    let (release, go) = tokio::sync::oneshot::channel();
    let call = service.call(Some(go));
    isolate.update(IsolateSettings::default().threads(3)).unwrap();
    let ((old, task), (new, _)) = (call.await.unwrap(), service.call(None).await.unwrap());
    assert_eq!([&old, &new].map(|it| it.metrics().num_workers()), [1, 3]);

    release.send(()).unwrap();
    task.unwrap().await.unwrap().unwrap();
    while old.spawn(async {}).await.is_ok() {
        tokio::time::sleep(ms(20)).await;
    }
    isolate.update(isolate.settings().limit(5)).unwrap();
    assert_eq!(service.call(None).await.unwrap().0.id(), new.id());
}

#[tokio::test(start_paused = true)]
async fn a_breaker_inside_counts_a_timeout_but_not_a_caller_that_leaves() {
    for (cause, failures) in
        [("own timeout", 1), ("outer timeout", 1), ("deadline", 0), ("gone", 0)]
    {
        let resource = Resource::from("test");
        let timeout = if cause == "own timeout" { ms(100) } else { secs(9) };
        let settings = IsolateSettings::default().timeout(timeout);
        let isolate = Isolate::on(Handle::current(), &resource, settings).unwrap();
        let breaker = Breaker::new(&resource, Default::default()).unwrap();
        let layers = (isolate.layer(Plain::new()), breaker.layer(Plain::new()));
        let limit = if cause == "deadline" { ms(100) } else { secs(9) };
        let call = context::within(limit, layers.layer(Mock::new()).oneshot(Ask::Hang));
        let (mut call, outer) = (Box::pin(call), Expiry::own(Tick::now(), ms(200)));
        let _ = tokio::time::timeout(ms(200), &mut call).await;
        match cause {
            "outer timeout" => context::cut(outer, || drop(call)),
            _ => drop(call),
        }
        tokio::time::sleep(ms(1)).await;
        let counts =
            [Event::Failure, Event::Ignored].map(|it| resource.snapshot().count("breaker", it));
        assert_eq!((counts, isolate.in_flight()), ([failures, 1 - failures], 0), "{cause}");
    }
}

#[tokio::test]
async fn the_caller_hears_that_an_answer_from_other_threads_is_degraded() {
    let answer = |how: Option<Degraded>| {
        how.into_iter().for_each(degraded::note);
        Ok::<_, BoxError>(())
    };
    let isolate = Isolate::new("test", IsolateSettings::default().threads(1)).unwrap();
    let mut service =
        isolate.layer(Plain::new()).layer(service_fn(move |how| async move { answer(how) }));
    let pool = pool(PoolSettings::default().threads(1));
    // The same threads give a good answer next, which must not pass for degraded.
    for how in [Some(Degraded::Fallback), None] {
        assert_eq!(degraded::watched(service.call(how)).await.1, how);
        assert_eq!(degraded::watched(pool.run(move |_| answer(how))).await.1, how);
    }
}
