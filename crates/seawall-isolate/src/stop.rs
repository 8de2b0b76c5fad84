//! Telling a blocking function that nobody waits for it any more.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Says whether a function's caller has gone. A thread cannot be killed, so the function must look.
pub struct Stop {
    requested: AtomicBool,
    interrupts: Mutex<Interrupts>,
    woken: Condvar,
}

#[derive(Default)]
struct Interrupts {
    issued: u64,
    armed: Vec<(u64, Box<dyn FnOnce() + Send>)>,
}

/// The error of a function that gave up because it was told to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

impl Stop {
    pub(crate) fn new() -> Stop {
        Stop { requested: false.into(), interrupts: Mutex::default(), woken: Condvar::new() }
    }

    /// Whether the caller has gone.
    #[inline]
    pub fn is_requested(&self) -> bool {
        self.requested.load(Relaxed)
    }

    /// Fails once the caller has gone. It costs one load, so it suits an inner loop.
    #[inline]
    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_requested() { Err(Stopped) } else { Ok(()) }
    }

    /// Blocks for `duration` of real time, or until the caller has gone.
    pub fn sleep(&self, duration: Duration) -> Result<(), Stopped> {
        self.woken.wait_while_for(&mut self.interrupts.lock(), |_| !self.is_requested(), duration);
        self.check()
    }

    /// Runs `work`, which cannot look for itself, and calls `interrupt` if the caller goes
    /// meanwhile: to shut a socket down, say, or cancel a query. That runs on the caller's thread,
    /// so it must not block. It never runs after this has returned.
    pub fn interruptible<T>(
        &self,
        interrupt: impl FnOnce() + Send + 'static,
        work: impl FnOnce() -> T,
    ) -> Result<T, Stopped> {
        let mut interrupts = self.interrupts.lock();
        self.check()?;
        interrupts.issued += 1;
        let number = interrupts.issued;
        interrupts.armed.push((number, Box::new(interrupt)));
        drop(interrupts);
        let _armed = Armed(self, number);
        Ok(work())
    }

    pub(crate) fn request(&self) {
        // Under the lock, so that no interrupt reaches a connection that has been handed on.
        let mut interrupts = self.interrupts.lock();
        self.requested.store(true, Relaxed);
        self.woken.notify_all();
        interrupts.armed.drain(..).for_each(|(_, interrupt)| interrupt());
    }
}

struct Armed<'a>(&'a Stop, u64);

impl Drop for Armed<'_> {
    fn drop(&mut self) {
        self.0.interrupts.lock().armed.retain(|(number, _)| *number != self.1);
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop").field("requested", &self.requested).finish_non_exhaustive()
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the caller has gone")
    }
}

impl std::error::Error for Stopped {}
