//! Clients on one thread, with 64 calls at a time to a bare server on another.

use std::time::Duration;
use tokio::time::Instant;

use bytes::Bytes;
use http::{Request, Uri};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioExecutor;
use seawall::Seawall;
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;
use tonic::transport::Channel;
use tower::ServiceExt;

use crate::grpc::{EchoClient, Text};
use crate::hosts::Host;
use crate::pairs::Pair;

const RUN: Duration = Duration::from_millis(500);

pub(crate) fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn drive(runtime: &Runtime, call: &(impl AsyncFn() + Clone + 'static)) -> f64 {
    let (callers, began) = (LocalSet::new(), Instant::now());
    let caller = |_| {
        let call = call.clone();
        callers.spawn_local(async move {
            let mut calls = 0;
            while began.elapsed() < RUN {
                call().await;
                calls += 1;
            }
            calls
        })
    };
    let mut calls = 0;
    for caller in (0..64).map(caller).collect::<Vec<_>>() {
        calls += callers.block_on(runtime, caller).unwrap();
    }
    f64::from(calls) / began.elapsed().as_secs_f64()
}

fn pair(
    (host, runtime): (Host, Runtime),
    bare: impl AsyncFn() + Clone + 'static,
    protected: impl AsyncFn() + Clone + 'static,
) -> Pair {
    Pair::calling(move |with| {
        let _serving = &host;
        if with { drive(&runtime, &protected) } else { drive(&runtime, &bare) }
    })
}

/// The same code for two clients whose types differ.
macro_rules! both {
    ($places:expr, $bare:expr, $protected:expr, |$client:ident| $call:expr) => {{
        let ($client, protected) = ($bare, $protected);
        let bare = async move || $call;
        let $client = protected;
        pair($places, bare, async move || $call)
    }};
}

/// Compares a bare reqwest client with the way to get a URL that `wrap` makes of one.
pub(crate) fn reqwest_beside<G>(wrap: impl FnOnce(reqwest::Client) -> G) -> Pair
where
    G: AsyncFn(&'static str) -> reqwest::Response + Clone + 'static,
{
    let host = Host::new();
    let url: &str = format!("http://{}/items/7", host.hyper(None)).leak();
    let new = || reqwest::Client::builder().no_proxy().build().unwrap();
    let bare = new();
    both!(
        (host, runtime()),
        async move |url| bare.get(url).send().await.unwrap(),
        wrap(new()),
        |get| {
            assert_eq!(get(url).await.bytes().await.unwrap(), "hello");
        }
    )
}

pub(crate) fn reqwest() -> Pair {
    reqwest_beside(|client| {
        let client = Seawall::new().client("bench").reqwest(client);
        async move |url| client.get(url).send().await.unwrap()
    })
}

pub(crate) fn hyper() -> Pair {
    let host = Host::new();
    let uri: Uri = format!("http://{}/items/7", host.hyper(None)).parse().unwrap();
    let uri: &Uri = Box::leak(uri.into());
    let new = || hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http();
    both!((host, runtime()), new(), Seawall::new().client("bench").layer(new()), |client| {
        let request = Request::get(uri).body(Empty::<Bytes>::new()).unwrap();
        let response = client.clone().oneshot(request).await.unwrap();
        assert_eq!(response.collect().await.unwrap().to_bytes(), "hello");
    })
}

pub(crate) fn tonic() -> Pair {
    let (host, runtime) = (Host::new(), runtime());
    let endpoint = Channel::from_shared(format!("http://{}", host.tonic(None))).unwrap();
    let new = || runtime.block_on(endpoint.connect()).unwrap();
    let (bare, protected) = (new(), Seawall::new().client("bench").layer(new()));
    both!((host, runtime), EchoClient::new(bare), EchoClient::new(protected), |client| {
        let answer = client.clone().say(Text { text: "hello".into() }).await.unwrap();
        assert_eq!(answer.get_ref().text, "hello");
    })
}
