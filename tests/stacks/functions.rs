//! Any async function, protected by name.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::support::*;

async fn query(calls: &AtomicU32, fails_with: Option<ErrorKind>) -> io::Result<u32> {
    let call = calls.fetch_add(1, Relaxed) + 1;
    tokio::task::yield_now().await;
    fails_with.map_or(Ok(call), |kind| Err(kind.into()))
}

#[tokio::test(start_paused = true)]
async fn only_an_idempotent_function_is_retried_and_its_own_error_comes_back() {
    let wall = Seawall::new();
    // In a task, because borrowing calls must stay `Send`.
    let task = tokio::spawn(async move {
        let (database, calls) = (wall.client("database"), AtomicU32::new(0));
        let error = database.run(query(&calls, Some(ErrorKind::BrokenPipe))).await.unwrap_err();
        assert_eq!(seawall::find::<io::Error>(&*error).unwrap().kind(), ErrorKind::BrokenPipe);
        database.run_idempotent(|| query(&calls, Some(ErrorKind::BrokenPipe))).await.unwrap_err();
        let failing = database.run_idempotent(|| query(&calls, Some(ErrorKind::Other)));
        let answer = failing.fallback(|_| async { Ok(0) }).await.unwrap();
        (
            answer,
            database.run(async { Ok::<_, BoxError>(query(&calls, None).await?) }).await.unwrap(),
        )
    });
    assert_eq!(task.await.unwrap(), (0, 6));
}

#[tokio::test(start_paused = true)]
async fn expected_errors_get_no_retry_no_fallback_and_no_blame() {
    let task = tokio::spawn(async {
        let (database, calls) = (Seawall::new().client("database"), AtomicU32::new(0));
        for _ in 0..50 {
            let call = database.run_idempotent(|| query(&calls, Some(ErrorKind::NotFound)));
            let call = call.expect_errors(|error: &io::Error| error.kind() == ErrorKind::NotFound);
            call.fallback(|_| async { Ok(0) }).await.unwrap_err();
        }
        calls.into_inner()
    });
    assert_eq!(task.await.unwrap(), 50);
}

#[tokio::test(start_paused = true)]
async fn a_name_is_one_state_and_two_walls_are_independent() {
    let (wall, calls) = (Seawall::new(), AtomicU32::new(0));
    for _ in 0..10 {
        wall.client("queue").run(query(&calls, Some(ErrorKind::Other))).await.unwrap_err();
    }
    let refused = rejection(wall.clone().client("queue").run(query(&calls, None)).await);
    assert_eq!((refused.kind(), refused.resource()), (RejectionKind::BreakerOpen, "queue"));
    assert_eq!(Seawall::new().client("queue").run(query(&calls, None)).await.unwrap(), 11);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_handed_to_a_scope_starts_inside_it() {
    use seawall::context::{detach, within};
    let client = Seawall::new().client("it");
    let slow = || async {
        sleep(secs(5)).await;
        Ok::<_, BoxError>(1)
    };
    assert_eq!(
        rejection(within(ms(200), client.run(slow())).await).kind(),
        RejectionKind::Deadline
    );
    assert_eq!(within(ms(200), client.run(slow()).fallback(|_| async { Ok(0) })).await.unwrap(), 0);
    assert_eq!(within(ms(200), async { detach(client.run(slow())).await }).await.unwrap(), 1);
    assert_eq!(seawall::report(client.run(slow())).await.1.attempts, 1);
}

#[tokio::test(start_paused = true)]
async fn a_function_that_waits_in_another_clients_queue_has_been_sent() {
    let wall = wall("client.outer.timeout.total = '50ms'\nclient.inner.bulkhead.limit = 1");
    let (outer, inner) = (wall.client("outer"), wall.client("inner"));
    let _holder = started(inner.run(hang()).into_future());
    let work = async { seawall::context::detach(inner.run(hang())).await };
    assert!(rejection(outer.run(work).await).was_sent());
}
