//! The interfaces. Each makes a [`Caller`], with Seawall or without.

mod clients;
mod servers;

use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use seawall::Seawall;

use crate::backend::{Backend, drain};
use crate::edge::Edge;
use crate::inputs::{LARGE, Shape, user_of};
use crate::row::{NAME, Row};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Host {
    Function,
    Axum,
    TonicServer,
    HyperServer,
    Reqwest,
    HyperClient,
    TonicClient,
}

use Host::*;

impl Host {
    pub(crate) const ALL: [Host; 7] =
        [Function, Axum, TonicServer, HyperServer, Reqwest, HyperClient, TonicClient];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Function => "A function",
            Axum => "`server`, axum",
            TonicServer => "`server`, tonic",
            HyperServer => "`server`, hyper",
            Reqwest => "`client`, reqwest",
            HyperClient => "`client`, hyper",
            TonicClient => "`client`, tonic",
        }
    }

    pub(crate) fn is_server(self) -> bool {
        matches!(self, Axum | TonicServer | HyperServer)
    }

    pub(crate) fn has_sockets(self) -> bool {
        self != Function && !self.is_server()
    }

    /// Call it inside the runtime that is to serve. Without a `wall`, the host is bare.
    pub(crate) fn caller(
        self,
        row: &'static Row,
        wall: Option<Seawall>,
        backend: Backend,
    ) -> Caller {
        let build = match self {
            Function => clients::function,
            Axum => servers::axum,
            TonicServer => servers::tonic,
            HyperServer => servers::hyper,
            Reqwest => clients::reqwest,
            HyperClient => clients::hyper,
            TonicClient => clients::tonic,
        };
        build(Setting { host: self, row, wall, backend })
    }
}

/// Makes a user's call, reads the whole answer, and says whether that was a success.
pub(crate) trait Calls: Send + Sync {
    fn call(&self, user: u64) -> BoxFuture<'_, bool>;
}

pub(crate) type Caller = Arc<dyn Calls>;
type Call<S> = fn(&S, u64) -> BoxFuture<'_, bool>;

impl<S: Send + Sync> Calls for (S, Call<S>) {
    fn call(&self, user: u64) -> BoxFuture<'_, bool> {
        self.1(&self.0, user)
    }
}

pub(crate) fn caller<S: Send + Sync + 'static>(state: S, call: Call<S>) -> Caller {
    Arc::new((state, call))
}

#[derive(Clone)]
struct Setting {
    host: Host,
    row: &'static Row,
    wall: Option<Seawall>,
    backend: Backend,
}

impl Setting {
    /// One of something for each resource, by its name.
    fn each<T>(&self, make: impl Fn(&str) -> T) -> Vec<T> {
        let others = (1..self.row.resources).map(|number| make(&format!("{NAME}-{number}")));
        [make(NAME)].into_iter().chain(others).collect()
    }

    /// Puts the row's layer and the stack around `inner`, or else only their boxes.
    fn protect(&self, inner: Edge) -> Edge {
        let Setting { host, row, wall, .. } = self;
        let inner = match (row.layer, wall) {
            (Some(layer), Some(wall)) => layer(wall, inner),
            (Some(_), None) => Edge::new(inner),
            (None, _) => inner,
        };
        let mut stacks = self.each(|name| match (wall, inner.clone()) {
            (Some(wall), inner) if host.is_server() => {
                Edge::new((row.server)(wall.server(name)).layer(inner))
            }
            (Some(wall), inner) => Edge::new((row.client)(wall.client(name)).layer(inner)),
            (None, inner) if host.is_server() && row.waiters.is_some() && !row.is_whole => {
                servers::one_at_a_time(inner)
            }
            (None, inner) => Edge::new(inner),
        });
        if stacks.len() == 1 {
            return stacks.remove(0);
        }
        let stacks = Arc::new(stacks);
        Edge::new(tower::service_fn(move |request: Request<Body>| {
            pick(&stacks, user_of(&request)).clone().send(request)
        }))
    }
}

fn pick<T>(resources: &[T], user: u64) -> &T {
    &resources[user as usize % resources.len()]
}

fn is_whole(row: &Row, length: usize) -> bool {
    length >= if row.shape == Shape::Large { LARGE } else { 1 }
}

/// For gRPC, a status in the head is a failure.
async fn is_success(row: &Row, response: Option<Response<Body>>) -> bool {
    let Some((head, body)) = response.map(Response::into_parts) else { return false };
    let length = drain(body).await;
    head.status.is_success()
        && !head.headers.contains_key("grpc-status")
        && (head.status == http::StatusCode::ACCEPTED || is_whole(row, length))
}
