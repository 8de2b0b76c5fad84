//! A thousand callers ask the same at once, and the database is asked once.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::try_join_all;
use seawall::BoxError;
use seawall::cache::Coalesce;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (coalesce, queries) = (Coalesce::new("stock", Default::default())?, Cell::new(0));
    let query = async || {
        queries.set(queries.get() + 1);
        tokio::time::sleep(Duration::from_millis(20)).await;
        Ok::<_, BoxError>(42)
    };
    let answers = try_join_all((0..1000).map(|_| coalesce.run("tea", query()))).await?;
    println!("{} answers from {} query", answers.len(), queries.get());
    Ok(())
}
