//! A receiver of queued writes: a SQLite database that skips an idempotency key it has seen.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;

/// An account, which is the order key, and a number that rises with each write to it.
pub(crate) type Posting = (u32, u32);

#[derive(Clone)]
pub(crate) struct Ledger(Arc<Mutex<Connection>>);

impl Ledger {
    pub(crate) fn in_memory() -> Ledger {
        Ledger::open(Path::new(":memory:"))
    }

    pub(crate) fn open(path: &Path) -> Ledger {
        let database = Connection::open(path).unwrap();
        // A commit outlives its process without a sync.
        let schema = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS postings (id TEXT UNIQUE, account, number, repeats DEFAULT 0)";
        database.execute_batch(schema).unwrap();
        Ledger(Arc::new(Mutex::new(database)))
    }

    pub(crate) fn apply(&self, (account, number): Posting, id: &str) -> rusqlite::Result<()> {
        let insert = "INSERT INTO postings (id, account, number) VALUES (?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET repeats = repeats + 1";
        self.0.lock().prepare_cached(insert)?.execute((id, account, number)).map(drop)
    }

    /// What was applied, in that order, with each one's idempotency key.
    fn rows(&self) -> Vec<(Posting, String)> {
        let database = self.0.lock();
        let mut query =
            database.prepare("SELECT account, number, id FROM postings ORDER BY rowid").unwrap();
        let rows = query.query_map((), |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)));
        rows.unwrap().map(Result::unwrap).collect()
    }

    pub(crate) fn postings(&self) -> Vec<Posting> {
        self.rows().into_iter().map(|(posting, _)| posting).collect()
    }

    /// How many deliveries were skipped.
    pub(crate) fn repeats(&self) -> u32 {
        let query = "SELECT coalesce(sum(repeats), 0) FROM postings";
        self.0.lock().query_row(query, (), |row| row.get(0)).unwrap()
    }

    /// Checks that nothing was applied twice or out of order, and that all that was `acknowledged`
    /// was applied, under the idempotency key that its writer was given, if any.
    pub(crate) fn audit(&self, acknowledged: &[(Posting, Option<String>)]) {
        let (mut latest, mut applied) = (HashMap::new(), HashMap::new());
        for (posting @ (account, number), id) in self.rows() {
            assert_eq!(applied.insert(posting, id), None, "{posting:?} was applied twice");
            let before = latest.insert(account, number);
            assert!(before < Some(number), "{posting:?} was applied after {before:?}");
        }
        for (posting, promised) in acknowledged {
            let id = applied.get(posting).unwrap_or_else(|| panic!("{posting:?} was lost"));
            assert!(promised.as_ref().is_none_or(|it| it == id), "{posting:?} changed its key");
        }
    }
}
