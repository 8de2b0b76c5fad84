//! The other stages that let a call in or refuse it.

use seawall::Event::{Admitted, Injected, Success};
use seawall::{Priority, Seawall, Verdict};

use super::*;
use crate::backend::Mood::{Keeping, Overloaded};
use crate::hosts::caller;
use crate::inputs::api_key;
use crate::row::{NAME, row};

const MARKS: &str = "mark.key = 'header:x-api-key'";
const OFF: &str = "\n[switch.feature]\nmode = 'off'";
const AUTOMATIC: &str = "\n[switch.feature]\npressure = 'high'";
const PATHS: &str = "switch.feature = ['/comments/*', '/{section}/{id}']";
const PRIORITIES: &str = "priority.critical = ['/orders/*', '/test.Echo/*']
    priority.background = ['/recommendations/{id}']
    priority.bots = 'sheddable'
    priority.trusted_peers = ['10.0.1.0/24']";

fn mark(wall: &Seawall, host: Host) {
    let marks =
        if host.is_server() { wall.server(NAME).marks() } else { wall.client(NAME).marks() };
    marks.unwrap().mark(api_key(0), "for the benchmark");
}

pub(super) fn rows() -> Vec<Row> {
    let networks = (0..1000).map(|it| format!("'172.16.{}.{}/30',", it / 32, it % 32 * 8));
    let networks = format!("access.deny = [{}]", networks.collect::<String>());
    let by_key = format!("access = {{ key = 'header:x-api-key', deny_keys = ['{}'] }}", api_key(0));
    let route = |title, rule| row(title, SERVERS, format!("route.'/{{section}}/{{id}}'.{rule}"));
    let prioritized = |server: seawall::ServerLayer| {
        server.prioritize(|head| (!head.method.is_safe()).then_some(Priority::Critical))
    };
    let full = |title, rules| row(title, ALL, rules).mood(Keeping);
    let throttled = "throttle.window = '500ms'\nretry = false\nbreaker = false";
    vec![
        row("Access list of 1,000 networks", SERVERS, networks),
        row("Access list of keys", SERVERS, &by_key).strangers(),
        row("Refused by address", SERVERS, "access.allow = ['192.0.2.0/24']").rejected("access"),
        row("Refused by key", SERVERS, by_key).users(1).rejected("access"),
        row("Switch for paths", SERVERS, [PATHS, AUTOMATIC].concat()),
        row("Switch for a client", CLIENTS, ["switch = 'feature'", AUTOMATIC].concat()),
        row("Refused by a switch for paths", SERVERS, [PATHS, OFF].concat()).rejected("switch"),
        row("Refused by a client's switch", CLIENTS, ["switch = 'feature'", OFF].concat())
            .rejected("switch"),
        route("Route with a breaker", "breaker = true").counts("breaker", Success),
        route("Route with a timeout", "timeout.total = '5s'"),
        route("Refused by a route", "breaker.force = 'open'").rejected("breaker"),
        row("Priorities", SERVERS, PRIORITIES).counts("shed", Admitted),
        Row { server: prioritized, ..row("Priorities in code", SERVERS, "") },
        row("Shedding in a client", CLIENTS, "shed = true").counts("shed", Admitted),
        row("Shedding by session", REQUESTS, "shed.session = 'cookie:sid'")
            .counts("shed", Admitted),
        row(
            "Shedding with triggers",
            ALL,
            "shed = { inbound_rate = '1000000000/s', latency = '5s' }",
        )
        .counts("shed", Admitted),
        full("Refused by shedding", "shed = { max_limit = 1, queue = 0 }").rejected("shed"),
        row("Bulkhead", ALL, "bulkhead.limit = 64").counts("bulkhead", Admitted),
        full("Refused by a bulkhead", "bulkhead = { limit = 1, queue = 0 }").rejected("bulkhead"),
        full("Refused by a limit's concurrency", "rate_limit = { concurrency = 1, wait = '0s' }")
            .rejected("rate_limit"),
        row("Throttle", CLIENTS, "throttle = true").counts("throttle", Success),
        (row("Refused by a throttle", CLIENTS, throttled).mood(Overloaded).rejected("throttle"))
            .regulars(10_000)
            .mostly()
            .function(|wall, backend| {
                caller((wall.client(NAME), backend), |(client, backend), _| {
                    let overload =
                        |_: &(dyn std::error::Error + 'static)| Some(Verdict::overload());
                    let call = client.run(backend.work()).classify_errors(overload).into_future();
                    Box::pin(futures_util::FutureExt::map(call, |it| it.is_ok()))
                })
            }),
        row("Marks", REQUESTS, MARKS).strangers().prepare(mark).counts("mark", Success),
        row("Refused by a mark", REQUESTS, MARKS).users(1).prepare(mark).rejected("mark"),
        row("Chaos that spares the call", ALL, "chaos = { error = true, share = '0.000000001%' }"),
        row("Failed by chaos, in a server", SERVERS, "chaos.error = true").ended("chaos", Injected),
        row(
            "Failed by chaos, in a client",
            CLIENTS,
            "chaos.error = true\nretry = false\nbreaker = false",
        )
        .ended("chaos", Injected),
    ]
}
