//! The contract of every layer, through a protocol of the test's own.

use std::error::Error;

use seawall_core::protocol::{Protocol, Receipts, Writes};
use seawall_core::{BoxError, Plain, Registry, Verdict};
use seawall_testkit::{Ask, Contract};
use seawall_write_behind::{FileStore, WriteBehind};

/// The contract is about calls that go through, so nothing here is ever stored.
#[derive(Clone)]
struct Asks {
    are_writes: bool,
}

impl Writes for Asks {
    type Request = Ask;
    type Kept = Ask;

    fn is_write(&self, _: &Ask) -> bool {
        self.are_writes
    }

    fn order_key(&self, _: &Ask) -> Option<u64> {
        Some(1)
    }

    fn keep(&self, ask: &mut Ask, _: u64) -> Option<Ask> {
        Some(*ask)
    }

    fn again(&self, ask: Ask) -> Option<Ask> {
        Some(ask)
    }

    async fn encode(&self, _: Ask, _: u64) -> Result<Option<Vec<u8>>, BoxError> {
        Err("a call was queued".into())
    }

    fn decode(&self, _: &[u8], _: &str) -> Result<Ask, BoxError> {
        Err("a call was queued".into())
    }
}

impl Receipts<u32> for Asks {
    type Receipt = u32;

    fn answered(&self, number: u32) -> u32 {
        number
    }

    fn queued(&self, _: String) -> u32 {
        0
    }

    fn verdict(&self, _: &u32) -> Verdict {
        Verdict::success()
    }

    fn error_verdict(&self, error: &(dyn Error + 'static)) -> Verdict {
        Protocol::<u32>::classify_error(&Plain::new(), error)
    }

    async fn delivered(&self, _: &[u8], _: u32) -> Result<(), (Verdict, String)> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn the_layer_keeps_the_contract() {
    let directory = tempfile::tempdir().unwrap();
    let store = FileStore::open(directory.path().join("queue")).unwrap();
    let queue = WriteBehind::open(&Registry::new(), "db", Default::default(), store).await.unwrap();
    queue.drain_to(Asks { are_writes: true }, seawall_testkit::Mock::new());
    for are_writes in [true, false] {
        Contract::of(|_| queue.layer(Asks { are_writes })).check().await;
    }
}
