//! The server under load.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use axum::serve::ListenerExt;
use tokio::sync::Semaphore;
use tokio::time::Instant;

/// A fixed amount of work, so that losing the core to another process makes it take longer.
fn compute(rounds: u64) {
    (0..rounds).fold(1u64, |sum, round| black_box(sum.wrapping_mul(31).wrapping_add(round)));
}

pub(crate) fn rounds_in_5_ms() -> u64 {
    let time = |_| {
        let began = Instant::now();
        compute(1_000_000);
        began.elapsed()
    };
    let million = (0..20).map(time).min().unwrap();
    (1e6 * 0.005 / million.as_secs_f64()) as u64
}

#[tokio::main]
pub(crate) async fn serve(is_protected: bool, rounds: u64) {
    let pool = Arc::new(Semaphore::new(16));
    let query = async move || {
        let _connection = pool.acquire().await.unwrap();
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    let mut app =
        Router::new().route("/pool", get(query)).route("/cpu", get(async move || compute(rounds)));
    if is_protected {
        app = app.layer(seawall::Seawall::new().server("bench"));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("http://{}", listener.local_addr().unwrap());
    // It must not outlive the benchmark, however that ends.
    std::thread::spawn(|| std::process::exit(std::io::stdin().lines().count() as i32));
    axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app).await.unwrap();
}
