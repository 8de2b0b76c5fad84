//! The breaker on paused time.

mod model;
mod opening;
mod trials;
mod updates;

use seawall_breaker::*;
use seawall_core::admit::AdmitService;
use seawall_core::{Plain, Registry, Resource};
use seawall_http::Http;
use seawall_testkit::*;
use tower::{Layer, Service};

struct Rig {
    registry: Registry,
    resource: Resource,
    breaker: Breaker,
    mock: Mock,
    service: AdmitService<Breaker, Plain, Mock>,
}

impl Rig {
    fn new(settings: BreakerSettings) -> Rig {
        let (registry, mock) = (Registry::new(), Mock::new());
        let resource = registry.resource("test");
        let breaker = Breaker::new(&resource, settings).unwrap();
        let service = breaker.layer(Plain::new()).layer(mock.clone());
        Rig { registry, resource, breaker, mock, service }
    }

    async fn send(&mut self, count: u32, ask: Ask) -> BreakerState {
        for _ in 0..count {
            let _ = self.service.call(ask).await;
        }
        self.breaker.state()
    }

    /// A breaker that trips at one failure, and whose first trial is due.
    async fn half_open(settings: BreakerSettings) -> Rig {
        let mut rig = Rig::new(settings.consecutive_failures(1));
        assert_eq!(rig.send(1, Ask::Fail).await, BreakerState::Open);
        tokio::time::sleep(secs(1)).await;
        rig
    }
}

fn settings() -> BreakerSettings {
    BreakerSettings::default()
}

#[tokio::test(start_paused = true)]
async fn keeps_the_layer_contract() {
    let lenient = || settings().failure_rate(None);
    let single = |it: &Resource| Breaker::new(it, lenient()).unwrap().layer(Plain::new());
    Contract::of(single).exhausted_by(10, Ask::Fail).check().await;
    let one_key: fn(&Ask) -> Option<u8> = |_| Some(1);
    let keyed =
        |it: &Resource| KeyedBreaker::new(it, lenient(), one_key).unwrap().layer(Plain::new());
    Contract::of(keyed).exhausted_by(10, Ask::Fail).check().await;

    let mut rig = Rig::new(settings());
    fits_hosts(rig.breaker.layer(Http::new())).await;
    let layer = rig.breaker.layer(Plain::new()).back_pressure();
    check_back_pressure(layer, async || rig.send(10, Ask::Fail).await).await;
}
