//! The table. Limits are too high to refuse anything, unless the row is about a refusal.

mod admission;
mod degradation;
mod layers;
mod limits;
mod resilience;
mod sizes;

use crate::hosts::Host::{self, *};
use crate::row::Row;

const ALL: &[Host] = &Host::ALL;
const SERVERS: &[Host] = &[Axum, TonicServer, HyperServer];
const CLIENTS: &[Host] = &[Function, Reqwest, HyperClient, TonicClient];
/// A function has no request to take a key or a path from.
const REQUESTS: &[Host] = ALL.split_at(1).1;
const REQUEST_CLIENTS: &[Host] = CLIENTS.split_at(1).1;
/// gRPC has no pages, no cache, no query and no queued writes.
const HTTP: &[Host] = &[Axum, HyperServer, Reqwest, HyperClient];
const HTTP_SERVERS: &[Host] = &[Axum, HyperServer];
const HTTP_CLIENTS: &[Host] = &[Reqwest, HyperClient];

pub(crate) fn all() -> Vec<Row> {
    let groups = [
        sizes::rows,
        limits::rows,
        admission::rows,
        resilience::rows,
        degradation::rows,
        layers::rows,
    ];
    groups.into_iter().flat_map(|rows| rows()).collect()
}
