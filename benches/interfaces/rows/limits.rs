//! Rate limits, by algorithm and by key.

use std::hint::black_box;

use futures_util::FutureExt;
use seawall::Event::{Admitted, Queued, WouldReject};
use seawall::Seawall;

use super::*;
use crate::inputs::api_key;
use crate::row::{NAME, row};

const MILLION: u64 = 1_000_000;
const BY_KEY: &str = "key = 'header:x-api-key', max_keys = 2000000";
const REDIS: &str = "\n[redis]\nurl = 'REDIS'\ntimeout = '5s'";

fn admitted(title: &'static str, hosts: &[Host], fields: &str) -> Row {
    let rules = format!("rate_limit = {{ rate = '1000000000/s', {fields} }}");
    row(title, hosts, rules).counts("rate_limit", Admitted)
}

fn refused(title: &'static str, hosts: &[Host], fields: &str) -> Row {
    let rules = format!("rate_limit = {{ rate = '1/h', wait = '0s', {fields} }}");
    row(title, hosts, rules).users(1).rejected("rate_limit")
}

fn and(row: Row, rules: &str) -> Row {
    Row { rules: row.rules + rules, ..row }
}

/// Has a million keys each spend a token, which is quicker than making their calls.
fn spend(wall: &Seawall, host: Host) {
    let limit = match host.is_server() {
        true => wall.server(NAME).rate_limit().unwrap(),
        false => wall.client(NAME).rate_limit().unwrap(),
    };
    for user in 0..MILLION {
        limit.for_key(&api_key(user)).take(1).now_or_never().unwrap().unwrap();
    }
}

pub(super) fn rows() -> Vec<Row> {
    // Slow to refill, so that every key's state stays alive.
    let lasting = |title| {
        let rules = format!("rate_limit = {{ rate = '1/min', burst = 1000000, {BY_KEY} }}");
        row(title, REQUESTS, rules).counts("rate_limit", Admitted)
    };
    let billed = |server: seawall::ServerLayer| {
        (server.key("plan", |head| head.headers.get("x-api-key").map(|it| it.len())))
            .costing(|head| if head.method.is_safe() { 1 } else { 5 })
            .on_charge(|charge| _ = black_box(charge))
    };
    vec![
        admitted("Rate limit, token bucket", ALL, "algorithm = 'token_bucket'"),
        admitted("Rate limit, leaky bucket", ALL, "algorithm = 'leaky_bucket'").mostly(),
        admitted("Rate limit, fixed window", ALL, "algorithm = 'fixed_window'"),
        admitted("Rate limit, sliding window", ALL, "algorithm = 'sliding_window'"),
        admitted("Rate limit, warming up", ALL, "warm_up = '1min'"),
        admitted("Rate limit, with concurrency", ALL, "concurrency = 1000"),
        lasting("Rate limit by header, 1 key").users(1),
        lasting("Rate limit by header, 1,000,000 keys").users(MILLION).prepare(spend),
        lasting("Rate limit by header, always a new key").strangers(),
        admitted("Rate limit by IP", SERVERS, "key = 'ip'"),
        and(
            admitted("Rate limit by IP, behind proxies", SERVERS, "key = 'ip'"),
            "\ntrusted_proxies = ['10.0.0.0/8', 'fd00:7::/32']",
        ),
        admitted("Rate limit by cookie", REQUESTS, "key = 'cookie:sid'"),
        admitted("Rate limit by query", HTTP, "key = 'query:page'"),
        admitted("Rate limit by path", REQUESTS, "key = 'path'"),
        admitted("Rate limit by parameter", REQUESTS, "key = 'param:id', paths = '/{_}/{id}'"),
        admitted("Rate limit by IP and route", SERVERS, "key = 'ip+route', paths = '/{_}/{id}'"),
        admitted("Rate limit by gRPC method", &[TonicServer, TonicClient], "key = 'grpc_method'"),
        admitted("Rate limit by host", REQUESTS, "key = 'host'").header("host", "shop.example"),
        Row {
            server: billed,
            ..admitted("Rate limit, billed in code", SERVERS, "key = 'custom:plan'")
        },
        and(admitted("Rate limit in Redis", ALL, "shared = true"), REDIS),
        row(
            "Rate limit, 10 waiters",
            ALL,
            "rate_limit = { rate = '1000/s', burst = 1, wait = '1h' }",
        )
        .waiters(10)
        .answered("rate_limit", Queued),
        row(
            "Rate limit, only observing",
            ALL,
            "rate_limit = { rate = '1/h', observe_only = true }",
        )
        .counts("rate_limit", WouldReject),
        refused("Refused by a token bucket", ALL, "algorithm = 'token_bucket'"),
        refused("Refused by a leaky bucket", ALL, "algorithm = 'leaky_bucket'"),
        refused("Refused by a fixed window", ALL, "algorithm = 'fixed_window'"),
        refused("Refused by a sliding window", ALL, "algorithm = 'sliding_window'"),
        refused("Refused by IP", SERVERS, "key = 'ip'").regulars(1000),
        refused("Refused by header, 1 key", REQUESTS, BY_KEY),
        refused("Refused by header, 1,000,000 keys", REQUESTS, BY_KEY)
            .users(MILLION)
            .prepare(spend),
        and(refused("Refused by Redis", ALL, "shared = true"), REDIS),
    ]
}
