//! What is left of an HTTP response that has been through the cache.

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, Request, Response, Version};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use seawall_core::BoxError;
use seawall_core::meter::Event;
use tokio::time::sleep;
use tower::{Layer, ServiceExt, service_fn};

use super::*;

const FIELDS: [(&str, &[u8], bool); 5] = [
    ("link", b"</first>", false),
    ("link", b"</second>", true),
    ("x-empty", b"", false),
    ("x-opaque", b"caf\xe9", false),
    ("x-last", b"", true),
];

#[tokio::test(start_paused = true)]
async fn the_leader_a_follower_and_a_later_caller_get_the_same_response() {
    let lengths: [&[usize]; 7] = [&[], &[0], &[9], &[4, 0, 5], &[4096], &[4097], &[3000, 3000]];
    for (fields, lengths) in
        [&FIELDS[..], &[]].into_iter().flat_map(|it| lengths.map(|of| (it, of)))
    {
        let frames = Vec::from_iter(lengths.iter().map(|&length| {
            Bytes::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(length))
        }));
        let body = frames.concat();
        let source = service_fn(move |_| {
            let frames = frames.clone().into_iter().map(|it| Ok::<_, BoxError>(Frame::data(it)));
            let mut response = Response::builder().status(404).version(Version::HTTP_2);
            for &(name, value, is_sensitive) in fields {
                let mut value = HeaderValue::from_bytes(value).unwrap();
                value.set_sensitive(is_sensitive);
                response = response.header(name, value);
            }
            async move {
                sleep(secs(1)).await;
                response.extension("kept").body(StreamBody::new(stream::iter(frames)))
            }
        });
        let registry = Registry::new();
        let cache = Cache::new(&registry, "test", CacheSettings::default().ttl(secs(60))).unwrap();
        let service = cache.layer(Http::new(), HttpReads::new("test", 10, [""; 0])).layer(source);
        let get = async || service.clone().oneshot(Request::new(String::new())).await.unwrap();

        let ((leader, follower), mut later) = (tokio::join!(get(), get()), get().await);
        assert_eq!(later.headers_mut().remove("age").unwrap(), "1");
        assert_eq!(registry.resource("test").snapshot().count("cache", Event::Merged), 1);
        for response in [leader, follower, later] {
            let headers = response.headers().iter();
            let headers =
                headers.map(|(name, it)| (name.as_str(), it.as_bytes(), it.is_sensitive()));
            assert_eq!(Vec::from_iter(headers), fields);
            assert_eq!((response.status().as_u16(), response.version()), (404, Version::HTTP_2));
            assert_eq!(response.extensions().get(), Some(&"kept"));
            assert_eq!(response.into_body().collect().await.unwrap().to_bytes(), body);
        }
    }
}
