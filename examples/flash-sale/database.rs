//! One SQLite connection, for which all queries take turns.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, ToSql};
use seawall::BoxError;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub(crate) const FILE: &str = "shop.sqlite";
pub(crate) const REPORT_PAGES: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) buyer: u32,
    pub(crate) item: u32,
}

#[derive(Clone)]
pub(crate) struct Database(Arc<Mutex<Connection>>);

impl Database {
    pub(crate) fn open(path: impl AsRef<Path>) -> Result<Database, BoxError> {
        let connection = Connection::open(path)?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(Database(Arc::new(Mutex::new(connection))))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        let connection = self.0.clone().lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || work(&connection)).await??)
    }

    async fn texts(
        &self,
        sql: &'static str,
        argument: impl ToSql + Send + 'static,
    ) -> Result<Vec<String>, BoxError> {
        self.run(move |db| {
            db.prepare_cached(sql)?.query_map([argument], |row| row.get(0))?.collect()
        })
        .await
    }

    /// Makes the tables, with a catalog and past purchases.
    pub(crate) async fn create(&self) -> Result<(), BoxError> {
        self.run(|db| db.execute_batch(include_str!("schema.sql"))).await
    }

    pub(crate) async fn save(&self, Order { buyer, item }: Order) -> Result<(), BoxError> {
        let sql = "INSERT OR IGNORE INTO orders VALUES (?, ?)";
        self.run(move |db| db.execute(sql, (buyer, item)).map(drop)).await
    }

    pub(crate) async fn orders(&self) -> Result<Vec<Order>, BoxError> {
        self.run(|db| {
            let order = |row: &rusqlite::Row| Ok(Order { buyer: row.get(0)?, item: row.get(1)? });
            db.prepare("SELECT buyer, item FROM orders ORDER BY 1, 2")?
                .query_map([], order)?
                .collect()
        })
        .await
    }

    /// A product's description, and its latest comments.
    pub(crate) async fn item(&self, id: u32) -> Result<Vec<String>, BoxError> {
        let sql = "SELECT description FROM products WHERE id = ?1 UNION ALL
            SELECT * FROM (SELECT text FROM comments WHERE product = ?1 ORDER BY id DESC LIMIT 5)";
        self.texts(sql, id).await
    }

    pub(crate) async fn bought_with(&self, id: u32) -> Result<Vec<String>, BoxError> {
        let sql = "SELECT name FROM purchases JOIN products ON products.id = product
            WHERE product != ?1 AND customer IN (SELECT customer FROM purchases WHERE product = ?1)
            GROUP BY product ORDER BY count(*) DESC LIMIT 5";
        self.texts(sql, id).await
    }

    pub(crate) async fn search(&self, word: String) -> Result<Vec<String>, BoxError> {
        let sql = "SELECT name FROM products WHERE description LIKE ? ESCAPE '!'
            ORDER BY name LIMIT 10";
        let word = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        self.texts(sql, format!("%{word}%")).await
    }

    pub(crate) async fn comment(&self, id: u32, text: String) -> Result<(), BoxError> {
        let sql = "INSERT INTO comments (product, text) VALUES (?, ?)";
        self.run(move |db| db.execute(sql, (id, text)).map(drop)).await
    }

    /// Adds up the purchases of some of the customers.
    pub(crate) async fn report(&self, page: u32) -> Result<(), BoxError> {
        let sql = "INSERT INTO reports SELECT ?1, sum(price)
            FROM purchases JOIN products ON products.id = product WHERE customer % ?2 = ?1";
        self.run(move |db| db.execute(sql, (page, REPORT_PAGES)).map(drop)).await
    }

    pub(crate) async fn pages_reported(&self) -> Result<u32, BoxError> {
        self.run(|db| db.query_row("SELECT count(*) FROM reports", [], |row| row.get(0))).await
    }
}
