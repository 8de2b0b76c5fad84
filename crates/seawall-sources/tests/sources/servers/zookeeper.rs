use std::process::Command;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zookeeper_client::{Acls, Client, CreateMode};

use super::{Centre, PASSWORD, Process, Server, free_ports};
use crate::certificates::Certificates;
use crate::relay::Relay;
use crate::support::*;

const PATH: &str = "/shop/rules";
/// Debian's, whose manifest leaves out parts of Netty that TLS needs.
const CLASS_PATH: &str = "/usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar";

pub(crate) struct ZooKeeperServer {
    process: Process,
    port: u16,
    relay: Relay,
}

impl ZooKeeperServer {
    async fn with(more: &str) -> ZooKeeperServer {
        let ([port], folder) = (free_ports(), TempDir::new().unwrap());
        let config = format!(
            "dataDir=./data\ntickTime=500\nclientPort={port}\nclientPortAddress=127.0.0.1\n\
             admin.enableServer=false\n4lw.commands.whitelist=mntr\n{more}"
        );
        fs::write(folder.path().join("zoo.cfg"), config).unwrap();
        let mut command = Command::new("java");
        command.args([
            "-Xmx128m",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-cp",
            CLASS_PATH,
        ]);
        command.args(["org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"]);
        let process = Process::start(command, folder);
        let server = ZooKeeperServer { process, port, relay: Relay::before(port, None).await };
        server.await_ready().await;
        server
    }

    async fn await_ready(&self) {
        eventually("ZooKeeper serves", async || self.sessions().await.is_some()).await;
    }

    pub(crate) async fn sessions(&self) -> Option<u32> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).await.ok()?;
        stream.write_all(b"mntr").await.ok()?;
        let mut report = String::new();
        tokio::time::timeout(secs(2), stream.read_to_string(&mut report)).await.ok()?.ok()?;
        report.lines().find_map(|line| line.strip_prefix("zk_global_sessions")?.trim().parse().ok())
    }

    async fn client(&self) -> Client {
        Client::connect(&format!("127.0.0.1:{}", self.port)).await.unwrap()
    }
}

impl Server for ZooKeeperServer {
    type Source = ZooKeeper;

    async fn start() -> ZooKeeperServer {
        ZooKeeperServer::with("").await
    }

    fn source_at(address: &str) -> ZooKeeper {
        ZooKeeper::new(address, PATH).unwrap()
    }

    async fn put(&self, text: &str) -> Instant {
        let client = self.client().await;
        client.mkdir(PATH, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await.unwrap();
        let sent = Instant::now();
        client.set_data(PATH, text.as_bytes(), None).await.unwrap();
        sent
    }

    async fn delete(&self) {
        self.client().await.delete(PATH, None).await.unwrap();
    }

    async fn restart(&mut self) {
        self.process.restart();
        self.await_ready().await;
    }
}

impl Centre for ZooKeeperServer {
    fn relay(&self) -> &Relay {
        &self.relay
    }

    fn stop(&mut self) {
        self.process.kill();
    }

    async fn secured(certificates: &Certificates) -> impl Fn(Tls, &str) -> ZooKeeper {
        let ([port], own) = (free_ports(), certificates.path("server.pem"));
        let config = format!(
            "secureClientPort={port}\nsecureClientPortAddress=127.0.0.1\n\
             serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
             ssl.keyStore.location={own}\nssl.trustStore.location={}\nssl.trustStore.type=PEM\n\
             ssl.clientAuth=need\nssl.hostnameVerification=false\n",
            certificates.path("ca.crt"),
        );
        let server = ZooKeeperServer::with(&config).await;
        // Made without TLS, so that the certificate alone does not open the node.
        let creator = Instance::on(server.source().login("operator", PASSWORD)).await;
        creator.save(rules(99)).await.unwrap();
        move |tls, password| {
            let _running = &server;
            Self::source_at(&format!("127.0.0.1:{port}")).tls(tls).login("operator", password)
        }
    }
}
