//! The cache and coalescing, on paused time unless threads are the point.

mod coalescing;
mod copies;
mod staleness;
mod updates;

use seawall_cache::*;
use seawall_core::{Plain, Registry};
use seawall_http::{Http, HttpReads};
use seawall_testkit::*;

fn cache(settings: CacheSettings) -> (Cache<u32, u32>, Registry) {
    let registry = Registry::new();
    (Cache::new(&registry, "test", settings).unwrap(), registry)
}

/// A key for each kind of request, so that no request gets the answer to another kind.
fn kind(ask: &Ask) -> Option<String> {
    Some(format!("{ask:?}"))
}

#[tokio::test(start_paused = true)]
async fn both_keep_the_layer_contract() {
    Contract::of(|it| Coalesce::new(it, Default::default()).unwrap().layer(Plain::new(), kind))
        .check()
        .await;
    let registry = Registry::new();
    let build = |_: &_| {
        Cache::new(&registry, "test", Default::default()).unwrap().layer(Plain::new(), kind)
    };
    Contract::of(build).check().await;
    let cache = Cache::new(&registry, "test", Default::default()).unwrap();
    fits_hosts(cache.layer(Http::new(), HttpReads::new("test", 10, [""; 0]))).await;
}

#[test]
fn settings_that_cannot_work_name_their_field() {
    let field = |settings: CacheSettings| settings.validate().unwrap_err().field().to_owned();
    assert_eq!(field(CacheSettings::default().max_entries(0)), "max_entries");
    assert_eq!(field(CacheSettings::default().wait(ms(0))), "wait");
    assert_eq!(
        field(CacheSettings::default().pressure(seawall_core::Pressure::Normal)),
        "pressure"
    );
}
