use redis::Commands;
use seawall_testkit::RedisServer as Process;

use super::{Centre, PASSWORD, Server, free_ports};
use crate::certificates::Certificates;
use crate::relay::Relay;
use crate::support::*;

pub(crate) struct RedisServer {
    pub(crate) process: Process,
    relay: Relay,
}

impl RedisServer {
    fn client(&self) -> redis::Client {
        redis::Client::open(self.process.url()).unwrap()
    }
}

impl Server for RedisServer {
    type Source = Redis;

    async fn start() -> RedisServer {
        let process = Process::start(&[]);
        RedisServer { relay: Relay::before(process.port(), None).await, process }
    }

    fn source_at(address: &str) -> Redis {
        Redis::new(&format!("redis://{address}"), "rules").unwrap()
    }

    async fn put(&self, text: &str) -> Instant {
        let sent = Instant::now();
        self.client().set::<_, _, ()>("rules", text).unwrap();
        sent
    }

    async fn delete(&self) {
        self.client().del("rules").unwrap()
    }

    async fn restart(&mut self) {
        self.process.restart();
    }
}

impl Centre for RedisServer {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn stop(&mut self) {
        self.process.kill();
    }

    async fn secured(certificates: &Certificates) -> impl Fn(Tls, &str) -> Redis {
        let ([port], path) = (free_ports(), |name| certificates.path(name));
        let options = [
            ["--requirepass", PASSWORD],
            ["--tls-port", &port.to_string()],
            ["--tls-ca-cert-file", &path("ca.crt")],
            ["--tls-cert-file", &path("server.crt")],
            ["--tls-key-file", &path("server.key")],
        ];
        let process = Process::start(options.as_flattened());
        move |tls, password| {
            let _running = &process;
            let url = format!("rediss://:{password}@127.0.0.1:{port}/3");
            Redis::new(&url, "rules").unwrap().tls(tls)
        }
    }
}
