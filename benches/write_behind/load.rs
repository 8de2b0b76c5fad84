//! The writes, and the writers that make them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tokio::task::JoinSet;
use tokio::time::Instant;

pub(crate) const WRITERS: u32 = 256;

/// A buyer, an item and an address: about 100 bytes as JSON.
pub(crate) type Order = (u32, u32, String);

/// Every order has a key of its own, which gives a queue the most to keep track of.
pub(crate) fn key(order: &Order) -> Option<u32> {
    Some(order.0)
}

/// Has each writer make one order at a time, for as long as `goes_on` holds of the next order's
/// number. Returns the orders a second.
pub(crate) async fn run<F: Future<Output = ()> + Send>(
    goes_on: impl Fn(u32) -> bool + Copy + Send + 'static,
    write: impl Fn(Order) -> F + Clone + Send + 'static,
) -> f64 {
    let (began, next, mut writers) = (Instant::now(), Arc::new(AtomicU32::new(0)), JoinSet::new());
    for _ in 0..WRITERS {
        let (next, write) = (next.clone(), write.clone());
        writers.spawn(async move {
            let mut written = 0;
            loop {
                let buyer = next.fetch_add(1, Relaxed);
                if !goes_on(buyer) {
                    return written;
                }
                write((buyer, buyer % 1000, "1 Harbour Road. ".repeat(5))).await;
                written += 1;
            }
        });
    }
    f64::from(writers.join_all().await.into_iter().sum::<u32>()) / began.elapsed().as_secs_f64()
}
