//! A new version gets more and more users, who stay with it, until one switch sends them all back.

use seawall::switch::{Gray, GraySettings, Mode};
use seawall::{BoxError, KeyBy, Percent, Registry};
use tower::{Layer, Service, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let version = |mark: char| service_fn(move |_user: u32| async move { Ok::<_, BoxError>(mark) });
    let registry = Registry::new();
    let settings = GraySettings::default().key(KeyBy::Custom("user".into()));
    let gray = Gray::new(&registry, "search-v2", settings)?;
    let mut search = gray.layer(|user: &u32| Some(*user), version('N')).layer(version('.'));

    for (share, mode) in [(10.0, Mode::On), (50.0, Mode::On), (50.0, Mode::Off)] {
        gray.set_share(Percent(share))?;
        registry.switch("search-v2").set(mode, None);
        let mut users = String::new();
        for user in 0..60 {
            users.push(search.call(user).await?);
        }
        println!("{users}  {share}%, switch {mode:?}");
    }
    Ok(())
}
