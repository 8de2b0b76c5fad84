//! The least that any layer with Seawall's promises would have to do, and nothing else.

use std::convert::Infallible;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::AcqRel};
use std::time::Duration;

use axum::body::Body;
use axum::routing::future::RouteFuture;
use futures_util::TryFutureExt;
use http_body_util::Either;
use reqwest::ResponseBuilderExt;
use tokio::time::{Instant, timeout};
use tower::layer::util::Identity;
use tower::util::MapFutureLayer;

use crate::clients::reqwest_beside;
use crate::hosts::app;
use crate::load::axum_beside;
use crate::pairs::Pair;

pub(crate) fn nothing() -> Pair {
    axum_beside(app().layer(Identity::new()))
}

/// An adaptive limit counts the calls inside and times them. To answer a rejection itself, the
/// layer needs a body type of its own.
pub(crate) fn server() -> Pair {
    let inside = Arc::new(AtomicU32::new(0));
    axum_beside(app().layer(MapFutureLayer::new(move |call: RouteFuture<Infallible>| {
        inside.fetch_add(1, AcqRel);
        let (inside, began) = (inside.clone(), Instant::now());
        call.map_ok(move |response| {
            black_box((began.elapsed(), inside.fetch_sub(1, AcqRel)));
            response.map(Either::<Body, Body>::Left)
        })
    })))
}

/// A client keeps the request for a retry, limits the wait, and wraps the body to see its end.
pub(crate) fn reqwest() -> Pair {
    reqwest_beside(|client| {
        async move |url| {
            let request = client.get(url).build().unwrap();
            let kept = black_box(request.try_clone().unwrap());
            let response = timeout(Duration::from_secs(10), client.execute(request)).await;
            let (head, body) = http::Response::from(response.unwrap().unwrap()).into_parts();
            let mut again = http::Response::builder().url(kept.url().clone());
            *again.headers_mut().unwrap() = head.headers;
            again.status(head.status).body(reqwest::Body::wrap(body)).unwrap().into()
        }
    })
}
