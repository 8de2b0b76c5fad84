//! Bad requests are answered with their reasons, and never reach the handler.

use http::{Request, Response};
use http_body_util::BodyExt;
use seawall::check::{Check, Invalid};
use seawall::http::{RequestCheck, RequestCheckSettings};
use seawall::{BoxError, Seawall, Size};
use tower::{ServiceBuilder, ServiceExt};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let server = Seawall::new().server("orders");
    let query = Check::new(server.resource(), Default::default(), |request: &Request<String>| {
        Invalid::unless(request.uri().query().is_some(), "item", "is required")
    })?;
    let rule = RequestCheckSettings::default().max_body(Size(16)).content_type("application/json");
    let bodies = RequestCheck::new(server.resource(), [rule])?;
    let orders = ServiceBuilder::new()
        .layer(server)
        .layer(query.layer())
        .layer(bodies.layer())
        .service_fn(async |_| Ok::<_, BoxError>(Response::new(String::from("ordered"))));

    for (uri, content_type, body) in [
        ("/?item=1", "application/json", "{}"),
        ("/", "application/json", "{}"),
        ("/?item=1", "text/plain", "one, please"),
        ("/?item=1", "application/json", r#"{"note":"far too long"}"#),
    ] {
        let request = Request::post(uri).header("content-type", content_type).body(body.into())?;
        let (head, body) = orders.clone().oneshot(request).await?.into_parts();
        println!("{} {}", head.status, String::from_utf8_lossy(&body.collect().await?.to_bytes()));
    }
    Ok(())
}
