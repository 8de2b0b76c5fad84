//! Deadlines, timeouts, retries, hedges, breakers and probes.

use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::FutureExt;
use seawall::Event::{BudgetSpent, Hedged, Retried, Success, TimedOut};
use seawall::{Health, Seawall, context};

use super::*;
use crate::backend::Mood::{Failing, Slow, Stuck};
use crate::inputs::Shape;
use crate::row::{NAME, row};
use crate::wait::wait_until;

const ALONE: &str = "retry = false\nbreaker = false\n";
const REPEATABLE: &str = "idempotent = ['/*']\nbreaker = false\n";

/// A check that passes once, and so takes over, and then finds the dependency down.
fn probe_down(wall: &Seawall, _: Host) -> seawall::probe::Probing {
    let (client, has_run) = (wall.client(NAME), AtomicBool::new(false));
    let probing =
        client.probe(move || ready((!has_run.swap(true, Relaxed)).then_some(()).ok_or("down")));
    wait_until(|| client.resource().snapshot().status.health == Health::Down);
    probing
}

pub(super) fn rows() -> Vec<Row> {
    let grpc = &[TonicServer];
    let failing = |title, rules| row(title, CLIENTS, [REPEATABLE, rules].concat()).mood(Failing);
    let adaptive = "timeout.attempt = { floor = '5s' }";
    let hedged =
        [REPEATABLE, "hedge = { delay = '1ms', budget = '100%', reserve = 1000 }"].concat();
    vec![
        row("Total timeout", ALL, "timeout.total = '5s'"),
        row("Deadline header", HTTP_SERVERS, "").header("x-request-timeout-ms", "5000"),
        row("Deadline header, gRPC's", grpc, "").header("grpc-timeout", "5000m"),
        Row {
            around: |call| context::within(Duration::from_secs(5), call).boxed(),
            ..row("Inherited deadline", CLIENTS, "")
        },
        Row {
            around: |call| {
                seawall::report(call).map(|(is_ok, it)| is_ok && it.attempts == 1).boxed()
            },
            ..row("Report", CLIENTS, "")
        },
        (row("Refused by a spent deadline", SERVERS, "").header("x-request-timeout-ms", "0"))
            .ended("deadline", TimedOut),
        (row("Cut off by a server's timeout", SERVERS, "timeout.total = '1ms'").mood(Stuck))
            .ended("deadline", TimedOut)
            .waiters(64),
        (row(
            "Cut off by an attempt's timeout",
            CLIENTS,
            [ALONE, "timeout.attempt = '2ms'"].concat(),
        ))
        .mood(Stuck)
        .ended("timeout", TimedOut)
        .waiters(64),
        row("Adaptive timeout", CLIENTS, adaptive),
        row("Hedge, not needed", CLIENTS, "idempotent = ['/*']\nhedge.delay = '5s'")
            .counts("hedge", Success),
        row("Hedge at a percentile", CLIENTS, "hedge = true").shape(Shape::Reads),
        row("Hedged", CLIENTS, hedged).mood(Slow).answered("hedge", Hedged).waiters(64),
        failing("Failed twice, with a retry", "retry = { backoff = '1ms', reserve = 1000000 }")
            .ended("retry", Retried)
            .waiters(64),
        failing("Failed, with no budget to retry", "retry.backoff = '1ms'")
            .ended("retry", BudgetSpent)
            .unranked(),
        row("Breaker for slow calls", CLIENTS, "breaker.slow_call = '5s'")
            .counts("breaker", Success),
        row("Breaker by host", REQUEST_CLIENTS, "breaker.key = 'host'")
            .header("host", "shop.example")
            .counts("breaker", Success),
        (row("Refused by a breaker", CLIENTS, "retry = false\nbreaker.open_for = '1h'")
            .mood(Failing))
        .rejected("breaker"),
        row("Probe", CLIENTS, "probe.always = true")
            .prepare(|wall, _| wall.client(NAME).probe(|| ready(std::io::Result::Ok(())))),
        row(
            "Refused by a probe",
            CLIENTS,
            "probe = { always = true, interval = '10ms', failures = 1 }",
        )
        .prepare(probe_down)
        .rejected("probe"),
    ]
}
