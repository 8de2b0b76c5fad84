//! The baseline: one synced transaction for each write.
//!
//! One thread owns the one connection, which is SQLite's best case, as no writer waits on its lock.

use std::sync::{Arc, mpsc};

use rusqlite::Connection;
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::load::Order;

#[derive(Clone)]
pub(crate) struct Sqlite {
    orders: mpsc::Sender<(Order, oneshot::Sender<rusqlite::Result<()>>)>,
    _folder: Arc<TempDir>,
}

impl Sqlite {
    pub(crate) fn start(journal: &str) -> Sqlite {
        let folder = TempDir::new().unwrap();
        let database = Connection::open(folder.path().join("orders")).unwrap();
        let schema = format!(
            "PRAGMA journal_mode = {journal}; PRAGMA synchronous = FULL;
             CREATE TABLE orders (buyer INTEGER PRIMARY KEY, item INTEGER, address TEXT)"
        );
        database.execute_batch(&schema).unwrap();
        let (orders, inbox) = mpsc::channel::<(Order, oneshot::Sender<_>)>();
        std::thread::spawn(move || {
            let mut insert = database.prepare("INSERT INTO orders VALUES (?, ?, ?)").unwrap();
            for (order, reply) in inbox {
                let _ = reply.send(insert.execute(order).map(drop));
            }
        });
        Sqlite { orders, _folder: folder.into() }
    }

    pub(crate) async fn insert(self, order: Order) -> rusqlite::Result<()> {
        let (reply, answer) = oneshot::channel();
        self.orders.send((order, reply)).unwrap();
        answer.await.unwrap()
    }
}
