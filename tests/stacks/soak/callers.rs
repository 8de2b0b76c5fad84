//! The edge's callers, with good manners and bad, and what they may be answered.

use std::net::SocketAddr;
use std::time::Duration;

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use http::Method;
use seawall_testkit::ms;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tonic::transport::Channel;

use crate::dependency::download_of;
use crate::edge::Edge;
use crate::proto::Text;
use crate::proto::echo_client::EchoClient;
use crate::record::{PATIENCE, saw, violation};
use crate::routes::{POISON, ROUTES, reqwest};

#[derive(Debug, PartialEq)]
pub(crate) enum Outcome {
    Own,
    Fallback,
    Status(u16),
    Code(tonic::Code),
    /// The caller can tell that it has no whole answer.
    Aborted,
    Wrong(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ask {
    route: &'static str,
    tag: u64,
    deadline: Option<Duration>,
    reads_slowly: bool,
    is_oversized: bool,
}

impl Ask {
    /// A request that brings about no fault.
    pub(crate) fn harmless(route: &'static str, random: &mut Rng) -> Ask {
        Ask { route, tag: u64::from(random.u32(..)) << 16, ..Ask::default() }
    }

    fn any(random: &mut Rng) -> Ask {
        let route = random.choice(ROUTES).unwrap();
        let tag = match route {
            "cached" | "coalesced" => random.u64(4..6),
            "valued" => random.u64(..4),
            "marked" if random.bool() => POISON,
            _ => random.u64(..1 << 60),
        };
        Ask {
            route,
            tag,
            deadline: (random.u8(..8) == 0).then(|| ms(random.u64(..40))),
            reads_slowly: random.u8(..8) == 0,
            is_oversized: route == "upload" && random.bool(),
        }
    }

    async fn pause(&self) {
        if self.reads_slowly {
            saw("caller: slow read");
            sleep(ms(30)).await;
        }
    }
}

#[derive(Clone)]
pub(crate) struct Caller {
    address: SocketAddr,
    http: reqwest::Client,
    grpc: EchoClient<Channel>,
}

impl Caller {
    pub(crate) fn of(edge: &Edge) -> Caller {
        let channel = Channel::from_shared(format!("http://{}", edge.grpc)).unwrap().connect_lazy();
        Caller { address: edge.http, http: reqwest(), grpc: EchoClient::new(channel) }
    }

    pub(crate) async fn pester(self, requests: usize, mut random: Rng) {
        for _ in 0..requests {
            let (ask, patience) = (Ask::any(&mut random), ms(random.u64(..15)));
            saw("requests");
            match random.u8(..20) {
                0 => self.reset(ask, patience, random.bool()).await,
                1..4 => {
                    let outcome = timeout(patience, self.ask(ask)).await;
                    outcome.map_or_else(|_| saw("caller: cancelled"), |it| note(ask, it));
                }
                _ => note(ask, self.ask(ask).await),
            }
            // Keeps the run well under one core.
            sleep(ms(random.u64(..60))).await;
        }
    }

    pub(crate) async fn ask(&self, ask: Ask) -> Outcome {
        let answer = async {
            match ask.route {
                "say" | "chat" => {
                    self.grpc(ask).await.unwrap_or_else(|it| Outcome::Code(it.code()))
                }
                _ => self.http(ask).await.unwrap_or(Outcome::Aborted),
            }
        };
        let outcome = timeout(PATIENCE, answer).await.unwrap_or(Outcome::Wrong("a hang".into()));
        if let Outcome::Wrong(what) = &outcome {
            violation(format!("{ask:?} got {what}"));
        }
        outcome
    }

    async fn http(&self, ask: Ask) -> reqwest::Result<Outcome> {
        let Ask { route, tag, .. } = ask;
        let is_post = matches!(route, "pay" | "write" | "upload");
        let method = if is_post { Method::POST } else { Method::GET };
        let mut request =
            self.http.request(method, format!("http://{}/{route}/{tag}", self.address));
        request = request.header("x-user", tag % 100);
        if let Some(deadline) = ask.deadline {
            request = request.header("x-request-timeout-ms", deadline.as_millis().to_string());
        }
        if ask.is_oversized {
            request = request.body(vec![0; 2000]);
        }
        let mut response = request.send().await?;
        let mut body = Vec::new();
        ask.pause().await;
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            ask.pause().await;
        }
        let own = if route == "download" { download_of(tag) } else { tag.to_string() };
        let is_degraded = response.headers().contains_key("x-degraded");
        Ok(match response.status().as_u16() {
            200 if body == own.as_bytes() => Outcome::Own,
            _ if is_degraded && body == b"fallback" => Outcome::Fallback,
            status @ (403 | 413 | 422 | 429 | 500 | 503 | 504) => Outcome::Status(status),
            status => Outcome::Wrong(format!("{status} {:.80}", String::from_utf8_lossy(&body))),
        })
    }

    async fn grpc(&self, ask: Ask) -> Result<Outcome, tonic::Status> {
        let (mut client, own) = (self.grpc.clone(), Text { text: ask.tag.to_string() });
        let (mut answers, mut sent) = (Vec::new(), vec![own.clone()]);
        if ask.route == "say" {
            let mut request = tonic::Request::new(own);
            ask.deadline.inspect(|&deadline| request.set_timeout(deadline));
            answers.push(client.say(request).await?.into_inner());
        } else {
            sent.push(Text { text: format!("{} again", ask.tag) });
            let mut stream = client.chat(stream::iter(sent.clone())).await?.into_inner();
            while let Some(answer) = stream.next().await {
                answers.push(answer?);
                ask.pause().await;
            }
        }
        Ok(if answers == sent { Outcome::Own } else { Outcome::Wrong(format!("{answers:?}")) })
    }

    /// Sends a request, or half of one, and resets the connection.
    async fn reset(&self, Ask { route, tag, .. }: Ask, after: Duration, is_whole: bool) {
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        socket.set_zero_linger().unwrap();
        let length = if is_whole { 0 } else { 9 };
        let head =
            format!("GET /{route}/{tag} HTTP/1.1\r\nhost: a\r\ncontent-length: {length}\r\n\r\n");
        socket.write_all(head.as_bytes()).await.unwrap();
        sleep(after).await;
        saw("caller: reset");
    }
}

fn note(ask: Ask, outcome: Outcome) {
    match outcome {
        Outcome::Own => saw(format!("own answer: {}", ask.route)),
        other => saw(format!("other answer: {other:?}")),
    }
}
