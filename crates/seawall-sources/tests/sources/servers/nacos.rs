use std::process::Command;

use super::{Centre, PASSWORD, Process, Server, free_ports, http, succeeds};
use crate::certificates::Certificates;
use crate::relay::Relay;
use crate::support::*;

/// rnacos, a compatible server. Followers reach only its gRPC port.
pub(crate) struct NacosServer {
    process: Process,
    http_port: u16,
    grpc_port: u16,
    relay: Relay,
}

impl NacosServer {
    /// On a busy machine, a thread of a new rnacos can panic, and it then never stores anything.
    async fn with(demands_login: bool) -> NacosServer {
        for _ in 0..4 {
            let server = NacosServer::launch(demands_login).await;
            if tokio::time::timeout(secs(15), server.await_ready()).await.is_ok() {
                return server;
            }
        }
        panic!("rnacos does not store writes");
    }

    async fn launch(demands_login: bool) -> NacosServer {
        let [http_port, grpc_port] = free_ports();
        let mut command = Command::new("rnacos");
        command.envs([
            ("RNACOS_SDK_HOST", "127.0.0.1"),
            ("RNACOS_HTTP_PORT", &http_port.to_string()),
            ("RNACOS_GRPC_PORT", &grpc_port.to_string()),
            ("RNACOS_HTTP_CONSOLE_PORT", "0"),
            ("RNACOS_DATA_DIR", "data"),
            ("RNACOS_ENABLE_OPEN_API_AUTH", &demands_login.to_string()),
            ("RNACOS_INIT_ADMIN_PASSWORD", PASSWORD),
            ("RNACOS_API_LOGIN_ONE_MINUTE_LIMIT", "100000"),
        ]);
        let process = Process::start(command, TempDir::new().unwrap());
        let relay = Relay::before(grpc_port, None).await;
        NacosServer { process, http_port, grpc_port, relay }
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/nacos/v1/{path}", self.http_port)
    }

    fn item(&self, data_id: &str) -> String {
        self.url(&format!("cs/configs?tenant=live&group=SHOP&dataId={data_id}"))
    }

    /// Half a second after it starts, rnacos stalls while it makes its first user. It also confirms
    /// writes that it has not stored. So this waits for a real login, and reads a write back.
    async fn await_ready(&self) {
        sleep(ms(500)).await;
        let mark = format!("{:?}", Instant::now());
        let stores = async || {
            let login = [("username", "admin"), ("password", PASSWORD)];
            let answer = text(http().post(self.url("auth/login")).form(&login)).await?;
            let answer: serde_json::Value = serde_json::from_str(&answer).ok()?;
            let token = answer["accessToken"].as_str().filter(|it| *it != "AUTH_DISABLED")?;
            let item = format!("{}&accessToken={token}", self.item("ready"));
            text(http().post(&item).form(&[("content", &mark)])).await?;
            text(http().get(&item)).await
        };
        eventually("rnacos stores writes", async || stores().await.as_ref() == Some(&mark)).await;
    }
}

async fn text(request: reqwest::RequestBuilder) -> Option<String> {
    request.send().await.ok()?.error_for_status().ok()?.text().await.ok()
}

impl Server for NacosServer {
    type Source = Nacos;

    async fn start() -> NacosServer {
        NacosServer::with(false).await
    }

    fn source_at(address: &str) -> Nacos {
        let port = address.rsplit_once(':').unwrap().1.parse().unwrap();
        Nacos::new(address, "rules").unwrap().namespace("live").group("SHOP").grpc_port(port)
    }

    async fn put(&self, text: &str) -> Instant {
        let sent = Instant::now();
        assert!(succeeds(http().post(self.item("rules")).form(&[("content", text)])).await);
        sent
    }

    async fn delete(&self) {
        assert!(succeeds(http().delete(self.item("rules"))).await);
    }

    async fn restart(&mut self) {
        self.process.restart();
        self.await_ready().await;
    }
}

impl Centre for NacosServer {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn stop(&mut self) {
        self.process.kill();
    }

    /// rnacos has no TLS, so that is the relays'.
    async fn secured(certificates: &Certificates) -> impl Fn(Tls, &str) -> Nacos {
        let server = NacosServer::with(true).await;
        let http = Relay::before(server.http_port, Some(certificates.acceptor())).await;
        let grpc = Relay::before(server.grpc_port, Some(certificates.acceptor())).await;
        move |tls, password| {
            let _running = (&server, &grpc);
            Self::source_at(&http.address()).grpc_port(grpc.port).tls(tls).login("admin", password)
        }
    }
}
