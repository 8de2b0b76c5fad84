//! Probes, connection reset and outlier ejection, while all is well.

use std::future::ready;
use std::io;

use seawall::Plain;
use seawall::breaker::Breaker;
use seawall::outlier::Outliers;
use seawall::probe::{Probe, ProbeSettings};
use seawall::reset::Reset;
use tower::{Layer, service_fn};
use tower_resilience_outlier::{OutlierDetectionLayer, OutlierDetector};
use tower_resilience_reconnect::ReconnectLayer;

use crate::backend::Backend;
use crate::harness::Contender;
use crate::harness::Role::{Ours, Peer};
use crate::layers::number;

pub(crate) const GROUPS: &[crate::Group] =
    &[("Probe", probe), ("Connection reset", reset), ("Outlier ejection", outlier)];

fn probe(backend: Backend) -> Vec<Contender> {
    let breaker = Breaker::new("bench", Default::default()).unwrap();
    let probe = Probe::new("bench", ProbeSettings::default().always(true), Some(breaker)).unwrap();
    let probing = probe.start(|| ready(io::Result::Ok(())));
    let number = move |number| (&probing, number).1;
    vec![Contender::judged(Ours, "Seawall", probe.layer().layer(backend), number, Result::is_ok)]
}

fn reset(backend: Backend) -> Vec<Contender> {
    let connect = move || ready(io::Result::Ok(backend));
    let ours = Reset::new("bench", Default::default()).unwrap().connect(Plain::new(), connect);
    let peer = ReconnectLayer::with_defaults().layer(service_fn(move |()| connect()));
    vec![
        Contender::service(Ours, "seawall", ours.starting_with(backend), number),
        Contender::service(Peer, "tower-resilience reconnect", peer, number),
    ]
}

fn outlier(backend: Backend) -> Vec<Contender> {
    let ours = Outliers::new("bench", Default::default()).unwrap().instance("one");
    let detector = OutlierDetector::new();
    detector.register("one", 5);
    let peer = OutlierDetectionLayer::builder().detector(detector).instance_name("one").build();
    vec![
        Contender::service(Ours, "seawall", ours.member(backend, Plain::new()), number),
        Contender::service(Peer, "tower-resilience", peer.unwrap().layer(backend), number),
    ]
}
