//! One replica in four fails every call, and a balancer soon stops using it.

use seawall::outlier::{OutlierSettings, Outliers};
use seawall::{BoxError, Plain};
use tower::balance::p2c::Balance;
use tower::discover::ServiceList;
use tower::load::{CompleteOnResponse, PendingRequestsDiscover};
use tower::{Service, ServiceExt, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let replicas = ServiceList::new([0, 1, 2, 3].map(|replica| {
        service_fn(move |()| async move { if replica == 2 { Err("disk full") } else { Ok(()) } })
    }));
    let replicas = PendingRequestsDiscover::new(replicas, CompleteOnResponse::default());

    let outliers = Outliers::new("search", OutlierSettings::default())?;
    let mut search = Balance::new(outliers.discover(replicas, Plain::new()));

    for _ in 0..3 {
        let mut failed = 0;
        for _ in 0..100 {
            failed += u32::from(search.ready().await?.call(()).await.is_err());
        }
        println!("{failed} of 100 calls failed; ejected: {:?}", outliers.ejected());
    }
    Ok(())
}
