//! The file store: restarts, its format, and a disk that fills.

use std::path::Path;

use futures_util::future::join_all;
use redb::{Database, TableDefinition};
use seawall_core::{RejectionKind, Size};
use seawall_testkit::{ms, rejection};
use seawall_write_behind::{FileStore, Position, Store, WriteBehind};

use crate::support::{Rig, always};

#[tokio::test]
async fn a_backlog_larger_than_the_window_is_drained_after_a_restart_without_traffic() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("queue");
    let first = Rig::new(always(), FileStore::open(&path).unwrap()).await;
    first.queue.pause();
    let writer = async |key| {
        for value in 0..50 {
            assert!(first.is_queued((key, value)).await);
        }
    };
    join_all((0..100).map(writer)).await;
    assert!(FileStore::open(&path).unwrap_err().to_string().contains("has it open"));
    first.queue.close().await;
    assert_eq!(rejection(first.rows.write((0, 0)).await).kind(), RejectionKind::NotQueued);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    let second = Rig::new(Default::default(), FileStore::open(&path).unwrap()).await;
    let mut applied = second.drained().await;
    applied.sort_by_key(|row| row.0);
    assert_eq!(applied, Vec::from_iter((0..5000).map(|it| (it / 50, it % 50))));
    assert!(!second.is_queued((0, 50)).await);
}

/// Writes a file table by table, as the manual describes it.
fn lay_out(path: &Path, meta: &str, format: u64, rows: &[&[u8]]) {
    let database = Database::create(path).unwrap();
    let transaction = database.begin_write().unwrap();
    {
        let mut meta = transaction.open_table(TableDefinition::<&str, u64>::new(meta)).unwrap();
        meta.insert("format", format).unwrap();
        meta.insert("last", rows.len() as u64).unwrap();
        transaction.open_table(TableDefinition::<u64, &[u8]>::new("parked")).unwrap();
        let mut log = transaction.open_table(TableDefinition::<u64, &[u8]>::new("log")).unwrap();
        for (position, row) in (1..).zip(rows) {
            log.insert(position, row).unwrap();
        }
    }
    transaction.commit().unwrap();
}

#[tokio::test]
async fn format_1_is_read_and_unreadable_records_are_parked() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("queue");
    let rows: [&[u8]; 3] = [
        b"\x01\x07\0\0\0\0\0\0\0\x01\x03abc\xe8\x07[1,2]",
        b"\0\0\0\0\0\0\0\0\0\x02from a later release",
        b"\0\0\0\0\0\0\0\0\0\x01\x03def\xe8\x07{}",
    ];
    lay_out(&path, "seawall_meta", 1, &rows);
    let store = FileStore::open(&path).unwrap();
    assert_eq!((store.holds(7).await.unwrap(), store.holds(8).await.unwrap()), (true, false));
    let rig = Rig::with(always(), store, async |_, id| {
        assert_eq!(id, "abc");
        Ok(())
    })
    .await;
    assert_eq!(rig.drained().await, [(1, 2)]);
    let parked = rig.queue.parked(Position::START, 10).await.unwrap();
    assert!(parked[0].reason.contains("its version is 2"), "{parked:?}");
    assert_eq!(
        (&*parked[1].id, parked[1].queued_at),
        ("def", Some(std::time::UNIX_EPOCH + ms(1000)))
    );
    assert!(rig.queue.discard(parked[0].position).await.unwrap());
    assert!(!rig.queue.discard(parked[0].position).await.unwrap());
    assert_eq!(rig.queue.backlog().await.unwrap().parked, 1);
}

#[test]
fn other_files_are_refused_in_plain_words() {
    let directory = tempfile::tempdir().unwrap();
    let [later, foreign, text] = ["a", "b", "c"].map(|name| directory.path().join(name));
    lay_out(&later, "seawall_meta", 2, &[]);
    lay_out(&foreign, "accounts", 1, &[]);
    std::fs::write(&text, "my notes").unwrap();
    let not_ours = "not a write-behind queue";
    for (path, words) in [(&later, "its format is 2"), (&foreign, not_ours), (&text, not_ours)] {
        let error = FileStore::open(path).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(std::fs::read(text).unwrap(), b"my notes");
}

/// Runs again in a child process whose files cannot grow beyond a few megabytes.
#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_full_disk_refuses_loses_nothing_and_recovers() {
    const NAME: &str = "file::a_full_disk_refuses_loses_nothing_and_recovers";
    if std::env::var_os("DISK_IS_SMALL").is_none() {
        let mut child = std::process::Command::new("sh");
        child.args(["-c", r#"trap "" XFSZ; ulimit -f 8192; exec "$0" --exact "$1""#]);
        child.arg(std::env::current_exe().unwrap()).arg(NAME).env("DISK_IS_SMALL", "1");
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        return assert!(output.contains("1 passed"), "{output}");
    }
    let directory = tempfile::tempdir().unwrap();
    let store = FileStore::open(directory.path().join("queue")).unwrap();
    let settings = always().max_size(Size(64 << 20));
    let queue = WriteBehind::open(&Default::default(), "db", settings, store).await.unwrap();
    let (applied, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let files = queue.function(|_: &(u32, String)| Some(0), async move |it, _| applied.send(it.0));
    queue.pause();
    let mut accepted = 0;
    let refused = loop {
        match files.write((accepted, "x".repeat(100_000))).await {
            Ok(_) => accepted += 1,
            refused => break rejection(refused),
        }
    };
    assert!((1..100).contains(&accepted), "{accepted}");
    assert_eq!(refused.kind(), RejectionKind::NotQueued);
    queue.resume();
    queue.drained().await.unwrap();
    tokio::time::sleep(ms(1000)).await;
    files.write((accepted, "x".repeat(100_000))).await.unwrap();
    queue.drained().await.unwrap();
    assert!(std::iter::from_fn(|| seen.try_recv().ok()).eq(0..=accepted));
}
