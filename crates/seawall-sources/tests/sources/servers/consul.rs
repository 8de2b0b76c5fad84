use std::process::Command;

use serde_json::{Value, json};

use super::{Centre, PASSWORD, Process, Server, free_ports, http, succeeds};
use crate::certificates::Certificates;
use crate::relay::Relay;
use crate::support::*;

const KEY: &str = "shop/the rules";

/// An agent in development mode, which forgets everything when it ends.
pub(crate) struct ConsulServer {
    process: Process,
    port: u16,
    relay: Relay,
}

impl ConsulServer {
    async fn with(mut config: Value) -> ConsulServer {
        let ([port, server, serf], folder) = (free_ports(), TempDir::new().unwrap());
        config["disable_update_check"] = json!(true);
        for (name, port) in [("http", port), ("server", server), ("serf_lan", serf)] {
            config["ports"][name] = json!(port);
        }
        for name in ["dns", "grpc", "serf_wan"] {
            config["ports"][name] = json!(-1);
        }
        fs::write(folder.path().join("consul.json"), config.to_string()).unwrap();
        let mut command = Command::new("consul");
        command.args(["agent", "-dev", "-bind=127.0.0.1", "-client=127.0.0.1"]);
        command.args(["-node=test", "-config-file=consul.json"]);
        let process = Process::start(command, folder);
        let server = ConsulServer { process, port, relay: Relay::before(port, None).await };
        server.await_ready().await;
        server
    }

    fn url(&self, key: &str) -> String {
        format!("http://127.0.0.1:{}/v1/kv/{key}", self.port)
    }

    async fn await_ready(&self) {
        let write = || http().put(self.url("ready")).header("x-consul-token", PASSWORD);
        eventually("Consul takes writes", async || succeeds(write()).await).await;
    }

    pub(crate) async fn index(&self) -> u64 {
        let answer = http().get(self.url(KEY)).send().await.unwrap();
        answer.headers()["x-consul-index"].to_str().unwrap().parse().unwrap()
    }
}

impl Server for ConsulServer {
    type Source = Consul;

    async fn start() -> ConsulServer {
        ConsulServer::with(json!({})).await
    }

    fn source_at(address: &str) -> Consul {
        Consul::new(address, KEY).unwrap().datacenter("dc1")
    }

    async fn put(&self, text: &str) -> Instant {
        let sent = Instant::now();
        assert!(succeeds(http().put(self.url(KEY)).body(text.to_owned())).await);
        sent
    }

    async fn delete(&self) {
        assert!(succeeds(http().delete(self.url(KEY))).await);
    }

    async fn restart(&mut self) {
        self.process.restart();
        self.await_ready().await;
    }
}

impl Centre for ConsulServer {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn stop(&mut self) {
        self.process.kill();
    }

    async fn secured(certificates: &Certificates) -> impl Fn(Tls, &str) -> Consul {
        let [port] = free_ports();
        let config = json!({
            "acl": { "enabled": true, "default_policy": "deny", "tokens": { "master": PASSWORD } },
            "ports": { "https": port },
            "verify_incoming_https": true,
            "ca_file": certificates.path("ca.crt"),
            "cert_file": certificates.path("server.crt"),
            "key_file": certificates.path("server.key"),
        });
        let server = ConsulServer::with(config).await;
        move |tls, token| {
            let _running = &server;
            Self::source_at(&format!("https://127.0.0.1:{port}")).tls(tls).token(token)
        }
    }
}
