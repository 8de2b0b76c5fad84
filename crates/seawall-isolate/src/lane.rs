//! Threads, and the slots that bound the work on them.

use std::sync::Arc;
use std::time::Duration;

use seawall_core::gate::Gate;
use seawall_core::meter::Meter;
use seawall_core::protocol::{Follower, Shape};
use seawall_core::{Resource, SettingError, Verdict};
use tokio::runtime::{Builder, Handle, Runtime};

#[derive(Debug)]
pub(crate) struct Limits {
    pub(crate) slots: u32,
    pub(crate) queue: u32,
    pub(crate) wait: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) counts_streams: bool,
    pub(crate) observe_only: bool,
}

#[derive(Debug)]
pub(crate) struct Threads {
    pub(crate) handle: Handle,
    owned: Option<Runtime>,
}

impl Threads {
    pub(crate) fn own(resource: &Resource, builder: &mut Builder) -> Result<Threads, SettingError> {
        // A thread's name cannot hold a zero byte.
        let runtime = builder.thread_name(resource.name().replace('\0', "")).build();
        let runtime =
            runtime.map_err(|it| SettingError::new("threads", format!("cannot start: {it}")))?;
        Ok(Threads { handle: runtime.handle().clone(), owned: Some(runtime) })
    }

    pub(crate) fn borrowed(handle: Handle) -> Threads {
        Threads { handle, owned: None }
    }
}

impl Drop for Threads {
    /// A plain drop would wait for threads that may be stuck, and panics in async code.
    fn drop(&mut self) {
        self.owned.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Held in an `Arc` and not `Shared`, in whose cache it would keep its threads alive.
#[derive(Debug)]
pub(crate) struct Lane {
    pub(crate) gate: Arc<Gate>,
    pub(crate) limits: Limits,
    pub(crate) meter: Meter,
    pub(crate) threads: Threads,
}

impl Lane {
    pub(crate) fn new(
        resource: &Resource,
        stage: &'static str,
        limits: Limits,
        threads: Threads,
    ) -> Arc<Lane> {
        let gate = Arc::new(Gate::new(limits.slots));
        let meter = Meter::with_gauges(resource, stage, gate.gauges());
        Arc::new(Lane { gate, meter: meter.observe_only(limits.observe_only), limits, threads })
    }
}

/// One call's place, given back on drop. It travels with the work, never with the caller.
#[derive(Debug)]
pub struct Slot {
    pub(crate) lane: Arc<Lane>,
    pub(crate) is_counted: bool,
}

impl Slot {
    fn release(&mut self) {
        if std::mem::take(&mut self.is_counted) {
            self.lane.gate.leave();
        }
    }
}

impl Follower for Slot {
    /// It stays even once released, as the body may be fed by a task on the lane's runtime.
    fn head(&mut self, shape: Shape, _: impl Fn() -> Verdict) -> bool {
        if shape == Shape::OpenEnded && !self.lane.limits.counts_streams {
            self.release();
        }
        true
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.release();
    }
}
