//! Rules that change under services which are already built.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use seawall::Rules;
use seawall::defer::Job;

use crate::support::*;

async fn statuses(app: &Router, path: &str, calls: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..calls {
        statuses.push(app.clone().oneshot(get_path(path)).await.unwrap().status().as_u16());
    }
    statuses
}

fn app(wall: &Seawall) -> Router {
    Router::new()
        .route("/", get(async || ()))
        .route("/slow", get(async || sleep(secs(1)).await))
        .layer(wall.server("it"))
}

#[tokio::test(start_paused = true)]
async fn a_stage_comes_and_goes_and_spent_tokens_stay_spent() {
    let wall = Seawall::new();
    let app = app(&wall);
    assert_eq!(statuses(&app, "/", 3).await, [200; 3]);
    change(&wall, "server.it.rate_limit = { rate = '2/h' }");
    assert_eq!(statuses(&app, "/", 3).await, [200, 200, 429]);
    change(&wall, "server.it = { rate_limit = { rate = '2/h' }, timeout.total = '5ms' }");
    assert_eq!(statuses(&app, "/", 1).await, [429]);
    change(&wall, "server.it.timeout.total = '5ms'");
    assert_eq!([statuses(&app, "/", 1).await, statuses(&app, "/slow", 1).await], [[200], [504]]);
    change(&wall, "server.it.rate_limit = { rate = '2/h' }");
    assert_eq!(statuses(&app, "/slow", 1).await, [429]);
    change(&wall, "");
    assert_eq!(statuses(&app, "/slow", 1).await, [200]);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_progress_stays_counted_while_its_bulkhead_is_off_and_on_again() {
    let wall = wall("server.it.bulkhead = { limit = 1, queue = 0 }");
    let app = app(&wall);
    let held = started(app.clone().oneshot(get_path("/slow")));
    change(&wall, "");
    assert_eq!(statuses(&app, "/", 1).await, [200]);
    change(&wall, "server.it.bulkhead = { limit = 1, queue = 0 }");
    assert_eq!(statuses(&app, "/", 1).await, [503]);
    held.await.unwrap();
    assert_eq!(statuses(&app, "/", 1).await, [200]);
}

#[tokio::test(start_paused = true)]
async fn an_open_breaker_stays_open_until_the_rules_turn_it_off() {
    let breaker = "client.it.breaker = { consecutive_failures = 1, open_for = '20s' }";
    let wall = wall(breaker);
    let (inner, log) = backend(async |_, _| status(500));
    let service = wall.client("it").layer(inner);
    service.clone().oneshot(plain_get()).await.unwrap();

    change(&wall, &format!("{}\nclient.it.critical = true", breaker.replace("= 1", "= 7")));
    let result = service.clone().oneshot(plain_get()).await;
    assert_eq!((rejected_as(&result), log.calls()), (Some(RejectionKind::BreakerOpen), 1));
    assert!(!wall.registry().is_ready());

    change(&wall, "client.it = { breaker = false, critical = true }");
    assert_eq!(wall.client("it").resource().status().health, Health::Healthy);
    assert_eq!(service.oneshot(plain_get()).await.unwrap().status(), 500);
}

#[tokio::test(start_paused = true)]
async fn a_breaker_that_is_turned_off_ignores_the_calls_that_it_had_let_in() {
    let wall = wall("client.it.breaker.consecutive_failures = 1");
    let client = wall.client("it");
    let failing = async || {
        sleep(secs(1)).await;
        Err::<(), _>("down")
    };
    let late = started(client.run(failing()).into_future());
    change(&wall, "client.it.breaker = false");
    late.await.unwrap_err();
    assert_eq!(client.resource().status().health, Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn a_refused_update_changes_nothing() {
    let wall = wall("server.it.rate_limit = { rate = '1/h' }");
    let (app, before) = (app(&wall), wall.rules());
    let rules = "switch.ads.mode = 'off'\nserver.it.fallback = { file = 'no-such-page.html' }";
    let rules = Rules::from_toml(rules).unwrap();
    assert!(wall.accepts(&rules).is_err());
    let error = wall.update(rules).unwrap_err().to_string();
    assert!(error.contains("server.it.fallback[0].file"), "{error}");
    assert!(wall.switch("ads").is_on() && wall.rules() == before);
    assert_eq!(statuses(&app, "/", 2).await, [200, 429]);
}

#[tokio::test(start_paused = true)]
async fn a_pattern_gives_its_settings_to_names_that_exist_and_to_later_ones() {
    let wall = Seawall::new();
    let (early, early_switch) = (wall.client("db-a"), wall.switch("ads-top"));
    change(&wall, "[client.'db-*']\ncritical = true\n[switch.'ads-*']\nmode = 'off'");
    let is_critical = |name| wall.client(name).resource().is_critical();
    assert!(early.resource().is_critical() && is_critical("db-b") && !is_critical("mail"));
    assert!(!early_switch.is_on() && !wall.switch("ads-side").is_on() && wall.switch("x").is_on());
    assert_eq!(wall.unused_rules(), [""; 0]);

    let declared = wall.client("db-c").critical();
    change(&wall, "");
    assert!(!is_critical("db-a") && early_switch.is_on() && declared.resource().is_critical());
}

#[tokio::test(start_paused = true)]
async fn a_cache_that_comes_back_has_forgotten_what_writes_may_have_changed() {
    let cached = "client.it.cache.ttl = '1h'";
    let wall = wall(cached);
    let (inner, log) = backend(async |_, _| status(200));
    let service = wall.client("it").layer(inner);
    let calls_after_reading_twice = async || {
        for _ in 0..2 {
            read(service.clone().oneshot(plain_get()).await.unwrap()).await.unwrap();
        }
        log.calls()
    };
    assert_eq!(calls_after_reading_twice().await, 1);
    change(&wall, &format!("{cached}\nclient.it.retry = false"));
    assert_eq!(calls_after_reading_twice().await, 1);
    change(&wall, "");
    assert_eq!(calls_after_reading_twice().await, 3);
    change(&wall, cached);
    assert_eq!(calls_after_reading_twice().await, 4);
}

#[tokio::test(start_paused = true)]
async fn the_rules_pause_a_job() {
    let wall = wall("job.'report-*'.paused = true");
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let work = move |_| {
        counted.fetch_add(1, SeqCst);
        std::future::ready(Ok(()))
    };
    wall.scheduler().add(Job::once("report-1"), work).unwrap();
    sleep(secs(3600)).await;
    assert_eq!(runs.load(SeqCst), 0);
    change(&wall, "");
    sleep(secs(1)).await;
    assert_eq!(runs.load(SeqCst), 1);
}

#[tokio::test]
async fn an_open_queue_cannot_be_moved_from_its_writes() {
    let folder = tempfile::tempdir().unwrap();
    let at = |file| format!("[write_behind.q]\nfile = '{}'", folder.path().join(file).display());
    let wall = wall(&at("a"));
    change(&wall, &at("b"));
    wall.write_behind("q").await.unwrap();
    for rules in [at("a"), String::new()] {
        let error = wall.update(Rules::from_toml(&rules).unwrap()).unwrap_err().to_string();
        assert!(error.contains("must keep the queue where it is"), "{error}");
    }
    change(&wall, &format!("{}\n[client.other]", at("b")));
}

#[tokio::test]
async fn a_stack_keeps_alive_what_is_attached_to_its_wall_and_no_longer() {
    let wall = Seawall::new();
    let follower = wall.attached(|| ());
    let stacks = (app(&wall), wall.client("it"));
    drop(wall);
    assert_eq!(Arc::strong_count(&follower), 2);
    drop(stacks);
    assert_eq!(Arc::strong_count(&follower), 1);
}

/// Each edition has every stage on, with other numbers, and now and then the optional ones off.
fn edition(random: &mut fastrand::Rng) -> String {
    let mut number = |low: u32| random.u32(low..low * 2);
    let (limit, rate, wait) = (number(2), number(10_000_000), number(60));
    let mut text = format!(
        "[client.dead]\nbreaker = {{ consecutive_failures = {limit}, open_for = '1h', max_open_for = '1h' }}
        [client.it]\nbulkhead = {{ limit = {limit}, queue = 1000, wait = '{wait}s' }}
        retry.attempts = {limit}\ntimeout.attempt = '{wait}s'\n"
    );
    if limit % 2 == 0 {
        text += &format!(
            "rate_limit = {{ rate = '{rate}/s' }}\nthrottle = true
            [server.it]\nbulkhead = {{ limit = {limit}, queue = 1000, wait = '{wait}s' }}
            rate_limit = {{ rate = '{rate}/s', key = 'path' }}
            route.'/*'.bulkhead = {{ limit = 3, queue = 1000, wait = '{wait}s' }}\n"
        );
    } else {
        text += "[server.it]\n";
    }
    text + "shed = false"
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn changes_under_load_lose_no_request_permit_or_breaker_state() {
    let mut random = fastrand::Rng::with_seed(7);
    let wall = wall(&edition(&mut random));
    let (client, dead) = (wall.client("it"), wall.client("dead"));
    while rejected_as(&dead.run(async { Err::<(), _>("down") }).await).is_none() {}

    let inside = Arc::new(AtomicUsize::new(0));
    let handler = async move || {
        let work = async {
            let others = inside.fetch_add(1, SeqCst);
            tokio::task::yield_now().await;
            inside.fetch_sub(1, SeqCst);
            if others < 3 { Ok(()) } else { Err("more than the highest limit") }
        };
        client.run(work).await.map_err(seawall::Error::from)
    };
    let app = Router::new().route("/", get(handler)).layer(wall.server("it"));
    let is_over = Arc::new(AtomicBool::new(false));
    let caller = |_| {
        let (app, is_over) = (app.clone(), is_over.clone());
        tokio::spawn(async move {
            let mut calls = 0;
            while !is_over.load(SeqCst) {
                assert_eq!(statuses(&app, "/", 1).await, [200]);
                calls += 1;
            }
            calls
        })
    };
    let callers: Vec<_> = (0..16).map(caller).collect();
    for _ in 0..300 {
        change(&wall, &edition(&mut random));
        sleep(ms(1)).await;
        let result = dead.run(async { Ok::<_, BoxError>(()) }).await;
        assert_eq!(rejected_as(&result), Some(RejectionKind::BreakerOpen));
    }
    is_over.store(true, SeqCst);
    let calls: u64 = futures_util::future::try_join_all(callers).await.unwrap().iter().sum();

    let server = wall.server("it").resource().snapshot();
    assert!(calls > 0 && server.count("traffic", Event::Success) == calls);
    assert_eq!(count(&wall.client("it"), "traffic", Event::Success), calls);
    for resource in wall.registry().snapshot() {
        let levels = resource.stages.values().flat_map(|stage| &stage.gauges);
        let mut held = levels.filter(|(name, _)| matches!(**name, "in_flight" | "queued"));
        assert!(held.all(|(_, level)| *level == 0.0), "{resource:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_is_read_again_at_each_change() {
    let page = tempfile::NamedTempFile::new().unwrap();
    let rules = format!("client.it.fallback.file = '{}'", page.path().display());
    let wall = Seawall::new();
    let service = wall.client("it").layer(backend(async |_, _| status(500)).0);
    for text in ["old", "new"] {
        std::fs::write(&page, text).unwrap();
        change(&wall, &rules);
        assert_eq!(read(service.clone().oneshot(plain_get()).await.unwrap()).await.unwrap(), text);
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_that_many_tables_inherit_is_in_memory_once() {
    let page = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&page, "sorry").unwrap();
    let file = page.path().display();
    let rules = format!("client = {{ '*'.fallback.file = '{file}', a = {{}}, b = {{}} }}");
    let wall = Seawall::from_toml(rules).unwrap();
    let served_by = async |name| {
        let service = wall.client(name).layer(backend(async |_, _| status(500)).0);
        let mut body = std::pin::pin!(service.oneshot(plain_get()).await.unwrap().into_body());
        http_body_util::BodyExt::frame(&mut body).await.unwrap().unwrap().into_data().unwrap()
    };
    let (a, b) = (served_by("a").await, served_by("b").await);
    assert_eq!((&*a, a.as_ptr()), (&b"sorry"[..], b.as_ptr()));
}

/// Gives each change a new route, switch and need, and returns their names.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn churn(wall: &Seawall) -> Vec<std::sync::Weak<str>> {
    let app = app(wall);
    let mut names = Vec::new();
    for round in 0..300 {
        let rules = format!(
            "switch.s{round}.needs = 'n{round}'
            [server.it.route.'/{round}']
            switch = 's{round}'
            timeout.total = '1s'
            access = {{ key = 'path', deny_keys = '/' }}
            rate_limit = {{ rate = '9/s', key = 'path' }}
            breaker = true
            bulkhead = true"
        );
        change(wall, &rules);
        assert_eq!(statuses(&app, &format!("/{round}"), 1).await, [404]);
        let registry = wall.registry();
        let route = registry.get(seawall::Side::Server, &format!("it /{round}")).unwrap();
        let switch = registry.get(seawall::Side::Client, &format!("switch.s{round}")).unwrap();
        let made = [route, switch, registry.expect(&format!("n{round}"))];
        names.extend(made.map(|it| Arc::downgrade(&it.shared_name())));
        sleep(secs(1)).await;
    }
    names
}

#[test]
fn names_that_come_and_go_in_the_rules_do_not_pile_up() {
    let wall = Seawall::from_toml("switch = { held = {}, set = {} }").unwrap();
    let held = wall.switch("held");
    wall.switch("set").set(seawall::switch::Mode::Off, None);
    // On threads that end, as old stages linger in a thread's cache.
    let names = std::thread::scope(|scope| {
        let names = scope.spawn(|| churn(&wall)).join().unwrap();
        (0..3).for_each(|_| scope.spawn(|| change(&wall, "")).join().unwrap());
        names
    });

    let alive = Vec::from_iter(names.iter().filter_map(|name| Some(name.upgrade()?.to_string())));
    assert_eq!(alive, Vec::from_iter((200..300).map(|round| format!("it /{round}"))));
    assert_eq!(wall.registry().resources().len(), alive.len() + ["it", "held", "set"].len());
    held.set(seawall::switch::Mode::Off, None);
    assert!(!wall.switch("held").is_on() && !wall.switch("set").is_on());
}

#[tokio::test(start_paused = true)]
async fn a_switch_that_the_program_configured_or_guards_on_outlasts_its_rules() {
    let wall = Seawall::from_toml("gray.it.switch = 'beta'\nswitch.upkeep = {}").unwrap();
    let off = seawall::switch::SwitchSettings::default().mode(seawall::switch::Mode::Off);
    wall.switches().configure("beta", off).unwrap();
    let app = Router::new().fallback(async || ()).layer(wall.guard(["switch.upkeep"]));
    // A reference that this thread has parked would keep them by itself.
    (0..100).for_each(|other| drop(wall.switch(&format!("other{other}")).clone()));
    change(&wall, "");
    assert!(!wall.switch("beta").is_on());
    assert_eq!(statuses(&app, "/", 1).await, [200]);
}
