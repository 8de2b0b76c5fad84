//! A queue in front of a scripted database.

use std::sync::Arc;

use parking_lot::Mutex;
use seawall_core::{BoxError, Registry};
use seawall_write_behind::{Function, Store, WriteBehind, WriteBehindSettings};

/// An order key and a value.
pub(crate) type Row = (u32, u32);

pub(crate) fn always() -> WriteBehindSettings {
    WriteBehindSettings::default().always(true)
}

pub(crate) struct Rig {
    pub(crate) registry: Registry,
    pub(crate) queue: WriteBehind,
    pub(crate) rows: Function<Row>,
    pub(crate) applied: Arc<Mutex<Vec<Row>>>,
}

impl Rig {
    pub(crate) async fn new(settings: WriteBehindSettings, store: impl Store) -> Rig {
        Rig::with(settings, store, async |_, _| Ok(())).await
    }

    /// A row is applied if `database` succeeds.
    pub(crate) async fn with<F: Future<Output = Result<(), BoxError>> + Send + 'static>(
        settings: WriteBehindSettings,
        store: impl Store,
        database: impl FnOnce(Row, String) -> F + Clone + Send + Sync + 'static,
    ) -> Rig {
        let (registry, applied) = (Registry::new(), Arc::<Mutex<Vec<Row>>>::default());
        let queue = WriteBehind::open(&registry, "db", settings, store).await.unwrap();
        let log = applied.clone();
        let rows = queue.function(
            |row: &Row| Some(row.0),
            async move |row, id| database(row, id).await.map(|()| log.lock().push(row)),
        );
        Rig { registry, queue, rows, applied }
    }

    pub(crate) async fn is_queued(&self, row: Row) -> bool {
        self.rows.write(row).await.unwrap().is_queued()
    }

    pub(crate) async fn drained(&self) -> Vec<Row> {
        self.queue.drained().await.unwrap();
        self.applied.lock().clone()
    }
}
