//! Parameter checks and marks, on requests that pass.

use seawall::check::{AsyncCheck, Check, Invalid};
use seawall::mark::Marks;
use seawall::{BoxError, Plain};
use tower::Layer;
use tower::filter::{AsyncFilter, Filter};

use crate::backend::Backend;
use crate::harness::Contender;
use crate::harness::Role::{Ours, Peer};
use crate::layers::number;

pub(crate) const GROUPS: &[crate::Group] =
    &[("Parameter check", check), ("Async parameter check", async_check), ("Marks", marks)];

fn valid(&number: &u64) -> Result<(), Invalid> {
    Invalid::unless(number != u64::MAX, "number", "is too large")
}

fn filtered(number: u64) -> Result<u64, BoxError> {
    if number != u64::MAX { Ok(number) } else { Err("too large".into()) }
}

fn check(backend: Backend) -> Vec<Contender> {
    let ours = Check::new("bench", Default::default(), valid).unwrap().layer();
    vec![
        Contender::service(Ours, "Seawall", ours.layer(backend), number),
        Contender::service(Peer, "tower filter", Filter::new(backend, filtered), number),
    ]
}

fn async_check(backend: Backend) -> Vec<Contender> {
    let ours = AsyncCheck::new("bench", Default::default(), |&n: &u64| async move { valid(&n) });
    let tower = AsyncFilter::new(backend, |n| async move { filtered(n) });
    vec![
        Contender::service(Ours, "Seawall", ours.unwrap().layer().layer(backend), number),
        Contender::service(Peer, "tower async filter", tower, number),
    ]
}

fn marks(backend: Backend) -> Vec<Contender> {
    let with = |name, count: u32| {
        let marks = Marks::new("bench", Default::default(), |&n: &u64| Some(n)).unwrap();
        (0..count).for_each(|n| marks.mark(format_args!("bad {n}"), "measured"));
        Contender::service(Ours, name, marks.layer(Plain::new()).layer(backend), number)
    };
    vec![with("nothing marked", 0), with("100 other keys marked", 100)]
}
