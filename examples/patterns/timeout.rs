//! A deadline travels: the call inside gets only the time that the request outside has left.

use std::time::Duration;

use seawall::timeout::{Deadline, DeadlineSettings};
use seawall::{BoxError, Plain, Seawall, context};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let database = &Seawall::new().client("database");
    let deadline =
        Deadline::new("api", DeadlineSettings::default().total(Duration::from_millis(300)))?;
    let mut api =
        ServiceBuilder::new().layer(deadline.server_layer(Plain::new())).service_fn(async |()| {
            tokio::time::sleep(Duration::from_millis(100)).await;
            println!("the query has {:.0?}", context::time_left());
            database.run(std::future::pending::<Result<(), BoxError>>()).await
        });

    println!("{}", api.call(()).await.unwrap_err());
    Ok(())
}
