//! The gRPC service that tests call.

use futures_util::stream::{BoxStream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use proto::Text;
use proto::echo_server::{Echo, EchoServer};

#[allow(missing_docs, unreachable_pub)]
pub(crate) mod proto {
    tonic::include_proto!("test");
}

/// A server that sends each stream back as it is, and answers a single text by `say`.
pub(crate) fn parrot<F>(
    say: impl Fn(Request<Text>) -> F + Send + Sync + 'static,
) -> EchoServer<impl Echo>
where
    F: Future<Output = Result<Text, Status>> + Send + 'static,
{
    EchoServer::new(Parrot(say))
}

struct Parrot<Say>(Say);

#[tonic::async_trait]
impl<Say, F> Echo for Parrot<Say>
where
    Say: Fn(Request<Text>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Text, Status>> + Send + 'static,
{
    type ChatStream = BoxStream<'static, Result<Text, Status>>;

    async fn say(&self, request: Request<Text>) -> Result<Response<Text>, Status> {
        self.0(request).await.map(Response::new)
    }

    async fn chat(
        &self,
        request: Request<Streaming<Text>>,
    ) -> Result<Response<Self::ChatStream>, Status> {
        Ok(request.into_inner().boxed().into())
    }
}
