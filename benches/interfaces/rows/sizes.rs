//! The default stacks, and the largest numbers of resources, waiters and bytes.

use seawall::Event::{Admitted, Merged, Queued, Success};

use super::*;
use crate::inputs::Shape;
use crate::row::row;

pub(super) fn rows() -> Vec<Row> {
    let defaults = |title, hosts| row(title, hosts, "").counts("traffic", Success);
    let routes = (0..10_000).map(|id| format!("route.'/{{section}}/{id}'.bulkhead = true\n"));
    let routes = routes.collect::<String>() + "route.'/test.Echo/Say'.bulkhead = true";
    let queue = |title| {
        let rules = "shed = false\nbulkhead = { limit = 1, queue = 100000, wait = '1h' }";
        row(title, ALL, rules).counts("bulkhead", Queued)
    };
    let shared = |title| {
        let row = row(title, HTTP_CLIENTS, "coalesce = true");
        row.shape(Shape::Reads).users(1).answered("coalesce", Merged)
    };
    vec![
        defaults("Defaults", ALL),
        Row { is_whole: true, ..defaults("Defaults, for comparison", ALL).unranked() },
        defaults("Defaults, empty request bodies", HTTP).shape(Shape::Reads),
        defaults("Defaults, JSON writes", HTTP).shape(Shape::Writes),
        Row { warm_up: 1, ..defaults("Defaults, 100 MiB each way", REQUESTS) }
            .shape(Shape::Large)
            .unranked(),
        Row { resources: 10_000, ..defaults("10,000 resources", ALL) }.regulars(10_000),
        row("10,000 routes", SERVERS, routes).regulars(10_000).counts("bulkhead", Admitted),
        queue("Bulkhead, 10 waiters, over a semaphore").waiters(10),
        queue("Bulkhead, 100,000 waiters, over a semaphore").waiters(100_000),
        shared("Coalescing, 10 waiters").waiters(10),
        shared("Coalescing, 100,000 waiters").waiters(100_000),
    ]
}
