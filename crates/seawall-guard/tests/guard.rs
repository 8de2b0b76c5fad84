//! The guard on paused time.

use seawall_core::meter::Event;
use seawall_core::{Registry, RejectionKind, Status};
use seawall_guard::Guard;
use seawall_testkit::*;
use tower::{Layer, Service};

fn registry(names: &[&str]) -> Registry {
    let registry = Registry::new();
    names.iter().for_each(|name| drop(registry.resource(name)));
    registry
}

fn take_down(registry: &Registry, name: &str, seconds: u64) {
    registry.resource(name).set_override(Status::down("test"), Some(secs(seconds)));
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    Contract::of(|_| Guard::all(&registry(&["a"]), ["a"]).layer()).check().await;
    let registry = registry(&["a"]);
    let layer = Guard::all(&registry, ["a"]).layer();
    fits_hosts(layer.clone()).await;
    check_back_pressure(layer.back_pressure(), async || {
        let signal = registry.resource("a").signal();
        signal.set(Status::down("test"));
        signal
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn needing_all_names_the_dependency_that_is_down_longest_and_touches_nothing() {
    let (registry, mock) = (registry(&["a", "b", "c"]), Mock::new());
    let mut service = Guard::all(&registry, ["a", "b", "c"]).layer().layer(mock.clone());
    take_down(&registry, "a", 3);
    take_down(&registry, "b", 7);
    registry.resource("c").set_override(Status::degraded("slow"), None);

    let refused = rejection(service.call(Ask::Succeed).await);
    assert_eq!((refused.kind(), refused.resource()), (RejectionKind::DependencyDown, "b"));
    assert_eq!((refused.retry_after(), refused.was_sent()), (Some(secs(7)), false));
    assert_eq!(mock.readiness_polls(), 0);

    tokio::time::sleep(secs(7)).await;
    service.call(Ask::Succeed).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn needing_any_rejects_only_until_the_first_is_back() {
    let registry = registry(&["a", "b"]);
    let mut service = Guard::any(&registry, ["a", "b"]).layer().layer(Mock::new());
    take_down(&registry, "a", 9);
    service.call(Ask::Succeed).await.unwrap();
    take_down(&registry, "b", 2);
    assert_eq!(rejection(service.call(Ask::Succeed).await).retry_after(), Some(secs(2)));
}

#[tokio::test(start_paused = true)]
async fn a_name_rejects_until_something_registers_it() {
    let registry = Registry::new();
    let mut service = Guard::all(&registry, ["late"]).layer().layer(Mock::new());
    assert_eq!(rejection(service.call(Ask::Succeed).await).resource(), "late");
    assert!(registry.snapshot().is_empty());

    assert!(!registry.resource("late").is_critical());
    service.call(Ask::Succeed).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn observing_counts_and_lets_through() {
    let registry = registry(&["a"]);
    take_down(&registry, "a", 9);
    let layer = Guard::all(&registry, ["a"]).observe_only().layer();
    layer.layer(Mock::new()).call(Ask::Succeed).await.unwrap();
    assert_eq!(registry.resource("a").snapshot().count("guard", Event::WouldReject), 1);
}
