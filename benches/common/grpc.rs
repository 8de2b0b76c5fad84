//! The generated gRPC server and client, and a service that gives back what it is sent.

pub(crate) use proto::Note;
pub(crate) use proto::pinger_client::PingerClient;
pub(crate) use proto::pinger_server::PingerServer;
use tonic::{Request, Response, Result, Streaming};

#[allow(missing_docs, unreachable_pub)]
mod proto {
    tonic::include_proto!("bench");
}

/// Awaits what its function gives, and then answers.
pub(crate) struct Ping<F>(pub(crate) F);

#[tonic::async_trait]
impl<F, Work> proto::pinger_server::Pinger for Ping<F>
where
    F: Fn() -> Work + Send + Sync + 'static,
    Work: Future<Output = Result<()>> + Send,
{
    type EchoStream = Streaming<Note>;

    async fn ping(&self, note: Request<Note>) -> Result<Response<Note>> {
        self.0().await.map(|()| note.into_inner().into())
    }

    async fn echo(&self, notes: Request<Streaming<Note>>) -> Result<Response<Streaming<Note>>> {
        self.0().await.map(|()| notes.into_inner().into())
    }
}
