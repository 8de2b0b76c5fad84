//! One corrupt image is marked and gets a placeholder, while the breaker stays closed for the rest.

use seawall::breaker::Breaker;
use seawall::mark::Marks;
use seawall::{BoxError, Plain};
use tower::{Service, ServiceBuilder, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let marks = Marks::new("thumbnails", Default::default(), |&image: &u32| Some(image))?;
    let breaker = Breaker::new("thumbnails", Default::default())?;
    let placeholder = service_fn(async |_| Ok::<_, BoxError>("a placeholder"));
    let mut thumbnails = ServiceBuilder::new()
        .layer(marks.divert(Plain::new(), placeholder))
        .layer(breaker.layer(Plain::new()))
        .service_fn(async |image| if image == 7 { Err("corrupt") } else { Ok("a thumbnail") });

    for round in 1..=7 {
        println!("round {round}: image 7 gives {:?}", thumbnails.call(7).await);
        for image in 10..30 {
            thumbnails.call(image).await?;
        }
    }
    println!("{:?}, and the breaker is {:?}", marks.list(), breaker.state());
    Ok(())
}
