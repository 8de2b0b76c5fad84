//! The reqwest wrapper, over real sockets.

use axum::extract::RawQuery;
use axum::response::Redirect;

use crate::support::*;

async fn site() -> (String, Log) {
    let log = Log::default();
    let seen = log.clone();
    let flaky = async move |headers: HeaderMap, RawQuery(query): RawQuery, text: String| {
        let status = if seen.add(&headers) % 2 == 1 {
            StatusCode::SERVICE_UNAVAILABLE
        } else {
            StatusCode::OK
        };
        (status, format!("{} {text}", query.unwrap_or_default()))
    };
    let app = Router::new()
        .route("/flaky", any(flaky))
        .route("/moved", any(Redirect::temporary("/echo")))
        .route("/echo", any(async |text: String| text))
        .route("/broken", any(StatusCode::INTERNAL_SERVER_ERROR))
        .route("/hang", any(std::future::pending::<()>))
        .route("/stall", any(async || body([Data("start"), Hang])));
    (host(app).await, log)
}

fn client() -> seawall::reqwest::Client {
    Seawall::new().client("site").reqwest(http())
}

#[tokio::test]
async fn a_retry_repeats_the_query_headers_and_body_whether_in_memory_or_streamed() {
    let (url, log) = site().await;
    let put = || client().put(format!("{url}/flaky")).query(&[("q", "a b")]).bearer_auth("token");
    assert_eq!(put().json(&[1]).send().await.unwrap().text().await.unwrap(), "q=a+b [1]");
    let stream = reqwest::Body::wrap(ScriptedBody::new([Data("ab"), Wait(ms(5)), Data("cd")]));
    assert_eq!(put().body(stream).send().await.unwrap().text().await.unwrap(), "q=a+b abcd");
    assert_eq!(log.values("authorization"), ["Bearer token"; 4]);

    let post = || client().post(format!("{url}/flaky"));
    assert_eq!(post().idempotent().send().await.unwrap().status(), 200);
    assert_eq!(post().send().await.unwrap().status(), 503);
}

#[tokio::test]
async fn a_307_is_followed_with_its_body_and_the_response_is_whole() {
    let (url, _) = site().await;
    let response = client().post(format!("{url}/moved")).body("kept").send().await.unwrap();
    assert_eq!(response.url().as_str(), format!("{url}/echo"));
    assert_eq!((response.content_length(), response.remote_addr().is_some()), (Some(4), true));
    assert_eq!(response.text().await.unwrap(), "kept");
}

#[tokio::test]
async fn a_request_goes_out_exactly_as_reqwest_would_send_it() {
    let url = host(Router::new().fallback(async |request: Request<Body>| {
        format!("{} {:?}", request.uri(), request.headers())
    }))
    .await;
    for method in [http::Method::GET, http::Method::POST, http::Method::DELETE] {
        let target = format!("{}/a b/é?x[]={{1}}|^`#part", url.replace("://", "://user:pass@"));
        let bare = http().request(method.clone(), &target).send().await.unwrap();
        let wrapped = client().request(method, &target).send().await.unwrap();
        assert_eq!(wrapped.url(), bare.url());
        assert_eq!(wrapped.text().await.unwrap(), bare.text().await.unwrap());
    }
}

#[tokio::test]
async fn a_requests_own_timeout_is_its_total() {
    let (url, _) = site().await;
    let error = client().get(format!("{url}/hang")).timeout(ms(50)).send().await.unwrap_err();
    assert!(error.is_timeout() && error.rejection().unwrap().kind() == RejectionKind::Deadline);
    let response = client().get(format!("{url}/stall")).timeout(secs(1)).send().await.unwrap();
    assert!(response.text().await.unwrap_err().is_timeout());
}

#[tokio::test]
async fn errors_tell_their_cause_and_a_handler_passes_a_rejection_up() {
    let ((_socket, url), protection) = (dead_port(), Seawall::new().client("site"));
    let client =
        protection.reqwest_without_redirects(reqwest::Client::builder().no_proxy()).unwrap();
    assert!(client.get("not a url").send().await.unwrap_err().reqwest().unwrap().is_builder());
    let (result, report) = seawall::report(client.post(&url).body("x").send()).await;
    assert_eq!((result.unwrap_err().is_connect(), report.attempts), (true, 2));

    protection.breaker().unwrap().force_open();
    let handler = async move || {
        Ok::<_, seawall::reqwest::Error>(client.get(&url).send().await?.text().await?)
    };
    assert_eq!(Router::new().fallback(handler).oneshot(plain_get()).await.unwrap().status(), 503);
}

#[tokio::test]
async fn a_post_is_not_repeated_when_its_redirect_cannot_connect() {
    let ((_socket, dead), log) = (dead_port(), Log::default());
    let seen = log.clone();
    let url = host(Router::new().fallback(async move |headers: HeaderMap| {
        seen.add(&headers);
        Redirect::to(&dead)
    }))
    .await;
    assert!(client().post(url).body("order").send().await.unwrap_err().is_connect());
    assert_eq!(log.calls(), 1);
}

#[tokio::test]
async fn every_stage_that_reads_the_url_is_shown_it() {
    let (url, _) = site().await;
    let with = |rules| wall(&format!("[client.site]\n{rules}")).client("site");
    let status = async |client: &seawall::reqwest::Client, path| {
        client.post(format!("{url}{path}")).send().await.ok().map(|it| it.status().as_u16())
    };
    for repeats in [with("idempotent = '/flaky'"), with("").idempotent(["/flaky"])] {
        assert_eq!(status(&repeats.reqwest(http()), "/flaky").await, Some(200));
    }
    for rules in [
        "rate_limit = { rate = '2/h', key = 'path' }",
        "breaker = { consecutive_failures = 2, key = 'path' }",
        "mark = { failures = 2, key = 'path' }",
    ] {
        let client = with(rules).reqwest(http());
        for _ in 0..2 {
            assert_eq!(status(&client, "/echo").await, Some(200), "{rules}");
            assert_eq!(status(&client, "/broken").await, Some(500), "{rules}");
        }
        assert_eq!(status(&client, "/moved").await, Some(200), "{rules}");
        assert_eq!(status(&client, "/broken").await, None, "{rules}");
    }
}

#[tokio::test]
async fn a_request_that_was_built_elsewhere_keeps_its_extensions() {
    let request = Request::post(format!("{}/flaky", site().await.0));
    let request = request.extension(seawall::http::Idempotent).body("").unwrap();
    assert_eq!(client().execute(request.try_into().unwrap()).await.unwrap().status(), 200);
}
