//! Marks, as the rules set them.

use seawall::context;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_path_that_keeps_failing_is_marked_in_a_client_and_a_server_and_opens_no_breaker() {
    let wall = wall("client.it.mark.key = 'path'\nserver.shop.mark.key = 'path'");
    let answer =
        |path: &str| if path == "/7" { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
    let (inner, _) = backend(move |_, request| {
        std::future::ready(status(answer(request.uri().path()).as_u16()))
    });
    let mut service = wall.client("it").layer(inner);
    let app = Router::new()
        .fallback(async move |uri: http::Uri| answer(uri.path()))
        .layer(wall.server("shop"));
    for item in (0..10).cycle().take(300) {
        let _ = service.call(get_path(&format!("/{item}"))).await;
        app.clone().oneshot(get_path(&format!("/{item}"))).await.unwrap();
        sleep(ms(10)).await;
    }
    for marks in [wall.client("it").marks(), wall.server("shop").marks()] {
        assert_eq!(marks.unwrap().list().iter().map(|it| &*it.key).collect::<Vec<_>>(), ["/7"]);
    }
    assert_eq!(rejected_as(&service.call(get_path("/7")).await), Some(RejectionKind::Marked));
    assert_eq!(count(&wall.client("it"), "breaker", Event::Opened), 0);
    wall.client("it").run(async { Ok::<_, BoxError>(()) }).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn no_mark_comes_of_a_callers_deadline_or_a_probe() {
    let wall = wall("client.it.mark.key = 'path'\nserver.shop.mark.key = 'path'");
    let (inner, _) = backend(|_, request| async move {
        sleep(ms(1)).await;
        status(if request.headers().contains_key("x-request-timeout-ms") { 504 } else { 200 })
    });
    let (mut service, app) = (
        wall.client("it").layer(inner),
        wall.health().router().route("/", get("")).layer(wall.server("shop")),
    );
    wall.client("db").critical().breaker().unwrap().force_open();
    for _ in 0..100 {
        let _ = context::within(ms(5), async { service.call(get_path("/hasty")).await }).await;
        for _ in 0..10 {
            service.call(plain_get()).await.unwrap();
            app.clone().oneshot(plain_get()).await.unwrap();
        }
        assert_eq!(app.clone().oneshot(get_path("/readyz")).await.unwrap().status(), 503);
    }
    service.call(get_path("/hasty")).await.unwrap();
    for marks in [wall.client("it").marks(), wall.server("shop").marks()] {
        assert!(marks.unwrap().list().is_empty());
    }
}
