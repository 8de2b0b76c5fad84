//! A blocking driver gets one thread. Its caller leaves at the timeout, and the thread stays taken
//! until the work notices.

use std::time::Duration;

use seawall::BoxError;
use seawall::isolate::{Pool, PoolSettings, Stop, Stopped};

fn render(pages: u32, stop: &Stop) -> Result<String, Stopped> {
    for _ in 0..pages {
        stop.check()?;
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(format!("rendered {pages} page(s)"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let settings = PoolSettings::default().threads(1).queue(0).timeout(Duration::from_millis(300));
    let pool = Pool::new("renderer", settings)?;
    let show = async |pages| {
        let result = pool.run(move |stop| render(pages, stop)).await;
        let text = result.unwrap_or_else(|error| error.to_string());
        println!("{text} ({} running)", pool.in_flight());
    };

    show(1000).await;
    show(1).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    show(1).await;
    Ok(())
}
