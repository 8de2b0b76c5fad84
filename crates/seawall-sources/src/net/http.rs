//! One HTTP request on a connection of its own, which leaves no task behind.

use std::pin::pin;

use bytes::Bytes;
use futures_util::future::{Either, select};
use http::{Request, Response, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode};
use seawall_core::{BoxError, SettingError};
use seawall_stack::document::LARGEST;

use super::address::Address;
use super::dialer::{Dialer, Line};
use crate::Tls;

/// Room for the largest rules once they are encoded.
const LARGEST_ANSWER: usize = 2 * LARGEST;

/// `text` as part of a path, a query or a form.
pub(crate) fn encoded(text: &str) -> PercentEncode<'_> {
    const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-');
    percent_encoding::utf8_percent_encode(text, SPECIAL)
}

impl Dialer {
    /// Reads addresses with commas between them. One that starts with `https://` turns TLS on.
    pub(crate) fn of_urls(urls: &str) -> Result<Dialer, SettingError> {
        let address = |url: &str| {
            let url = url.trim().trim_end_matches('/');
            Address::parse(url.trim_start_matches("http://").trim_start_matches("https://"))
        };
        let addresses = urls.split(',').map(address).collect::<Result<_, _>>()?;
        Ok(Dialer::new(addresses, urls.contains("https://").then(Tls::default)))
    }

    pub(crate) async fn exchange(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Bytes>, BoxError> {
        let Line { stream, server, .. } = self.dial(None).await?;
        request.headers_mut().insert(header::HOST, server.to_string().try_into()?);
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let answer = pin!(async {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, LARGEST_ANSWER).collect().await?;
            Ok(Response::from_parts(head, body.to_bytes()))
        });
        match select(answer, connection).await {
            Either::Left((answer, _)) => answer,
            Either::Right((ended, answer)) => {
                ended?;
                answer.await
            }
        }
    }
}
