//! A balance that comes from the primary, and from the cache only while a switch says so.

use seawall::switch::Mode;
use seawall::{BoxError, Seawall};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let wall =
        Seawall::from_toml("cache.balances = { switch = 'primary', stale_if_error = false }")?;
    let balances = wall.value_cache::<&str, u32>("balances");
    for (mode, in_primary) in [(Mode::On, 10), (Mode::Off, 20), (Mode::On, 30)] {
        wall.switch("primary").set(mode, None);
        let read = balances.get("account 7", || async move { Ok::<_, BoxError>(in_primary) });
        let (shown, report) = seawall::report(read).await;
        println!(
            "{mode:?}: the primary has {in_primary}, and {} is shown ({:?})",
            shown?, report.degraded
        );
    }
    Ok(())
}
