//! One word turns off everything that is not core, and it comes back by itself.

use std::time::Duration;

use seawall::switch::{Level, SwitchSettings, Switched};
use seawall::{BoxError, Registry};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let registry = Registry::new();
    let core = SwitchSettings::default().level(Level::Core);
    let checkout = registry.switches().configure("checkout", core)?;
    let tips = registry.switch("tips");
    let mut comment = ServiceBuilder::new()
        .layer(Switched::new(registry.switch("comments")).layer())
        .service_fn(async |()| Ok::<_, BoxError>("posted"));

    registry.switches().turn_off_below(Level::Core, Some(Duration::from_millis(100)));
    for _ in 0..2 {
        println!("checkout is on: {}", checkout.is_on());
        println!("the page's tips: {:?}", tips.run(async { "buy socks too" }).await);
        println!("a comment: {:?}\n", comment.call(()).await.map_err(|error| error.to_string()));
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}
