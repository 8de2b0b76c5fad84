//! The one sampler that all viewers share.

mod board;
mod breaker;
mod controls;
mod layout;
mod resources;
mod routes;
mod sample;
mod timeline;
mod tracked;
mod viewers;
mod words;

use std::sync::Arc;
use std::time::Duration;

use seawall_sources::blocking;
use seawall_stack::{Seawall, WeakSeawall};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::MissedTickBehavior;

pub(crate) use board::Board;
pub(crate) use breaker::BreakerPlace;
pub(crate) use layout::Layout;
pub(crate) use resources::Reach;
pub(crate) use words::{Millis, fit_to_show};

const INTERVAL: Duration = Duration::from_secs(1);

/// A `Seawall` owns one, however many admins it has.
pub(crate) struct Monitor {
    /// Actions take turns, so that only another instance can make one start again.
    pub(crate) edits: tokio::sync::Mutex<()>,
    board: Arc<tokio::sync::Mutex<Board>>,
    task: parking_lot::Mutex<Option<JoinHandle<()>>>,
}

impl Monitor {
    /// The monitor of `wall`, which this starts if there is a runtime.
    pub(crate) fn of(wall: &Seawall) -> Arc<Monitor> {
        let monitor = wall.attached(|| {
            let board = Arc::new(Board::new(wall).into());
            Monitor { edits: ().into(), board, task: None.into() }
        });
        let mut task = monitor.task.lock();
        if task.as_ref().is_none_or(JoinHandle::is_finished) {
            *task = Handle::try_current().ok().map(|it| it.spawn(sample(wall.downgrade())));
        }
        drop(task);
        monitor
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.task.get_mut().iter().for_each(JoinHandle::abort);
    }
}

/// Works on the board of `wall`, in turn and off the async threads.
pub(crate) async fn with_board<T: Send + 'static>(
    wall: Seawall,
    work: impl FnOnce(&mut Board, &Seawall) -> T + Send + 'static,
) -> T {
    let mut board = Monitor::of(&wall).board.clone().lock_owned().await;
    blocking(move || work(&mut board, &wall)).await
}

async fn sample(wall: WeakSeawall) {
    let mut ticks = tokio::time::interval(INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let Some(wall) = wall.upgrade() else { return };
        with_board(wall, |board, wall| board.refresh(wall, Reach::Routine)).await;
    }
}
