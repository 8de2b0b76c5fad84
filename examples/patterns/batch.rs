//! Ten callers that each ask for one price make two queries between them.

use futures_util::future::join_all;
use seawall::BoxError;
use seawall::batch::{Batch, BatchSettings};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let batch = Batch::keyed("prices", BatchSettings::default().size(6))?;
    let prices = batch.function(async |ids: Vec<u32>| {
        println!("SELECT id, price FROM items WHERE id IN {ids:?}");
        let in_stock = ids.into_iter().filter(|&id| id != 7);
        Ok::<_, BoxError>(in_stock.map(|id| (id, id * 100)))
    });

    let ids = [1, 2, 1, 3, 2, 4, 5, 6, 7, 5];
    for (id, price) in ids.into_iter().zip(join_all(ids.map(|id| prices.run(id))).await) {
        match price {
            Ok(price) => println!("item {id}: {price}"),
            Err(error) => println!("item {id}: {error}"),
        }
    }
    Ok(())
}
