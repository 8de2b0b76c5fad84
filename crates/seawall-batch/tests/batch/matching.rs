//! Who gets which answer.

use futures_util::future::join_all;
use seawall_batch::{Batch, Unanswered};
use seawall_core::BoxError;

use crate::{settings, unanswered};

#[tokio::test(start_paused = true)]
async fn a_key_is_asked_once_and_only_a_missing_one_fails() {
    let service = Batch::keyed("test", settings()).unwrap().function(async |keys: Vec<u32>| {
        assert_eq!(keys, [1, 3, 2]);
        Ok::<_, BoxError>([(9, "unasked"), (2, "two"), (1, "one"), (1, "again")])
    });
    for _ in 0..2 {
        let results = join_all([1, 3, 1, 2, 3].map(|key| service.run(key))).await;
        let seen: Vec<_> =
            results.iter().map(|it| it.as_deref().ok().ok_or(unanswered(it))).collect();
        let missing = Err(Some(Unanswered::Missing));
        assert_eq!(seen, [Ok("one"), missing, Ok("one"), Ok("two"), missing]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wrong_count_fails_everybody_and_the_next_batch_works() {
    /// Neither `Clone` nor `Hash`. It is answered so many times.
    struct Item(usize);

    let service =
        Batch::in_order("test", settings()).unwrap().function(async |items: Vec<Item>| {
            Ok::<_, BoxError>(items.into_iter().flat_map(|item| (0..item.0).map(Item)))
        });
    for (times, answered) in [(0, 2), (2, 4)] {
        for result in join_all([1, times, 1].map(|times| service.run(Item(times)))).await {
            assert_eq!(unanswered(&result), Some(Unanswered::WrongCount { asked: 3, answered }));
        }
    }
    assert!(service.run(Item(1)).await.is_ok());
}
