//! What the edge does with a tag: each route takes it through other patterns, and gives it back.

use axum::body::Body;
use http::Request;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use seawall::check::{Check, Invalid};
use seawall::{BoxError, Http, NoKeys, Plain, Seawall};
use seawall_testkit::ms;
use tokio::time::sleep;
use tonic::transport::Endpoint;
use tower::util::BoxCloneSyncService;
use tower::{Layer, ServiceExt, service_fn};

use crate::proto::Text;
use crate::proto::echo_client::EchoClient;
use crate::record::{RECORD, plant_panic, saw};

/// The last two are the gRPC server's methods.
pub(crate) const ROUTES: [&str; 23] = [
    "reqwest",
    "hyper",
    "grpc",
    "cached",
    "coalesced",
    "valued",
    "batched",
    "gray",
    "replicas",
    "pool",
    "isolate",
    "marked",
    "checked",
    "rescued",
    "write",
    "pay",
    "guarded",
    "switched",
    "deferred",
    "upload",
    "download",
    "say",
    "chat",
];

/// The record that always fails.
pub(crate) const POISON: u64 = 2;

/// One route's work.
pub(crate) type Work = BoxCloneSyncService<u64, String, BoxError>;
pub(crate) type Transport = Client<hyper_util::client::legacy::connect::HttpConnector, Body>;

pub(crate) fn transport() -> Transport {
    Client::builder(TokioExecutor::new()).pool_max_idle_per_host(2).build_http()
}

pub(crate) fn reqwest() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().pool_max_idle_per_host(2).build().unwrap()
}

/// Work that gets its own clone of `state` for each tag.
fn work<S, F>(state: S, function: impl Fn(S, u64) -> F + Clone + Send + Sync + 'static) -> Work
where
    S: Clone + Send + Sync + 'static,
    F: Future<Output = Result<String, BoxError>> + Send + 'static,
{
    Work::new(service_fn(move |tag| function(state.clone(), tag)))
}

/// Work in the process, which a few tags make panic.
fn compute(tag: u64) -> Result<String, BoxError> {
    if tag % 16 == 1 { plant_panic("panic: inside a pattern") } else { Ok(tag.to_string()) }
}

/// A hyper client of the dependency at `url`, whose answer's body is passed on as it comes.
pub(crate) type Fetch = BoxCloneSyncService<u64, Body, BoxError>;

pub(crate) fn fetch(wall: &Seawall, client: &str, url: String) -> Fetch {
    let request = move |tag| Request::get(format!("{url}/{tag}")).body(Body::empty()).unwrap();
    let service = wall.client(client).layer(transport()).map_request(request);
    Fetch::new(service.map_result(|answer| match answer {
        Ok(answer) if answer.status().is_success() => Ok(Body::new(answer.into_body())),
        Ok(answer) => Err(BoxError::from(answer.status().to_string())),
        Err(error) => Err(error),
    }))
}

fn hyper(wall: &Seawall, client: &str, url: &str) -> Work {
    work(fetch(wall, client, format!("{url}/echo")), async |fetch, tag| {
        let body = fetch.oneshot(tag).await?.collect().await?;
        Ok(String::from_utf8(body.to_bytes().into())?)
    })
}

pub(crate) type Stock = EchoClient<seawall::ClientService<Channel>>;
type Channel = seawall::reset::ResetService<tonic::transport::Channel, Http>;

pub(crate) fn stock(wall: &Seawall, url: &str) -> Stock {
    let endpoint = Endpoint::from_shared(url.to_owned()).unwrap();
    let channel = wall.reset("stock").connect(Http::new(), move || {
        let endpoint = endpoint.clone();
        async move { endpoint.connect().await }
    });
    EchoClient::new(wall.client("stock").layer(channel))
}

/// The routes that call the dependencies at `urls`.
pub(crate) fn remote(
    wall: &Seawall,
    [one, two]: &[String; 2],
    stock: Stock,
) -> Vec<(&'static str, Work)> {
    let items = (wall.client("items").reqwest(reqwest()), one.clone());
    let read = work(items.clone(), async |(items, url), tag| {
        Ok(items.get(format!("{url}/echo/{tag}")).send().await?.error_for_status()?.text().await?)
    });
    let pay = work(items, async |(items, url), tag| {
        Ok(items.post(format!("{url}/pay/{tag}")).send().await?.error_for_status()?.text().await?)
    });
    let grpc = work(stock, async |mut stock, tag| {
        Ok(stock.say(Text { text: tag.to_string() }).await?.into_inner().text)
    });
    let (search, outliers) = (hyper(wall, "search", two), wall.outliers("replicas"));
    let replicas = [("one", &read), ("two", &search)].map(|(name, work)| {
        Work::new(outliers.instance(name).layer(Plain::new()).layer(work.clone()))
    });
    let replicas = work(replicas, async |[one, two], tag| match one.oneshot(tag).await {
        Err(_) => two.oneshot(tag).await,
        answer => answer,
    });
    let gray = wall.gray("canary").layer(NoKeys, hyper(wall, "canary", one)).layer(search.clone());
    vec![
        ("cached", hyper(wall, "catalog", two)),
        ("coalesced", hyper(wall, "prices", one)),
        ("deferred", Work::new(wall.defer("reports").layer().layer(search.clone()))),
        ("gray", Work::new(gray)),
        ("grpc", grpc),
        ("guarded", read.clone()),
        ("hyper", search),
        ("pay", pay),
        ("replicas", replicas),
        ("reqwest", read),
    ]
}

/// The routes whose work is in the process.
pub(crate) fn local(wall: &Seawall) -> Vec<(&'static str, Work)> {
    let slowly = work((), async |(), tag| {
        sleep(ms(3)).await;
        compute(tag)
    });
    let valued = work((wall.value_cache("values"), slowly.clone()), async |(cache, load), tag| {
        cache.get(tag, || load.clone().oneshot(tag)).await
    });
    let batched = work(wall.batch::<u64, String>("lookups"), async |batch, tag| {
        let bulk = async |tags: Vec<u64>| {
            tags.into_iter()
                .map(|tag| Ok((tag, compute(tag)?)))
                .collect::<Result<Vec<_>, BoxError>>()
        };
        batch.function(bulk).run(tag).await
    });
    let marked = work(wall.marks("records"), async |marks, tag| {
        let read = async move |tag: u64| match tag {
            POISON => Err(BoxError::from("corrupt")),
            _ => Ok(tag.to_string()),
        };
        let _neighbour = marks.run(tag + 16, read(tag + 16)).await;
        marks.run(tag, read(tag)).await
    });
    let check = Check::new(wall.server("edge").resource(), Default::default(), |tag: &u64| {
        Invalid::unless(tag % 8 != 5, "tag", "is unlucky")
    });
    let rescued = work((wall.client("rates"), slowly.clone()), async |(rates, stand_in), tag| {
        let ask = async || if tag % 2 == 1 { Err(BoxError::from("down")) } else { compute(tag) };
        let call = rates.run_idempotent(ask).fallback(move |_| async move {
            saw("fallback: waited");
            stand_in.oneshot(tag).await
        });
        call.await
    });
    vec![
        ("batched", batched),
        ("checked", Work::new(check.unwrap().layer().layer(slowly.clone()))),
        ("rescued", rescued),
        ("isolate", Work::new(wall.isolate("heavy").layer(Plain::new()).layer(slowly.clone()))),
        ("marked", marked),
        (
            "pool",
            work(wall.pool("blocking"), async |pool, tag| pool.run(move |_| compute(tag)).await),
        ),
        ("switched", slowly.clone()),
        ("upload", slowly),
        ("valued", valued),
    ]
}

pub(crate) async fn write(wall: &Seawall, url: &str) -> Work {
    let (client, url) = (wall.client("ledger").reqwest(reqwest()), url.to_owned());
    let ledger = wall.write_behind("ledger").await.unwrap().function(
        |tag: &u64| Some(tag % 5),
        move |tag, _| {
            let request = client.put(format!("{url}/ledger/{tag}"));
            async { Ok::<_, BoxError>(request.send().await?.error_for_status()?.status()) }
        },
    );
    work(ledger, async |ledger, tag| {
        let written = ledger.write(tag).await?;
        saw(if written.is_queued() { "write: queued" } else { "write: direct" });
        RECORD.lock().acknowledged.insert(tag);
        Ok(tag.to_string())
    })
}
