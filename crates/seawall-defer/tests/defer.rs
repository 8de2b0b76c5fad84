//! Deferral and the scheduler on paused time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use futures_util::future::join_all;
use seawall_core::switch::{Mode, SwitchSettings};
use seawall_core::{Health, Pressure, Priority, Registry, RejectionKind, Status, context};
use seawall_defer::*;
use seawall_testkit::*;
use tokio::time::sleep;
use tower::{Layer, Service};

fn press(registry: &Registry, pressure: Pressure) {
    registry.server("api").set_pressure(pressure);
}

fn busy() -> Registry {
    let registry = Registry::new();
    press(&registry, Pressure::High);
    registry
}

fn settings() -> DeferSettings {
    DeferSettings::default()
}

/// Adds a job of `steps` checkpoints a second apart, and returns how many it has passed.
fn counting(scheduler: &Scheduler, job: Job, steps: u32) -> impl Fn() -> u32 + use<> {
    let count = Arc::new(AtomicU32::new(0));
    let counted = count.clone();
    let work = move |run: Run| {
        let count = counted.clone();
        async move {
            assert_eq!(context::priority(), Priority::Background);
            for _ in 0..steps {
                run.checkpoint().await;
                count.fetch_add(1, Relaxed);
                sleep(secs(1)).await;
            }
            Ok(())
        }
    };
    scheduler.add(job, work).unwrap();
    move || count.load(Relaxed)
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let layer =
        |registry: &Registry, settings| Defer::new(registry, "test", settings).unwrap().layer();
    Contract::of(|_| layer(&Registry::new(), settings())).check().await;
    fits_hosts(layer(&Registry::new(), settings())).await;

    let mut service = layer(&busy(), settings().queue(2)).layer(Mock::new());
    let waiting = [(); 2].map(|()| started(service.call(Ask::Succeed)));
    assert_eq!(rejection(service.call(Ask::Succeed).await).kind(), RejectionKind::Deferred);
    drop(waiting);
    let _places_are_free_again = [(); 2].map(|()| started(service.call(Ask::Succeed)));
}

#[tokio::test(start_paused = true)]
async fn deferred_calls_come_back_in_order_at_a_growing_pace_that_new_pressure_stops() {
    let (registry, mock) = (busy(), Mock::new());
    let mut service =
        Defer::new(&registry, "test", settings()).unwrap().layer().layer(mock.clone());
    let calls: Vec<_> = (0..500).map(|_| tokio::spawn(service.call(Ask::Succeed))).collect();
    let released_after = async |pressure, millis| {
        press(&registry, pressure);
        sleep(ms(millis)).await;
        mock.calls()
    };
    assert_eq!(released_after(Pressure::High, 60_000).await, 0);
    assert_eq!(released_after(Pressure::Elevated, 1000).await, 4);
    assert_eq!(released_after(Pressure::Normal, 1000).await, 15);
    assert_eq!(released_after(Pressure::High, 10_000).await, 15);
    assert_eq!(released_after(Pressure::Normal, 1000).await, 19);
    assert_eq!(released_after(Pressure::Normal, 5000).await, 500);
    let order: Vec<_> = join_all(calls).await.into_iter().map(|it| it.unwrap().unwrap()).collect();
    assert!(order.is_sorted());
}

#[tokio::test(start_paused = true)]
async fn a_long_job_gives_way_at_checkpoints_but_no_longer_than_its_longest_deferral() {
    let registry = Registry::new();
    let scheduler = Scheduler::new(&registry);
    let steps = counting(&scheduler, Job::once("report").defer(settings().longest(secs(60))), 10);
    sleep(ms(2500)).await;
    press(&registry, Pressure::High);
    sleep(secs(60)).await;
    assert_eq!((steps(), scheduler.jobs()[0].state), (3, JobState::Deferred));
    sleep(secs(8)).await;
    assert_eq!((steps(), scheduler.jobs()), (10, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_job_waits_for_its_own_dependency_and_holds_up_no_other() {
    let registry = busy();
    let scheduler = Scheduler::new(&registry);
    registry.resource("mail").set_override(Status::down("test"), Some(secs(30)));
    let mailing = counting(&scheduler, Job::once("mailing").defer(settings().need("mail")), 1);
    let cleanup = counting(&scheduler, Job::once("cleanup"), 1);
    sleep(secs(1)).await;
    press(&registry, Pressure::Normal);
    sleep(secs(28)).await;
    assert_eq!((mailing(), cleanup()), (0, 1));
    sleep(secs(2)).await;
    assert_eq!(mailing(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_periodic_job_can_be_paused_and_resumed_and_makes_up_for_nothing() {
    let scheduler = Scheduler::new(&Registry::new());
    let runs = counting(&scheduler, Job::every("sweep", secs(10)).after(secs(5)), 1);
    sleep(secs(30)).await;
    assert!(scheduler.pause("sweep") && !scheduler.pause("other"));
    sleep(secs(86_400)).await;
    assert_eq!((runs(), scheduler.jobs()[0].state), (3, JobState::Paused));
    scheduler.resume("sweep");
    sleep(secs(5)).await;
    assert_eq!(runs(), 4);

    assert!(scheduler.add(Job::once("sweep"), async |_| Ok(())).is_err());
    drop(scheduler);
    sleep(secs(60)).await;
    assert_eq!((runs(), tokio::runtime::Handle::current().metrics().num_alive_tasks()), (4, 0));
}

#[tokio::test(start_paused = true)]
async fn a_failing_or_panicking_job_is_reported_and_stops_nothing() {
    let registry = Registry::new();
    let (scheduler, run) = (Scheduler::new(&registry), AtomicU32::new(0));
    let others = counting(&scheduler, Job::every("other", secs(10)), 1);
    let flaky = move |_| match run.fetch_add(1, Relaxed) {
        0 => panic!("a bug"),
        run => std::future::ready(if run == 1 { Err("no /a?key=1".into()) } else { Ok(()) }),
    };
    scheduler.add(Job::every("flaky", secs(10)), flaky).unwrap();
    sleep(secs(5)).await;
    assert!(scheduler.jobs()[0].last_error.as_ref().unwrap().contains("a bug"));
    sleep(secs(10)).await;
    assert_eq!(registry.resource("jobs").status().reason, "job flaky failed: no /a?***");
    sleep(secs(10)).await;
    assert_eq!((registry.resource("jobs").status().health, others()), (Health::Healthy, 3));
}

#[tokio::test(start_paused = true)]
async fn a_switch_holds_a_job_before_a_run_and_at_checkpoints_beyond_its_longest_deferral() {
    let registry = Registry::new();
    let (scheduler, switch) = (Scheduler::new(&registry), registry.switch("reports"));
    switch.set(Mode::Off, None);
    let job = Job::once("report").switch("reports").defer(settings().longest(secs(1)));
    let steps = counting(&scheduler, job, 10);
    sleep(secs(3600)).await;
    assert_eq!((steps(), scheduler.jobs()[0].state), (0, JobState::SwitchedOff));

    switch.clear();
    sleep(ms(2500)).await;
    switch.set(Mode::Off, Some(secs(60)));
    sleep(ms(59_900)).await;
    assert_eq!((steps(), scheduler.jobs()[0].state), (3, JobState::SwitchedOff));
    sleep(ms(200)).await;
    assert_eq!((steps(), scheduler.jobs()[0].state), (4, JobState::Running));
}

#[tokio::test(start_paused = true)]
async fn a_switch_turned_off_during_a_deferral_holds_the_job_when_that_runs_out() {
    let registry = busy();
    let scheduler = Scheduler::new(&registry);
    let job = Job::once("report").switch("reports").defer(settings().longest(secs(10)));
    let steps = counting(&scheduler, job, 1);
    sleep(secs(5)).await;
    registry.switch("reports").set(Mode::Off, None);
    sleep(secs(60)).await;
    assert_eq!((steps(), scheduler.jobs()[0].state), (0, JobState::SwitchedOff));
}

#[tokio::test(start_paused = true)]
async fn a_job_behind_an_automatic_switch_starts_once_the_trigger_has_let_go() {
    let registry = Registry::new();
    let automatic = SwitchSettings::default().pressure(Pressure::Elevated);
    registry.switches().configure("reports", automatic).unwrap();
    press(&registry, Pressure::Elevated);
    let scheduler = Scheduler::new(&registry);
    let steps = counting(&scheduler, Job::once("report").switch("reports"), 1);
    sleep(secs(600)).await;
    assert_eq!(steps(), 0);
    press(&registry, Pressure::Normal);
    sleep(secs(6)).await;
    assert_eq!(steps(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_audit_gives_way_and_then_repairs_and_marks() {
    let registry = busy();
    let (scheduler, stock) = (Scheduler::new(&registry), registry.resource("stock"));
    let marks = seawall_mark::Marks::for_items(&stock, Default::default()).unwrap();
    let marking = marks.clone();
    let check = move |run: AuditRun| {
        (0..100).for_each(|item| run.repaired(format_args!("item {item}")));
        marking.mark(7, "no price");
        run.contained("item 7 has no price");
        async { Ok(()) }
    };
    let once = scheduler.audit(Job::once("counts"), &stock, check.clone());
    assert_eq!(once.unwrap_err().field(), "period");
    let audit = scheduler.audit(Job::every("counts", secs(600)), &stock, check).unwrap();
    sleep(secs(60)).await;
    assert_eq!(audit.last_report(), None);

    press(&registry, Pressure::default());
    sleep(secs(60)).await;
    let report = audit.last_report().unwrap();
    assert_eq!((report.repaired, report.broken, report.notes.len()), (100, 1, 32));
    assert_eq!(stock.snapshot().count("audit", seawall_core::meter::Event::Repaired), 100);
    assert_eq!((stock.status().health, marks.is_marked(7)), (Health::Healthy, true));
}

#[tokio::test(start_paused = true)]
async fn an_audit_worsens_health_at_once_and_improves_it_only_by_a_complete_run() {
    use Health::*;
    let registry = Registry::new();
    let (scheduler, ledger) = (Scheduler::new(&registry), registry.resource("ledger"));
    let runs = AtomicU32::new(0);
    let check = move |run: AuditRun| {
        let number = runs.fetch_add(1, Relaxed);
        async move {
            match number {
                0 | 5 => run.down("the sums differ"),
                1 => return Err("no connection".into()),
                2 => panic!("a bug in the audit"),
                3 => run.degraded("an index is stale"),
                _ => {}
            }
            sleep(secs(5)).await;
            Ok(())
        }
    };
    let _audit = scheduler.audit(Job::every("sums", secs(10)), &ledger, check).unwrap();
    sleep(secs(2)).await;
    assert_eq!(ledger.status(), Status::down("audit sums: the sums differ"));
    let (down, degraded, healthy) = ([Down; 6], [Degraded; 2], [Healthy]);
    for (step, health) in [&down[..], &degraded, &healthy, &[Down]].concat().iter().enumerate() {
        sleep(secs(5)).await;
        assert_eq!(ledger.status().health, *health, "step {step}");
    }
    scheduler.remove("sums");
    sleep(ms(1)).await;
    assert_eq!(ledger.status().health, Healthy);
}

#[tokio::test(start_paused = true)]
async fn an_update_changes_the_needs_of_calls_that_wait_too() {
    let registry = Registry::new();
    let signal = registry.resource("db").signal();
    signal.set(Status::down("gone"));
    let defer = Defer::new(&registry, "test", settings()).unwrap();
    let mut service = defer.layer().layer(Mock::new());
    assert_eq!(timed(service.call(Ask::Succeed)).await.1, secs(0));
    defer.update(settings().need("db")).unwrap();
    let waiting = tokio::spawn(service.call(Ask::Succeed));
    sleep(secs(60)).await;
    assert!(!waiting.is_finished());
    defer.update(settings()).unwrap();
    assert_eq!(timed(waiting).await.1, ms(250));
}

#[tokio::test(start_paused = true)]
async fn an_update_changes_how_many_wait_and_how_long() {
    let defer = Defer::new(&busy(), "test", settings()).unwrap();
    let mut service = defer.layer().layer(Mock::new());
    let mut early = started(service.call(Ask::Succeed));
    defer.update(settings().longest(secs(1))).unwrap();
    assert_eq!(timed(service.call(Ask::Succeed)).await.1, ms(1010));
    defer.update(settings().queue(1)).unwrap();
    assert_eq!(defer.update(settings().longest(secs(0))).unwrap_err().field(), "longest");
    assert_eq!(rejection(service.call(Ask::Succeed).await).kind(), RejectionKind::Deferred);
    defer.update(defer.settings().observe_only(true)).unwrap();
    service.call(Ask::Succeed).await.unwrap();
    assert!(poll_once(&mut early).is_pending());
}

#[tokio::test(start_paused = true)]
async fn a_hold_covers_later_jobs_and_is_apart_from_a_pause() {
    let scheduler = Scheduler::new(&Registry::new());
    let first = counting(&scheduler, Job::once("first"), 100);
    scheduler.hold(["first", "second"]);
    let second = counting(&scheduler, Job::once("second"), 100);
    assert!(scheduler.pause("first") && scheduler.resume("second"));
    sleep(secs(5)).await;
    assert_eq!((first(), second()), (0, 0));
    let grounds =
        || scheduler.jobs().iter().map(|it| (it.is_paused, it.is_held)).collect::<Vec<_>>();
    assert_eq!(grounds(), [(true, true), (false, true)]);
    assert_eq!(scheduler.jobs()[1].state, JobState::Paused);

    scheduler.hold([""; 0]);
    sleep(ms(500)).await;
    assert_eq!((first(), second(), grounds()), (0, 1, vec![(true, false), (false, false)]));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_replaces_one_as_that_ends_is_kept() {
    /// Stands for another thread, between the end of a job and its leaving the list.
    struct Replace(Scheduler);

    impl Drop for Replace {
        fn drop(&mut self) {
            self.0.remove("export");
            self.0.add(Job::once("export").after(secs(60)), async |_| Ok(())).unwrap();
        }
    }

    let scheduler = Scheduler::new(&Registry::new());
    let replace = Replace(scheduler.clone());
    let work = move |_| {
        let _kept = &replace;
        async { Ok(()) }
    };
    scheduler.add(Job::once("export"), work).unwrap();
    sleep(secs(1)).await;
    assert_eq!(Vec::from_iter(scheduler.jobs().iter().map(|job| job.runs)), [0]);
    sleep(secs(60)).await;
    assert!(scheduler.jobs().is_empty());
}
