//! The service under test: an axum and a tonic server that share one `Seawall`.

use std::net::SocketAddr;

use axum::Router;
use axum::extract::Path;
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt};
use seawall::defer::{DeferSettings, Job};
use seawall::http::probes;
use seawall::probe::Probing;
use seawall::{BoxError, Error, Seawall};
use seawall_testkit::ms;
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status, Streaming};
use tower::ServiceExt;

use crate::proto::Text;
use crate::proto::echo_server::{Echo, EchoServer};
use crate::record::{plant_panic, saw};
use crate::routes::{self, Stock, Work};

pub(crate) struct Edge {
    pub(crate) http: SocketAddr,
    pub(crate) grpc: SocketAddr,
    /// Handlers wait while this is set.
    pub(crate) hold: watch::Sender<bool>,
    /// The servers shut down once this is set, and each then drops its receiver.
    pub(crate) stop: watch::Sender<bool>,
    pub(crate) servers: JoinSet<()>,
    _probes: [Probing; 2],
}

#[derive(Clone)]
struct Handler {
    work: Work,
    hold: watch::Receiver<bool>,
}

impl Handler {
    async fn answer(mut self, tag: u64) -> Result<String, Error> {
        self.hold.wait_for(|is_held| !is_held).await?;
        let mut work = self.work.oneshot(tag);
        if tag % 32 == 3 {
            // With its call in progress, so that unwinding has permits to give back.
            let _ = timeout(ms(2), &mut work).await;
            plant_panic("panic: handler");
        }
        Ok(work.await?)
    }
}

struct Rpc(Handler, Stock);

#[tonic::async_trait]
impl Echo for Rpc {
    type ChatStream = BoxStream<'static, Result<Text, Status>>;

    async fn say(&self, request: Request<Text>) -> Result<Response<Text>, Status> {
        let tag = request.get_ref().text.parse().unwrap();
        Ok(Text { text: self.0.clone().answer(tag).await? }.into())
    }

    async fn chat(
        &self,
        request: Request<Streaming<Text>>,
    ) -> Result<Response<Self::ChatStream>, Status> {
        // A broken upload is passed on as a message that no caller takes for its own.
        let texts = request.into_inner().map(Result::unwrap_or_default);
        let answers = self.1.clone().chat(texts).await?.into_inner();
        let whole = |text: Text| match &*text.text {
            "" => Err(Status::aborted("the upload broke")),
            _ => Ok(text),
        };
        Ok(answers.map(move |answer| answer.and_then(whole)).boxed().into())
    }
}

impl Edge {
    pub(crate) async fn start(wall: &Seawall, urls: &[String; 2]) -> Edge {
        let (hold, stop) = (watch::Sender::new(false), watch::Sender::new(false));
        let stock = routes::stock(wall, &urls[1]);
        let mut works = routes::remote(wall, urls, stock.clone());
        works.extend(routes::local(wall));
        works.push(("write", routes::write(wall, &urls[0]).await));
        let handler = |work: &Work| Handler { work: work.clone(), hold: hold.subscribe() };

        let files = routes::fetch(wall, "canary", format!("{}/download", urls[0]));
        let download = async move |Path(tag)| files.oneshot(tag).await.map_err(Error::from);
        let mut app = Router::new().route("/download/{tag}", get(download));
        for (name, work) in &works {
            let handler = handler(work);
            let route = any(move |Path(tag): Path<u64>, _: Bytes| handler.answer(tag));
            let route = match *name {
                "guarded" => route.layer(wall.guard(["items", "stock"])),
                "upload" => route.layer(wall.check("uploads")),
                _ => route,
            };
            app = app.route(&format!("/{name}/{{tag}}"), route);
        }
        let app =
            app.layer(wall.server("edge")).into_make_service_with_connect_info::<SocketAddr>();
        let rpc = Rpc(handler(&works.iter().find(|it| it.0 == "grpc").unwrap().1), stock);
        let rpc = Server::builder().layer(wall.server("rpc")).add_service(EchoServer::new(rpc));

        let listen = || {
            let socket = TcpSocket::new_v4().unwrap();
            // Left to grow, it would take any download whole.
            socket.set_send_buffer_size(128 << 10).unwrap();
            socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
            let (listener, mut stop) = (socket.listen(1024).unwrap(), stop.subscribe());
            let stopped = async move { drop(stop.wait_for(|&is_set| is_set).await) };
            (listener.local_addr().unwrap(), listener, stopped)
        };
        let mut servers = JoinSet::new();
        let (http, listener, stopped) = listen();
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let serve = axum::serve(listener, app).with_graceful_shutdown(stopped).into_future();
        servers.spawn(async { serve.await.unwrap() });
        let (grpc, listener, stopped) = listen();
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let serve = rpc.serve_with_incoming_shutdown(incoming, stopped);
        servers.spawn(async { serve.await.unwrap() });

        add_jobs(wall);
        let probes = [("items", &urls[0]), ("stock", &urls[1])].map(|(name, url)| {
            let (transport, url) = (routes::transport(), format!("{url}/echo/0"));
            wall.client(name).probe(move || probes::http(transport.clone(), url.parse().unwrap()))
        });
        Edge { http, grpc, hold, stop, servers, _probes: probes }
    }
}

fn add_jobs(wall: &Seawall) {
    let job = Job::every("sweep", ms(50)).defer(DeferSettings::default().need("items"));
    let added = wall.scheduler().add(job, async |run| {
        run.checkpoint().await;
        saw("job: ran");
        Ok::<_, BoxError>(())
    });
    added.unwrap();
    let (job, stock) = (Job::every("counts", ms(70)), wall.registry().resource("stock"));
    let added = wall.scheduler().audit(job, &stock, async |run| {
        run.checkpoint().await;
        run.repaired("a count was off");
        saw("job: audited");
        Ok(())
    });
    added.unwrap();
}
