//! Uploads, downloads and replay, on paused time.

use http_body::Body as _;
use seawall::breaker::BreakerState;

use crate::support::*;

const STRICT: &str = "breaker.consecutive_failures = 1";

fn trickle(frames: usize, gap: u64) -> Body {
    body([Wait(secs(gap)), Data("x")].repeat(frames))
}

async fn drain(request: Request<Body>) -> Reply {
    Ok(Response::new(request.into_body().collect().await?.to_bytes().len().to_string().into()))
}

#[tokio::test(start_paused = true)]
async fn a_streamed_body_is_replayed_whole_however_much_the_first_attempt_read() {
    for (read_first, keeps_reading) in (0..=4).flat_map(|chunks| [(chunks, false), (chunks, true)])
    {
        let (readers, mut ends) = tokio::sync::mpsc::unbounded_channel();
        let answer = async move |call, request: Request<Body>| {
            let mut body = request.into_body();
            if call == 2 {
                let whole = body.collect().await?;
                assert_eq!(whole.trailers().unwrap()["x-sum"], "6");
                return Ok(Response::new(whole.to_bytes().into()));
            }
            for _ in 0..read_first {
                body.frame().await.unwrap()?;
            }
            if keeps_reading {
                tokio::spawn(async move { readers.send(body.collect().await.is_ok()) });
            }
            status(503)
        };
        let (service, log, _) = client("", move |call, request| {
            let answer = answer.clone();
            async move { answer(call, request).await }
        });
        let upload = body([Data("ab"), Wait(ms(5)), Data("cd"), Data("ef"), Trailer("x-sum", "6")]);
        let response = service.oneshot(request("PUT", &[("x-tag", "t")], upload)).await.unwrap();
        assert_eq!(read(response).await.unwrap(), "abcdef");
        assert_eq!(log.values("x-tag"), ["t", "t"]);
        if keeps_reading {
            // Half a body must end in an error, and never look complete.
            assert_eq!(ends.recv().await, Some(read_first == 4), "after {read_first} frames");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_over_the_cap_is_sent_once_and_whole() {
    for (length, attempts) in [(1024, 2), (1025, 1)] {
        let (service, log, _) = client("retry.replay = '1KiB'", move |_, request| async move {
            assert_eq!(request.into_body().collect().await?.to_bytes().len(), length);
            status(503)
        });
        service
            .oneshot(request("PUT", &[], body([Zeros(1000), Zeros(length - 1000)])))
            .await
            .unwrap();
        assert_eq!(log.calls(), attempts);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replayed_body_keeps_its_exact_length() {
    let (service, log, _) = client("", |_, request| async {
        assert_eq!(request.body().size_hint().exact(), Some(5));
        drain(request).await.and(status(503))
    });
    service.oneshot(request("PUT", &[], "hello".into())).await.unwrap();
    assert_eq!(log.calls(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_moving_upload_outlives_every_default() {
    let (service, _, _) = client("", |_, request| drain(request));
    let (response, took) = timed(service.oneshot(request("POST", &[], trickle(20, 45)))).await;
    assert_eq!((read(response.unwrap()).await.unwrap(), took), ("20".into(), secs(900)));
}

#[tokio::test(start_paused = true)]
async fn a_large_upload_gets_time_to_leave_the_transports_buffers() {
    let slow_link = tower::service_fn(async |_: Request<String>| {
        sleep(secs(120)).await;
        status(200)
    });
    let mut service = Seawall::new().client("it").layer(slow_link);
    service.call(Request::post("/").body("x".repeat(10 << 20)).unwrap()).await.unwrap();
    let small = service.call(Request::post("/").body("x".repeat(1000)).unwrap());
    assert_eq!(timed(small).await.1, secs(10));
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_its_caller_stalls_or_breaks_is_not_the_dependencys_failure() {
    let (mut service, _, client) = client(STRICT, |_, request| drain(request));
    let stalled = || request("PUT", &[], body([Data("x"), Hang]));
    let (result, took) = timed(service.call(stalled())).await;
    assert_eq!((rejection(result).kind(), took), (RejectionKind::UploadStalled, secs(60)));
    tokio::time::timeout(secs(5), service.call(stalled())).await.unwrap_err();
    let mut with_total = stalled();
    with_total.extensions_mut().insert(seawall::http::Total(secs(2)));
    service.call(with_total).await.unwrap_err();
    service.call(request("PUT", &[], body([Data("x"), Fail]))).await.unwrap_err();
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_stalled_download_is_cut_and_counts_but_a_slow_reader_does_not() {
    let (mut service, _, client) = client(STRICT, |call, _| async move {
        reply(200, &[], body([Data("a"), if call == 1 { Wait(secs(1)) } else { Hang }, Data("b")]))
    });
    let mut response = service.call(plain_get()).await.unwrap();
    response.frame().await.unwrap().unwrap();
    sleep(secs(600)).await;
    assert_eq!(read(response).await.unwrap(), "b");

    let (result, took) = timed(read(service.call(plain_get()).await.unwrap())).await;
    assert_eq!((rejection(result).kind(), took), (RejectionKind::Stalled, secs(60)));
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Open);
}

#[tokio::test(start_paused = true)]
async fn a_total_covers_the_body_and_frees_the_permit_at_once() {
    let (service, _, client) =
        client("timeout.total = '5s'", |_, _| async { reply(200, &[], trickle(99, 2)) });
    let mut response = service.oneshot(plain_get()).await.unwrap();
    assert_eq!(in_flight(client.resource()), 1.0);
    let (result, took) = timed(response.body_mut().collect()).await;
    assert_eq!((rejection(result).kind(), took), (RejectionKind::Deadline, secs(5)));
    assert_eq!(in_flight(client.resource()), 0.0);
    assert!(!response.body().is_end_stream());
}

#[tokio::test(start_paused = true)]
async fn open_ended_streams_use_up_only_a_limit_that_the_user_set() {
    for (rules, held) in [("", 0.0), ("bulkhead.limit = 1024", 3.0)] {
        for kind in [EVENTS, GRPC] {
            let (mut service, _, client) =
                client(rules, move |_, _| async move { reply(200, &[kind], body([Hang])) });
            let post = || request("POST", &[], Body::empty());
            let _streams =
                futures_util::future::join_all((0..3).map(|_| service.call(post()))).await;
            assert_eq!(in_flight(client.resource()), held);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_settles_a_trial_at_its_head() {
    let (mut service, _, client) = client(STRICT, |call, _| async move {
        if call == 1 { status(500) } else { reply(200, &[EVENTS], body([Hang])) }
    });
    service.call(plain_get()).await.unwrap();
    sleep(secs(1)).await;
    let _stream = service.call(plain_get()).await.unwrap();
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn grpc_failures_in_trailers_count_and_not_found_does_not() {
    for (code, state, failures) in [("14", BreakerState::Open, 5), ("5", BreakerState::Closed, 0)] {
        let (mut service, _, client) =
            client("breaker.consecutive_failures = 5", move |_, _| async move {
                reply(200, &[GRPC], body([Data("message"), Trailer("grpc-status", code)]))
            });
        for _ in 0..5 {
            read(service.call(grpc_request()).await.unwrap()).await.unwrap();
        }
        let tally = [Event::Failure, Event::Success].map(|event| count(&client, "breaker", event));
        assert_eq!((client.breaker().unwrap().state(), tally), (state, [failures, 5 - failures]));
    }
}

#[tokio::test(start_paused = true)]
async fn grpc_is_retried_until_a_message_has_come() {
    const UNAVAILABLE: Script = Trailer("grpc-status", "14");
    let first_replies: [(fn() -> Reply, usize); 5] = [
        (|| reply(200, &[GRPC], body([Wait(ms(5)), UNAVAILABLE])), 2),
        (|| reply(200, &[GRPC, ("grpc-status", "14")], Body::empty()), 2),
        (
            || {
                reply(
                    200,
                    &[GRPC, ("grpc-status", "8"), ("grpc-retry-pushback-ms", "300")],
                    Body::empty(),
                )
            },
            2,
        ),
        (
            || {
                reply(
                    200,
                    &[GRPC, ("grpc-status", "14"), ("grpc-retry-pushback-ms", "-1")],
                    Body::empty(),
                )
            },
            1,
        ),
        (|| reply(200, &[GRPC], body([Data("first"), UNAVAILABLE])), 1),
    ];
    for (first, attempts) in first_replies {
        let (service, log, _) = client("idempotent = '*'", move |call, _| async move {
            if call == 1 {
                first()
            } else {
                reply(200, &[GRPC], body([Data("good"), Trailer("grpc-status", "0")]))
            }
        });
        let answer = read(service.oneshot(grpc_request()).await.unwrap()).await.unwrap();
        assert_eq!(log.values("grpc-previous-rpc-attempts"), ["", "1"][..attempts]);
        assert_eq!(answer == "good", attempts == 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_grpc_stream_gets_its_head_through_and_is_never_cut() {
    let (service, _, _) = client("idempotent = '*'", |_, request| async {
        let mut upload = request.into_body();
        while upload.frame().await.is_some() {}
        reply(200, &[GRPC], body([Wait(secs(3600)), Data("news"), Trailer("grpc-status", "0")]))
    });
    let silent_upload = request("POST", &[GRPC], body([Wait(secs(3600)), Data("hello")]));
    let (response, took) = timed(service.oneshot(silent_upload)).await;
    assert_eq!(took, secs(3600) + ms(100));
    assert_eq!(read(response.unwrap()).await.unwrap(), "news");
}

#[tokio::test(start_paused = true)]
async fn a_grpc_request_that_a_frozen_peer_stops_reading_is_cut() {
    for (frames, limit) in [(1, 10), (2, 60)] {
        let (service, _, _) = client("", move |_, request| async move {
            let mut upload = request.into_body();
            for _ in 0..frames {
                upload.frame().await;
            }
            hang().await
        });
        let (result, took) =
            timed(service.oneshot(request("POST", &[GRPC], body([Data("a"); 3])))).await;
        assert!(rejection(result).kind().is_timeout() && took <= secs(limit), "{took:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_huge_frame_nor_a_short_head_limit_cuts_a_moving_upload() {
    let slow_link = |_, request: Request<Body>| async {
        let mut upload = request.into_body();
        while let Some(frame) = upload.frame().await {
            sleep(ms(frame?.into_data().unwrap().len() as u64 / 50)).await;
        }
        status(200)
    };
    let huge = body([Data("head"), Zeros(5_000_000), Data("tail")]);
    client("", slow_link).0.oneshot(request("POST", &[], huge)).await.unwrap();
    client("timeout.head = '5s'", slow_link)
        .0
        .oneshot(request("POST", &[], trickle(30, 1)))
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn failures_between_live_streams_are_no_streak_but_failing_bodies_are() {
    for (kind, end, state) in [
        (EVENTS, Hang, BreakerState::Closed),
        (GRPC, Hang, BreakerState::Closed),
        (EVENTS, Fail, BreakerState::Open),
    ] {
        let (mut service, _, client) = client("", move |call, _| async move {
            if call % 20 == 0 { status(500) } else { reply(200, &[kind], body([end])) }
        });
        let mut streams = Vec::new();
        for _ in 0..400 {
            let Ok(response) = service.call(request("POST", &[], Body::empty())).await else {
                break;
            };
            let mut reading = Box::pin(read(response));
            streams.extend(poll_once(&mut reading).is_pending().then_some(reading));
        }
        assert_eq!(client.breaker().unwrap().state(), state);
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_had_almost_none_of_a_servers_total_is_not_blamed() {
    let (service, _, client) =
        client(STRICT, |_, _| async { reply(200, &[], body([Wait(ms(55)), Data("x")])) });
    let (handler, _) = backend(move |_, _| {
        let mut service = service.clone();
        async move {
            sleep(ms(980)).await;
            service.call(plain_get()).await?.collect().await.and(status(200))
        }
    });
    let server = wall("server.it.timeout.total = '1s'").server("it").layer(handler);
    assert_eq!(server.oneshot(plain_get()).await.unwrap().status(), 504);
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn an_upload_that_stalls_or_breaks_after_the_head_is_not_the_dependencys_failure() {
    let (mut service, _, client) =
        client(STRICT, |_, request| async { Ok(Response::new(request.into_body())) });
    for end in [Hang, Fail] {
        let echo =
            service.call(request("POST", &[], body([Data("x"), Wait(ms(5)), end]))).await.unwrap();
        read(echo).await.unwrap_err();
    }
    assert_eq!(client.breaker().unwrap().state(), BreakerState::Closed);
}

#[tokio::test(start_paused = true)]
async fn the_users_reading_of_errors_applies_to_bodies_too() {
    let client = Seawall::new().client("it").classify_errors(|_| Some(seawall::Verdict::ignored()));
    let service = client.layer(backend(|_, _| async { reply(200, &[], body([Fail])) }).0);
    read(service.oneshot(plain_get()).await.unwrap()).await.unwrap_err();
    assert_eq!(count(&client, "breaker", Event::Failure), 0);
}

#[tokio::test(start_paused = true)]
async fn a_failed_response_holds_no_permit_while_its_fallback_waits() {
    let client = Seawall::new().client("it").fallback_with(|_| async {
        sleep(secs(1)).await;
        Err::<Response<String>, _>("no luck".into())
    });
    let call = started(
        client.layer(backend(|_, _| async { reply(500, &[], body([Hang])) }).0).call(plain_get()),
    );
    assert_eq!(in_flight(client.resource()), 0.0);
    assert_eq!(call.await.unwrap().status(), 500);
}

#[tokio::test(start_paused = true)]
async fn a_stream_passes_both_stacks_without_a_copy_and_only_its_start_is_kept() {
    let chunks: Vec<_> = (0..400).map(|_| bytes::Bytes::from(vec![7; 1 << 18])).collect();
    let (wall, sent) = (Seawall::new(), chunks.clone());
    let (echo, _) = backend(async |_, request: Request<Body>| reply(200, &[], request.into_body()));
    let both = wall.client("it").layer(wall.server("it").layer(echo));
    let upload =
        Body::from_stream(futures_util::stream::iter(sent.into_iter().map(Ok::<_, BoxError>)));
    let mut body = both.oneshot(request("PUT", &[], upload)).await.unwrap().into_body();
    for (number, chunk) in chunks.into_iter().enumerate() {
        let came = body.frame().await.unwrap().unwrap().into_data().unwrap();
        assert_eq!((came.as_ptr(), came.len()), (chunk.as_ptr(), chunk.len()));
        drop(came);
        assert!(number == 0 || chunk.is_unique(), "chunk {number} is still held");
    }
    assert!(body.frame().await.is_none());
}
