//! The default server under overload, on virtual time. `cargo bench --bench overload` has the full set.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use seawall::Pressure;
use seawall_sim::{Backend, Results, Scenario};

use crate::support::*;

fn run(scenario: &Scenario) -> Results {
    let wall = wall("server.it.priority.critical = '/critical'");
    scenario.run(1, |backend| wall.server("it").layer(backend))
}

#[test]
fn goodput_holds_under_overload_and_critical_calls_get_through() {
    let surge = Scenario { critical: 0.1, ..Scenario::calm().load(5.0) };
    let overloads = [
        surge,
        Scenario::wide().load(3.0),
        Scenario::wide().load(1.05),
        Scenario::mixed().load(3.0),
    ];
    for scenario in
        overloads.map(|it| it.lasting(secs(18))).into_iter().chain([Scenario::narrow().load(3.0)])
    {
        let seen = run(&scenario).judged();
        assert!(seen.goodput() > 0.95, "{} in {scenario:?}", seen.goodput());
        assert!(seen.critical.1 * 1000 >= seen.critical.0 * 999, "{:?}", seen.critical);
    }
    let dip = run(&Scenario::dip());
    assert!(dip.during(20.0..40.0).goodput() > 0.95);
    assert!([20.0, 40.0].iter().all(|&step| dip.recovery_after(step).unwrap() <= 2.0));
}

#[test]
fn a_cold_start_into_an_overload_of_quick_and_slow_routes_finds_the_limit() {
    let work = vec![(0.9, ms(2)), (0.1, ms(100))];
    let scenario = Scenario { work, patience: secs(1), ..Scenario::new(4, ms(1)).load(4.0) };
    let scenario = scenario.lasting(secs(6));
    let run = |seed| scenario.run(seed, |it| Seawall::new().server("it").layer(it));
    let goodputs: Vec<_> = (1..=8).map(|seed| run(seed).judged().goodput()).collect();
    assert!(goodputs.iter().sum::<f64>() / 8.0 > 0.8, "{goodputs:?}");
}

#[test]
fn a_cached_route_does_not_hide_that_a_cold_database_is_overloaded() {
    let scenario = Scenario { patience: secs(1), ..Scenario::new(1, ms(20)).load(18.0) };
    let scenario = scenario.lasting(secs(6));
    let shop = |database: Backend| {
        let connection = Arc::new(tokio::sync::Mutex::new(()));
        let (routes, _) = backend(move |call, _| {
            let (connection, database) = (connection.clone(), database.clone());
            let is_cached = call % 3 == 0;
            async move {
                if !is_cached {
                    let _turn = connection.lock().await;
                    database.work().await;
                }
                status(200)
            }
        });
        Seawall::new()
            .server("it")
            .layer(routes.map_request(|_: Request<seawall_sim::Body>| plain_get()))
    };
    for seed in 1..=8 {
        let seen = scenario.run(seed, shop).during(3.0..6.0);
        assert!(seen.abandoned * 10 < seen.offered, "{} with seed {seed}", seen.abandoned);
    }
}

#[test]
fn nothing_is_shed_while_there_is_room() {
    let two_endpoints = Scenario {
        work: vec![(0.5, ms(5)), (0.5, secs(5))],
        sigma: 0.0,
        patience: secs(30),
        ..Scenario::new(10_000, secs(1)).load(0.05)
    };
    let one_route_hangs = Scenario {
        work: vec![(0.7, ms(10)), (0.3, secs(3))],
        ..Scenario::new(100_000, secs(1)).load(0.005)
    };
    let only_slow =
        Scenario { sigma: 0.3, patience: secs(30), ..Scenario::new(10_000, secs(5)).load(0.05) };
    assert_eq!(run(&only_slow).judged().rejected, 0);
    let trickle = Scenario::calm().load(1.0 / 1600.0);
    for scenario in [
        Scenario::calm(),
        Scenario::narrow().load(0.5),
        Scenario::shift(),
        two_endpoints,
        one_route_hangs,
        trickle,
    ] {
        let seen = run(&scenario.clone().lasting(secs(30))).during(0.0..30.0);
        assert_eq!(seen.rejected, 0, "{scenario:?}");
    }
}

/// A server over the calm backend.
fn calm(wall: &Seawall) -> seawall::ServerService<Backend> {
    wall.server("it").layer(Backend::new(&Scenario::calm(), 1))
}

/// Sends `request` so many times each 10 ms until the returned task is dropped, and counts
/// the 200s and the rest.
fn keep_sending(
    service: &seawall::ServerService<Backend>,
    each_10_ms: u32,
    request: impl Fn() -> Request<Body> + Send + 'static,
) -> (tokio::task::JoinSet<()>, impl Fn() -> (u32, u32)) {
    let (service, counts) = (service.clone(), Arc::new([AtomicU32::new(0), AtomicU32::new(0)]));
    let (counted, mut task) = (counts.clone(), tokio::task::JoinSet::new());
    task.spawn(async move {
        for tick in 0.. {
            for _ in tick * each_10_ms / 10..(tick + 1) * each_10_ms / 10 {
                let (call, counts) = (service.clone().oneshot(request()), counted.clone());
                tokio::spawn(async move {
                    counts[usize::from(call.await.unwrap().status() != 200)].fetch_add(1, Relaxed)
                });
            }
            sleep(ms(1)).await;
        }
    });
    (task, move || (counts[0].swap(0, Relaxed), counts[1].swap(0, Relaxed)))
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_200_on_an_idle_backend_is_served_cold_or_warm() {
    let mut service = calm(&Seawall::new());
    for _ in 0..5 {
        let burst = futures_util::future::join_all(
            (0..200).map(|_| tokio::spawn(service.call(plain_get()))),
        );
        let (answers, took) = timed(burst).await;
        assert!(
            answers.into_iter().all(|it| it.unwrap().unwrap().status() == 200) && took < ms(250)
        );
        for _ in 0..20 {
            service.call(plain_get()).await.unwrap();
            sleep(secs(1)).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn bots_go_first_probes_never_and_pressure_comes_and_goes() {
    let wall = wall("server.it.priority.bots = 'sheddable'");
    let service = calm(&wall);
    let (_bots, bots) = keep_sending(&service, 2, || {
        request("GET", &[("user-agent", "ExampleBot/2.1")], Body::empty())
    });
    let (_probes, probes) = keep_sending(&service, 1, || get_path("/readyz"));
    let levels = || {
        let seen = wall.server("it").resource().snapshot();
        (wall.registry().pressure(), seen.status.health, seen.gauge("shed", "demand").unwrap())
    };

    let (surge, _) = keep_sending(&service, 45, plain_get);
    sleep(secs(3)).await;
    bots();
    sleep(secs(3)).await;
    assert!(matches!(bots(), (0..10, 500..)));
    assert!(matches!(levels(), (Pressure::High, Health::Degraded, 2.5..4.5)), "{:?}", levels());

    drop(surge);
    sleep(secs(3)).await;
    bots();
    sleep(secs(1)).await;
    assert!(matches!((bots(), probes()), ((190.., 0), (900.., 0))));
    assert!(matches!(levels(), (Pressure::Normal, Health::Healthy, ..0.5)), "{:?}", levels());
}

#[tokio::test(start_paused = true)]
async fn sessions_under_way_keep_being_served_while_newcomers_wait() {
    let service = calm(&wall("server.it.shed.session = 'cookie:sid'"));
    let visitor = |ids: std::ops::Range<u32>| {
        move || {
            request(
                "GET",
                &[("cookie", &format!("a=b; sid={}", fastrand::u32(ids.clone())))],
                Body::empty(),
            )
        }
    };
    let (_regulars, regulars) = keep_sending(&service, 8, visitor(0..100));
    sleep(secs(3)).await;
    let (_crowd, crowd) = keep_sending(&service, 60, visitor(100..u32::MAX));
    sleep(secs(3)).await;
    let _ = (regulars(), crowd());
    sleep(secs(10)).await;
    let (regulars, crowd) = (regulars(), crowd());
    assert!(
        regulars.1 * 1000 < regulars.0 && regulars.0 + crowd.0 > 15_000,
        "{regulars:?} {crowd:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn open_streams_take_no_place() {
    let layer = Seawall::new().server("it");
    let mut service = layer.layer(backend(|_, _| async { reply(200, &[], body([Hang])) }).0);
    let mut downloads = Vec::new();
    for _ in 0..500 {
        downloads.push(service.call(plain_get()).await.unwrap());
    }
    assert_eq!(layer.resource().snapshot().gauge("shed", "in_flight"), Some(0.0));
}

#[tokio::test(start_paused = true)]
async fn the_monitor_ends_once_calls_stop() {
    let service = calm(&Seawall::new());
    let (surge, _) = keep_sending(&service, 45, plain_get);
    sleep(secs(2)).await;
    drop(surge);
    sleep(secs(10)).await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

/// Sends requests to a handler that blocks its thread for `block`, until one is shed.
async fn until_shed(rules: &str, block: u64) -> Seawall {
    let wall = wall(rules);
    let service = wall.server("it").layer(
        backend(move |_, _| async move {
            let began = tokio::time::Instant::now();
            while began.elapsed() < ms(block) {}
            status(200)
        })
        .0,
    );
    let shed = async {
        while service.clone().oneshot(get_path("/extra")).await.unwrap().status() == 200 {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(secs(30), shed).await.expect("nothing was shed");
    wall
}

#[tokio::test]
async fn real_scheduling_lag_sheds_the_sheddable() {
    let wall = until_shed("server.it.priority.sheddable = '/extra'", 120).await;
    until(|| wall.registry().pressure() == Pressure::High).await;
}

#[tokio::test]
async fn real_cpu_use_trips_its_trigger() {
    let wall = until_shed("server.it.shed = { cpu = '0.2%', lag = false }", 2).await;
    until(|| wall.server("it").resource().status().reason.contains("cpu")).await;
}

#[tokio::test(start_paused = true)]
async fn an_impatient_caller_gets_nobody_shed() {
    let service = calm(&Seawall::new());
    let (_others, others) = keep_sending(&service, 6, plain_get);
    sleep(secs(2)).await;
    let hurried = || request("GET", &[("x-request-timeout-ms", "12")], Body::empty());
    let _impatient = keep_sending(&service, 6, hurried);
    sleep(secs(20)).await;
    assert!(matches!(others(), (13_000.., 0)));
}
