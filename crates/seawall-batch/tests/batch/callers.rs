//! What the callers of one batch do to each other, and what they share.

use std::io;

use futures_util::future::join_all;
use seawall_batch::{Batch, Unanswered};
use seawall_core::{
    BoxError, Degraded, Priority, Rejection, RejectionKind, context, degraded, find,
};
use seawall_testkit::*;
use tokio::runtime::{Builder, Handle};
use tokio::time::sleep;
use tower::ServiceBuilder;

use crate::{doubler, settings, unanswered};

#[tokio::test(start_paused = true)]
async fn callers_that_leave_are_left_out_and_hurt_nobody() {
    let (service, log) = doubler("test", settings(), secs(1));
    let [first, second, third] = [1, 2, 3].map(|item| service.run(item));
    drop(first);
    sleep(ms(500)).await;
    drop(second);
    assert_eq!((third.await.unwrap(), log()), (6, vec![(ms(5), vec![2, 3])]));
}

#[tokio::test(start_paused = true)]
async fn the_bulk_call_waits_for_readiness_and_goes_with_its_last_caller() {
    let mock = Mock::new();
    let service = ServiceBuilder::new()
        .layer(Batch::in_order("test", settings()).unwrap().layer())
        .map_request(|items: Vec<u32>| if items == [2, 3] { Ask::Hang } else { Ask::Fail })
        .map_response(|number| [number])
        .service(mock.clone());
    drop(service.run(0));
    mock.set_ready(false);
    let mut calls = vec![service.run(2), service.run(3), service.run(4)];
    for (ready, running) in [(false, 0), (true, 1), (true, 1)] {
        mock.set_ready(ready);
        sleep(secs(1)).await;
        assert_eq!((mock.calls(), mock.running()), (running, running));
        calls.pop();
    }
    sleep(ms(1)).await;
    assert_eq!((mock.running(), Handle::current().metrics().num_alive_tasks()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn an_error_or_a_panic_reaches_every_caller_and_no_later_one() {
    let service =
        Batch::in_order("test", settings()).unwrap().function(
            async |items: Vec<u32>| match items[0] {
                0 => Err::<_, BoxError>(io::Error::from(io::ErrorKind::StorageFull).into()),
                1 => Err(Rejection::new(RejectionKind::BreakerOpen, "database").into()),
                2 => panic!("a bug"),
                _ => Ok(items),
            },
        );
    let pair = |first| join_all([service.run(first), service.run(9)]);
    for result in pair(0).await {
        let error = result.unwrap_err();
        assert_eq!(find::<io::Error>(&*error).unwrap().kind(), io::ErrorKind::StorageFull);
    }
    assert!(pair(1).await.iter().all(|it| rejected_as(it) == Some(RejectionKind::BreakerOpen)));
    assert!(pair(2).await.iter().all(|it| unanswered(it) == Some(Unanswered::Abandoned)));
    assert_eq!(service.run(9).await.unwrap(), 9);
}

#[tokio::test(start_paused = true)]
async fn the_bulk_call_has_the_latest_deadline_and_the_highest_priority() {
    let service = Batch::in_order("test", settings()).unwrap().function(async |items: Vec<()>| {
        Ok::<_, BoxError>(vec![(context::time_left(), context::priority()); items.len()])
    });
    let call =
        |priority| context::with_priority(priority, async { service.run(()).await.unwrap() });
    let within = |limit, priority| context::within(ms(limit), async move { call(priority).await });

    drop(started(within(900, Priority::Critical)));
    let (seen, _) =
        tokio::join!(within(100, Priority::Sheddable), within(505, Priority::Background));
    assert_eq!(seen, (Some(ms(500)), Priority::Sheddable));
    let (seen, _) = tokio::join!(within(100, Priority::Probe), call(Priority::Normal));
    assert_eq!(seen, (None, Priority::Critical));
}

#[tokio::test(start_paused = true)]
async fn every_caller_learns_that_the_answer_is_degraded() {
    let service =
        Batch::in_order("test", settings()).unwrap().function(async |items: Vec<bool>| {
            items.contains(&true).then(|| degraded::note(Degraded::Stale));
            Ok::<_, BoxError>(items)
        });
    let noted = async |is_stale| degraded::watched(service.run(is_stale)).await.1;
    assert_eq!(join_all([noted(true), noted(false)]).await, [Some(Degraded::Stale); 2]);
    assert_eq!(noted(false).await, None);
}

#[test]
fn a_batch_outlives_the_runtime_that_began_it() {
    let runtime =
        || Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let (service, _) = doubler("test", settings(), ms(0));
    let orphan = runtime().block_on(async { [service.run(1)] });
    runtime().block_on(async {
        assert_eq!(service.run(2).await.unwrap(), 4);
        assert_eq!(unanswered(&join_all(orphan).await[0]), Some(Unanswered::Abandoned));
    });
}
