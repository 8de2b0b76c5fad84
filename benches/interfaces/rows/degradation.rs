//! Fallbacks, caches, shared calls and batches.

use futures_util::FutureExt;
use seawall::Event::{Admitted, FellBack, Hit, Miss, Stale};
use seawall::{BoxError, Seawall};
use tower::Layer;

use super::*;
use crate::backend::Backend;
use crate::backend::Mood::Failing;
use crate::edge::Edge;
use crate::hosts::{Caller, caller};
use crate::inputs::Shape::{Reads, Writes};
use crate::row::{NAME, row};

const PAGE: &str = "fallback = { body = 'Back soon.', status = 200 }\n";
const SPENT: &str = "rate_limit = { rate = '1/h', wait = '0s' }";

fn with_fallback(wall: &Seawall, backend: Backend) -> Caller {
    caller((wall.client(NAME), backend), |(client, backend), _| {
        let call = client.run_idempotent(|| backend.work()).fallback(|_| async { Ok(0) });
        call.into_future().map(|it| it.is_ok()).boxed()
    })
}

fn cached_values(wall: &Seawall, backend: Backend) -> Caller {
    caller((wall.value_cache::<u64, u64>("kept"), backend), |(cache, backend), user| {
        cache.get(user, || backend.work()).map(|it| it.is_ok()).boxed()
    })
}

fn batched(wall: &Seawall, backend: Backend) -> Caller {
    let bulk = move |users: Vec<u64>| async move {
        let value = backend.work().await?;
        Ok::<_, BoxError>(users.into_iter().map(move |user| (user, value)))
    };
    caller(wall.batch::<u64, u64>("bulk").function(bulk), |batch, user| {
        batch.run(user).map(|it| it.is_ok()).boxed()
    })
}

pub(super) fn rows() -> Vec<Row> {
    let in_code = |title, rules| Row {
        client: |it| it.fallback(http::Response::new("[]")),
        ..row(title, &[Function, Reqwest, HyperClient], rules).shape(Reads).function(with_fallback)
    };
    let client = |title, rules| row(title, HTTP_CLIENTS, rules).shape(Reads);
    let named = |title, hosts, rules| {
        row(title, hosts, format!("[cache.kept]\n{rules}"))
            .shape(Reads)
            .layer(|wall, inner| Edge::new(wall.cache("kept").layer(inner)))
            .function(cached_values)
    };
    let (both, fresh) = (&[Function, Axum, HyperServer][..], "ttl = '1h'");
    let large = "ttl = '1h'\nmax_entries = 2000000\nmax_size = '4GiB'";
    let large_in_client = format!("[client.{NAME}.cache]\n{large}");
    vec![
        row("Fallback page, not needed", HTTP, PAGE),
        in_code("Fallback in code, not needed", ""),
        row("Fallback page", HTTP, [PAGE, SPENT].concat())
            .shape(Reads)
            .answered("fallback", FellBack),
        in_code("Fallback in code", "breaker.force = 'open'").answered("fallback", FellBack),
        client("Coalescing, a call alone", "coalesce = true").evicting().counts("coalesce", Miss),
        client("Client's cache, a miss", "cache.ttl = '1h'").evicting().counts("cache", Miss),
        client("Client's cache, a hit", "cache.ttl = '1h'").regulars(1000).answered("cache", Hit),
        client("Client's cache, a hit, 1,000,000 keys", &large_in_client)
            .regulars(1_000_000)
            .answered("cache", Hit),
        client(
            "Client's cache, stale in an outage",
            "cache = true\nretry = false\nbreaker.open_for = '1h'",
        )
        .regulars(1000)
        .then(Failing)
        .answered("cache", Stale),
        row("Client's cache, a write", HTTP_CLIENTS, "cache.ttl = '1h'").shape(Writes),
        named("Named cache, a miss", both, fresh).evicting().counts("cache", Miss),
        named("Named cache, a hit, 1 key", both, fresh).regulars(1).answered("cache", Hit),
        named("Named cache, a hit, 1,000 keys", both, fresh).regulars(1000).answered("cache", Hit),
        named("Named cache, a hit, 1,000,000 keys", both, large)
            .regulars(1_000_000)
            .answered("cache", Hit),
        named("Named cache, stale after a failure", both, "")
            .regulars(1000)
            .then(Failing)
            .answered("cache", Stale),
        Row { warm_up: 1, ..row("Batches of 16", &[Function], "[batch.bulk]\nsize = 16") }
            .function(batched)
            .waiters(64)
            .answered("batch", Admitted),
    ]
}
