//! Reading, watching and writing the item.

use std::sync::Arc;
use std::time::Duration;

use nacos_sdk::api::error::Error;
use seawall_core::BoxError;
use seawall_core::time::Tick;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use super::Nacos;
use super::client::Client;
use super::session::Session;
use crate::{Content, Origin, Source, Stored};

/// The error code until the server has taken in a new connection.
const UNREGISTERED: i32 = 301;
/// A blank MD5 would make a publish unconditional. One that matches nothing can only create.
const NO_MD5: &str = "00000000000000000000000000000000";
const PAUSE: Duration = Duration::from_millis(20);
/// How often the item is read while the SDK may not be listening.
const POLL: Duration = Duration::from_millis(500);

impl Nacos {
    /// The session, with a fresh token, and the `client` in it.
    async fn connected<'a>(
        &self,
        client: &'a OnceCell<Client>,
    ) -> Result<(Arc<Session>, &'a Client), BoxError> {
        let _opening = self.opening.lock().await;
        let is_fresh = self.token.lock().as_ref().is_some_and(|it| Tick::now() < it.renew_at);
        if let Some(login) = self.login.as_ref().filter(|_| !is_fresh) {
            let token = login.token(&self.http).await?;
            *self.token.lock() = Some(Arc::new(token));
        }
        let session = self.session.get_or(Session::open(self)).await?;
        Ok((session, client.get().expect("opening a session makes both clients")))
    }

    /// The error without the token, which a server may quote, and without a response's headers.
    fn plainly(&self, error: Error) -> BoxError {
        let mut text = match error {
            Error::TonicGrpcStatus(status) => format!("it answers with gRPC's {:?}", status.code()),
            Error::GrpcBufferRequest(cause) => match cause.downcast() {
                Ok(cause) => return self.plainly(*cause),
                Err(cause) => cause.to_string(),
            },
            other => other.to_string(),
        };
        if let Some(token) = &*self.token.lock() {
            text = text.replace(token.text.expose(), "(the token)");
        }
        format!("{text:.300}").into()
    }
}

impl Source for Nacos {
    fn origin(&self) -> Origin {
        let namespace = if self.namespace.is_empty() { "public" } else { &self.namespace };
        let place = format!("{}/{namespace}/{}/{}", self.http, self.group, self.data_id);
        Origin::new("nacos", place).or_in(self.format)
    }

    async fn read(&self) -> Result<Stored, BoxError> {
        let (session, reader) = self.connected(&self.reader).await?;
        loop {
            let query = reader.service.get_config(self.data_id.clone(), self.group.clone());
            match session.during(query).await? {
                Ok(item) => {
                    let content = Content::Bytes(item.content().as_bytes().into());
                    return Ok(Stored { content, version: item.md5().into() });
                }
                Err(Error::ConfigNotFound(_)) => {
                    // rnacos forgets the listeners of an item that is deleted.
                    session.doubt_listener();
                    return Ok(Stored { content: Content::Missing, version: String::new() });
                }
                Err(Error::ConfigQueryConflict(_) | Error::ErrResponse(_, _, UNREGISTERED, _)) => {
                    sleep(PAUSE).await;
                }
                Err(error) => return Err(self.plainly(error)),
            }
        }
    }

    /// News since the last call is kept, so no version is needed.
    async fn changed(&self, _: &str) -> Result<(), BoxError> {
        let (session, listener) = self.connected(&self.listener).await?;
        let news = session.during(listener.hooks.news.notified());
        let listens = session.listens();
        // Or this wait would keep the connections open after `disconnect`.
        drop(session);
        if listens { news.await } else { timeout(POLL, news).await.unwrap_or(Ok(())) }
    }

    async fn replace(&self, seen: &str, text: &str) -> Result<bool, BoxError> {
        let (session, reader) = self.connected(&self.reader).await?;
        let publish = reader.service.publish_config_cas(
            self.data_id.clone(),
            self.group.clone(),
            text.into(),
            Some(self.origin().format.name().into()),
            if seen.is_empty() { NO_MD5 } else { seen }.into(),
        );
        match session.during(publish).await? {
            Ok(_) => {}
            Err(error) if error.to_string().contains("Cas publish fail") => return Ok(false),
            Err(error) => return Err(self.plainly(error)),
        }
        // Nacos confirms a write before its reads show it.
        loop {
            let now = self.read().await?;
            if now.version != seen || now.content == Content::Bytes(text.into()) {
                return Ok(true);
            }
            sleep(PAUSE).await;
        }
    }

    fn disconnect(&self) {
        self.session.clear();
        self.token.lock().take();
        self.http.move_on();
        self.grpc.move_on();
    }
}
