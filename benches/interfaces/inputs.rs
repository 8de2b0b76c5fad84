//! Seeded requests, as browsers send them. A user always sends the same one.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use axum::body::Body;
use bytes::Bytes;
use fastrand::Rng;
use futures_util::{Stream, stream};
use http::header::{CONTENT_TYPE, COOKIE};
use http::{HeaderMap, HeaderValue, Method, Request};
use prost::Message;

use crate::grpc::Text;
use crate::row::Row;

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub(crate) const ECHO_PATH: &str = "/files/echo";
pub(crate) const LARGE: usize = 100 << 20;
const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// A quarter are writes, and each has a session's cookie.
    Mixed,
    /// GETs with no body and no cookie.
    Reads,
    Writes,
    /// [`LARGE`] bytes in each direction.
    Large,
}

/// What users have in common. Its texts are static, so threads share no reference count.
struct Visit {
    headers: HeaderMap,
    cookie: HeaderValue,
    section: &'static str,
    query: String,
    write: Method,
    writes: bool,
    json: &'static str,
    message: &'static [u8],
}

static VISITS: LazyLock<Vec<Visit>> =
    LazyLock::new(|| (0..1021).map(|seed| visit(&mut Rng::with_seed(seed))).collect());

const AGENTS: [&str; 3] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
];

fn word(rng: &mut Rng, length: std::ops::Range<usize>) -> String {
    (0..rng.usize(length)).map(|_| rng.alphanumeric()).collect()
}

fn visit(rng: &mut Rng) -> Visit {
    let value = |text: String| HeaderValue::from_static(text.leak());
    let mut headers = vec![
        ("user-agent", rng.choice(AGENTS).unwrap().into()),
        ("accept", rng.choice(["*/*", "application/json, text/plain, */*"]).unwrap().into()),
        ("accept-encoding", "gzip, deflate, br, zstd".into()),
        ("accept-language", rng.choice(["en-US,en;q=0.9", "zh-CN,zh;q=0.8"]).unwrap().into()),
        ("referer", format!("https://shop.example/{}", word(rng, 0..40))),
        ("x-forwarded-for", format!("{}, 10.0.0.{}", peer(rng.u64(..)).ip(), rng.u8(..))),
        ("sec-fetch-site", "same-origin".into()),
        ("sec-fetch-mode", "cors".into()),
        ("sec-fetch-dest", "empty".into()),
        ("x-request-id", word(rng, 32..33)),
        ("origin", "https://shop.example".into()),
        ("priority", "u=1, i".into()),
    ];
    headers.truncate(rng.usize(9..=12));
    rng.shuffle(&mut headers);
    let headers = headers.into_iter().map(|(name, text)| (name.parse().unwrap(), value(text)));
    let json = format!(r#"{{"count":{},"note":"{}"}}"#, rng.u8(..), word(rng, 5..400));
    let (tracker, session) = (word(rng, 20..60), word(rng, 32..33));
    Visit {
        headers: headers.collect(),
        cookie: value(format!("_ga={tracker}; theme=dark; sid={session}")),
        section: rng.choice(["items", "carts", "orders", "search", "recommendations"]).unwrap(),
        query: format!("?q={}%20{}&page={}", word(rng, 1..12), word(rng, 1..30), rng.u8(..)),
        write: rng.choice([Method::POST, Method::POST, Method::PUT]).unwrap(),
        writes: rng.u8(..4) == 0,
        message: framed(&json),
        json: json.leak(),
    }
}

fn visit_of(user: u64) -> &'static Visit {
    &VISITS[user as usize % VISITS.len()]
}

fn framed(text: &str) -> &'static [u8] {
    let message = Text { text: text.into() }.encode_to_vec();
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().leak()
}

/// One user in three has IPv6.
pub(crate) fn peer(user: u64) -> SocketAddr {
    let address = match user % 3 {
        0 => IpAddr::from([0xfd00, 7, (user >> 16) as u16, user as u16, 3, 1, 4, 1]),
        _ => IpAddr::from([10, (user >> 16) as u8, (user >> 8) as u8, user as u8]),
    };
    SocketAddr::new(address, 50_000)
}

pub(crate) fn api_key(user: u64) -> String {
    format!("live_{user:020}")
}

pub(crate) fn user_of<B>(request: &Request<B>) -> u64 {
    request.headers()["x-api-key"].to_str().unwrap()["live_".len()..].parse().unwrap()
}

pub(crate) fn text(user: u64) -> Text {
    Text { text: visit_of(user).json.into() }
}

static TEXT: LazyLock<String> = LazyLock::new(|| word(&mut Rng::with_seed(0), CHUNK..CHUNK + 1));

pub(crate) fn large_texts() -> impl Stream<Item = Text> {
    stream::iter((0..LARGE / CHUNK).map(|_| Text { text: TEXT.clone() }))
}

/// The chunks of a large body. Each is also a gRPC message.
pub(crate) fn large_chunks() -> impl Stream<Item = Result<Bytes, Infallible>> {
    static MESSAGE: LazyLock<&[u8]> = LazyLock::new(|| framed(&TEXT));
    stream::iter((0..LARGE / CHUNK).map(|_| Ok(Bytes::from_static(&MESSAGE))))
}

pub(crate) fn headers(row: &Row, user: u64) -> HeaderMap {
    let visit = visit_of(user);
    let mut headers = visit.headers.clone();
    headers.insert("x-api-key", api_key(user).try_into().unwrap());
    if row.shape != Shape::Reads {
        headers.insert(COOKIE, visit.cookie.clone());
    }
    if let Some((name, value)) = row.header {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers
}

/// The method, the target, the headers and a small body, for hosts to build their own requests of.
pub(crate) fn parts(row: &Row, origin: &str, user: u64) -> (Method, String, HeaderMap, Bytes) {
    let (visit, mut headers) = (visit_of(user), headers(row, user));
    let query = if user % 5 == 4 { "" } else { &visit.query };
    let target = format!("{origin}/{}/{user}{query}", visit.section);
    match (row.shape, visit.writes) {
        (Shape::Large, _) => (Method::PUT, format!("{origin}{ECHO_PATH}"), headers, Bytes::new()),
        (Shape::Writes, _) | (Shape::Mixed, true) => {
            headers.insert(CONTENT_TYPE, JSON);
            (visit.write.clone(), target, headers, visit.json.into())
        }
        _ => (Method::GET, target, headers, Bytes::new()),
    }
}

fn request(row: &Row, parts: (Method, String, HeaderMap, Bytes)) -> Request<Body> {
    let (method, target, headers, small) = parts;
    let body =
        if row.shape == Shape::Large { Body::from_stream(large_chunks()) } else { small.into() };
    let mut request = Request::builder().method(method).uri(target).body(body).unwrap();
    *request.headers_mut() = headers;
    request
}

pub(crate) fn http(row: &Row, origin: &str, user: u64) -> Request<Body> {
    request(row, parts(row, origin, user))
}

pub(crate) fn grpc(row: &Row, user: u64) -> Request<Body> {
    let path = if row.shape == Shape::Large { "/test.Echo/Chat" } else { "/test.Echo/Say" };
    let mut headers = headers(row, user);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    request(row, (Method::POST, path.into(), headers, visit_of(user).message.into()))
}
