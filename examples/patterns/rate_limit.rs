//! A rate limit for each user, with a key of the program's own.

use seawall::rate_limit::{RateLimit, RateLimitSettings};
use seawall::{BoxError, KeyBy, Plain, Rate, Rejection};
use tower::{Service, ServiceBuilder};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let each_user = RateLimitSettings::new(Rate::per_minute(2)).key(KeyBy::Custom("user".into()));
    let limit = RateLimit::keyed("sms", [each_user], |&user: &u32| Some(user))?;
    let mut sms = ServiceBuilder::new()
        .layer(limit.layer(Plain::new()))
        .service_fn(async |_| Ok::<_, BoxError>(()));

    for user in [1, 1, 1, 2] {
        let Err(error) = sms.call(user).await else {
            println!("user {user} gets a text");
            continue;
        };
        match seawall::find::<Rejection>(&*error).and_then(Rejection::retry_after) {
            Some(wait) => println!("user {user} must wait {wait:.0?}"),
            None => return Err(error),
        }
    }
    Ok(())
}
