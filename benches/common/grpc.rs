//! The generated gRPC server and client, and a service that gives back what it is sent.

pub(crate) use proto::Text;
pub(crate) use proto::echo_client::EchoClient;
pub(crate) use proto::echo_server::EchoServer;
use tonic::{Request, Response, Result, Streaming};

#[allow(missing_docs, unreachable_pub)]
mod proto {
    tonic::include_proto!("test");
}

/// Awaits what its function gives, and then answers.
pub(crate) struct Echoing<F>(pub(crate) F);

#[tonic::async_trait]
impl<F, Work> proto::echo_server::Echo for Echoing<F>
where
    F: Fn() -> Work + Send + Sync + 'static,
    Work: Future<Output = Result<()>> + Send,
{
    type ChatStream = Streaming<Text>;

    async fn say(&self, text: Request<Text>) -> Result<Response<Text>> {
        self.0().await.map(|()| text.into_inner().into())
    }

    async fn chat(&self, texts: Request<Streaming<Text>>) -> Result<Response<Streaming<Text>>> {
        self.0().await.map(|()| texts.into_inner().into())
    }
}
