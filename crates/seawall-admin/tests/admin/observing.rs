//! The status, the timeline and the stream.

use std::time::Duration;

use reqwest::{Method, Response};
use seawall_core::{Pressure, Status};
use seawall_defer::Job;
use seawall_stack::Seawall;
use serde_json::{Value, json};

use crate::support::{Rig, eventually, named, open_breaker};

/// The name and the data of the next event.
async fn next_event(stream: &mut Response, unread: &mut Vec<u8>) -> (String, Value) {
    loop {
        if let Some(end) = unread.windows(2).position(|it| it == b"\n\n") {
            let event = String::from_utf8(unread.drain(..end + 2).collect()).unwrap();
            let (name, data) = event["event: ".len()..].split_once("\ndata: ").unwrap();
            return (name.into(), serde_json::from_str(data).unwrap());
        }
        unread.extend(stream.chunk().await.unwrap().unwrap());
    }
}

async fn open_stream(rig: &Rig) -> Response {
    rig.request(Method::GET, "/api/stream").send().await.unwrap()
}

#[tokio::test]
async fn the_status_tells_what_is_wrong() {
    let rules =
        "client.stock = { critical = true, breaker = { open_for = '1h', max_open_for = '1h' } }";
    let rig = Rig::following(rules).await;
    open_breaker(&rig.wall, "stock").await;
    rig.wall.registry().server("shop").set_pressure(Pressure::High);
    rig.source.set("client.stock.retry = 7");
    let status = eventually("a refusal", async || {
        Some(rig.get("/api/status").await).filter(|it| it["rules"]["error"].is_string())
    })
    .await;

    assert_eq!((&status["ready"], &status["pressure"]), (&json!(false), &json!("high")));
    let stock = named(&status["resources"], "stock");
    assert_eq!([&stock["health"], &stock["sample"]["breaker"]], ["down", "open"]);
    assert!(stock["reason"].as_str().unwrap().starts_with("breaker open"));
    let detail = rig.get("/api/resource?side=client&name=stock").await;
    assert_eq!(detail["stages"]["breaker"]["counts"]["rejected"], 2);
}

#[tokio::test]
async fn a_viewer_gets_the_past_and_then_only_what_changes() {
    let wall = Seawall::new();
    let [database, _] = ["database", "idle"].map(|name| wall.registry().resource(name));
    let rig = Rig::of(wall).await;
    database.set_override(Status::down("cannot reach postgres://app:hunter2@db/shop"), None);
    rig.get("/api/status").await;

    let (mut stream, mut unread) = (open_stream(&rig).await, Vec::new());
    let (name, snapshot) = next_event(&mut stream, &mut unread).await;
    assert_eq!(name, "snapshot");
    assert_eq!(named(&snapshot["resources"], "idle")["health"], "healthy");
    let past = snapshot["events"].as_array().unwrap().last().unwrap();
    assert_eq!(past["text"], "is down: cannot reach postgres://***@db/shop");
    assert!(!snapshot.to_string().contains("hunter2"));

    database.clear_override();
    let update = eventually("an update", async || {
        Some(next_event(&mut stream, &mut unread).await.1).filter(|it| it["events"] != json!([]))
    })
    .await;
    assert_eq!(update["events"][0]["text"], "is healthy");
    assert_eq!(update["resources"].as_array().unwrap().len(), 1);
    assert_eq!(update.get("switches"), None);
}

#[tokio::test]
async fn viewers_who_leave_are_forgotten_without_any_traffic() {
    let rig = Rig::of(Seawall::new()).await;
    for _ in 0..50 {
        assert_eq!(open_stream(&rig).await.status(), 200);
        assert_eq!(rig.request(Method::HEAD, "/api/stream").send().await.unwrap().status(), 200);
    }
    let (mut stream, mut unread) = (open_stream(&rig).await, Vec::new());
    assert_eq!(next_event(&mut stream, &mut unread).await.0, "snapshot");
    // The first update may come at once, and the second a whole heartbeat later.
    next_event(&mut stream, &mut unread).await;
    assert_eq!(next_event(&mut stream, &mut unread).await.1["viewers"], 1);
    drop(stream);
    eventually("no viewers", async || (rig.get("/api/status").await["viewers"] == 0).then_some(()))
        .await;
}

#[tokio::test]
async fn flapping_does_not_push_an_action_out_of_the_timeline() {
    let rig = Rig::following("[switch.ads]").await;
    rig.post("/api/switch", json!({ "name": "ads", "mode": "off" })).await;
    let signal = rig.wall.registry().resource("flapper").signal();
    for round in 0..1000 {
        signal.set(Status::down(format!("round {round}")));
    }
    let timeline = rig.get("/api/timeline").await;
    assert!(timeline["events"].as_array().unwrap().len() < 300);
    assert!(timeline.to_string().contains("Switch ads set to off"));
    assert!(timeline.to_string().contains("round 999"));
}

#[tokio::test]
async fn switches_and_jobs_show_what_their_patterns_say() {
    let rules = "switch.'promo-*' = { mode = 'off', until = '2100-01-01T00:00:00Z' }
        job.'*'.paused = true";
    let rig = Rig::following(rules).await;
    rig.wall.switch("promo-a");
    let job = Job::every("reindex", Duration::from_hours(1));
    rig.wall.scheduler().add(job, async |_| Ok(())).unwrap();
    let status = rig.get("/api/status").await;
    assert_eq!(named(&status["switches"], "promo-a")["until"], 4_102_444_800_000_u64);
    assert_eq!(named(&status["jobs"], "reindex")["paused"], true);
}

#[tokio::test]
async fn an_action_that_changes_nothing_adds_no_rules_to_the_timeline() {
    let rig = Rig::following("[switch.ads]").await;
    let revisions_after_action = async || {
        rig.post("/api/switch", json!({ "name": "ads", "mode": "off" })).await;
        rig.fetch("/api/timeline").await.matches("are in force").count()
    };
    assert_eq!([revisions_after_action().await, revisions_after_action().await], [2, 2]);
}

#[tokio::test]
async fn a_resource_that_is_forgotten_leaves_the_status_and_the_metrics() {
    let rig = Rig::of(Seawall::new()).await;
    let registry = rig.wall.registry();
    let old = registry.server("shop /old");
    rig.resource("shop /old").await;
    registry.forget(&old);
    registry.server("shop /new");
    for path in ["/api/status", "/metrics"] {
        let shown = rig.fetch(path).await;
        assert!(shown.contains("shop /new") && !shown.contains("shop /old"), "{shown}");
    }
}
