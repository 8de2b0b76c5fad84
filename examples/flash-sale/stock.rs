//! The stock, which is deducted in memory.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use seawall::BoxError;

use crate::ITEMS;
use crate::database::Order;

type Save = dyn Fn(Order) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync;
/// Gives a buyer's item once the order is durable, or nothing if saving it panicked.
type Claim = Shared<BoxFuture<'static, Option<u32>>>;

#[derive(Clone)]
pub(crate) struct Stock {
    shelf: Arc<Mutex<Shelf>>,
    save: Arc<Save>,
}

struct Shelf {
    unsold: BTreeSet<u32>,
    claims: HashMap<u32, Claim>,
}

impl Stock {
    /// What is left after `sold`. `save` makes an order durable, and must be safe to repeat.
    pub(crate) fn new(
        sold: Vec<Order>,
        save: impl Fn(Order) -> BoxFuture<'static, Result<(), BoxError>> + Send + Sync + 'static,
    ) -> Stock {
        let mut shelf = Shelf { unsold: (0..ITEMS).collect(), claims: HashMap::new() };
        for Order { buyer, item } in sold {
            shelf.unsold.remove(&item);
            shelf.claims.insert(buyer, std::future::ready(Some(item)).boxed().shared());
        }
        Stock { shelf: Arc::new(Mutex::new(shelf)), save: Arc::new(save) }
    }

    /// The buyer's item, or `None` if all are gone. Whoever asks again gets the same item.
    pub(crate) async fn buy(&self, buyer: u32) -> Result<Option<u32>, BoxError> {
        let Some(claim) = self.claim(buyer) else { return Ok(None) };
        Ok(Some(claim.await.ok_or("the order was not saved")?))
    }

    fn claim(&self, buyer: u32) -> Option<Claim> {
        let mut shelf = self.shelf.lock().expect("nothing panics under this lock");
        if let Some(claim) = shelf.claims.get(&buyer) {
            return Some(claim.clone());
        }
        let (item, save) = (shelf.unsold.pop_first()?, self.save.clone());
        // A task of its own, so that the order is saved even if the buyer hangs up.
        let saving = tokio::spawn(async move {
            // A write that failed may have been made all the same, so the item never goes back.
            while let Err(error) = save(Order { buyer, item }).await {
                eprintln!("saving the order of buyer {buyer} again: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            item
        });
        let claim = saving.map(Result::ok).boxed().shared();
        shelf.claims.insert(buyer, claim.clone());
        Some(claim)
    }
}
