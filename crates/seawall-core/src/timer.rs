//! A timer that costs nothing until it is needed, and little when it does not fire.
//!
//! Arming and cancelling a tokio timer each take a lock that all threads share. So a finished
//! [`Timer`] leaves its tokio timer armed in a small cache of the current thread. The next call
//! waits on it as it is, if it fires soon enough, and moves it only once it has fired. The price is
//! a rare wake-up for nothing, which every future must tolerate.

use std::cell::{Cell, RefCell};
use std::future::Future;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use tokio::runtime::{self, Handle, RuntimeFlavor};
use tokio::time::Sleep;

use crate::time::Tick;
use crate::{local, turn};

const MOST_SPARES: usize = 256;
/// A worker that has yet to learn its runtime tries again after so many timers.
const ASK_EVERY: u8 = 64;

thread_local! {
    #[expect(clippy::vec_box, reason = "the box keeps a timer to one word")]
    static SPARES: RefCell<Vec<Box<Armed>>> = const { RefCell::new(Vec::new()) };
    /// The runtime that this thread is a worker of, once that is known.
    static HOME: Cell<Option<runtime::Id>> = const { Cell::new(None) };
    static UNTIL_ASKING: Cell<u8> = const { Cell::new(0) };
}

/// The runtime that is running this code, whose timers alone are sure to fire.
///
/// Asking tokio writes a reference count that all its workers share. But a worker stays with its
/// runtime, so most need not ask. Worker 0 must, as any single-threaded runtime is that too.
#[inline]
fn current_runtime() -> runtime::Id {
    if runtime::worker_index().is_none_or(|index| index == 0) {
        return Handle::current().id();
    }
    local::get(&HOME).unwrap_or_else(ask_for_home)
}

/// Code on a worker may have entered another runtime, which can end first. Only a task is sure to
/// run on a worker of its own, so a task is what tells the worker.
#[cold]
fn ask_for_home() -> runtime::Id {
    let handle = Handle::current();
    let (id, left) = (handle.id(), UNTIL_ASKING.get());
    UNTIL_ASKING.set(left.checked_sub(1).unwrap_or(ASK_EVERY));
    if left == 0 && handle.runtime_flavor() == RuntimeFlavor::MultiThread {
        handle.spawn(async move { HOME.set(Some(id)) });
    }
    id
}

#[derive(Debug)]
struct Armed {
    sleep: Pin<Box<Sleep>>,
    at: Tick,
    runtime: runtime::Id,
}

impl Armed {
    fn at(at: Tick) -> Box<Armed> {
        let spare = SPARES.try_with(|spares| spares.borrow_mut().pop()).ok().flatten();
        spare.filter(|spare| spare.runtime == current_runtime()).unwrap_or_else(|| Armed::new(at))
    }

    #[cold]
    fn new(at: Tick) -> Box<Armed> {
        let sleep = Box::pin(tokio::time::sleep_until(at.instant()));
        Box::new(Armed { sleep, at, runtime: Handle::current().id() })
    }

    #[inline]
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // A busy inner future can use up the task's cooperative budget on every poll.
        pin!(tokio::task::unconstrained(self.sleep.as_mut())).poll(cx)
    }
}

/// A timer that touches the runtime only when it is first polled.
#[derive(Debug, Default)]
pub struct Timer(Option<Box<Armed>>);

impl Timer {
    /// Is ready once the clock reaches `at`, which may differ from one poll to the next.
    pub fn poll_at(&mut self, at: Tick, cx: &mut Context<'_>) -> Poll<()> {
        if at == Tick::NEVER {
            return Poll::Pending;
        }
        let armed = self.0.get_or_insert_with(|| Armed::at(at));
        // A worker that blocks on another runtime still takes its own timers, which may have ended.
        if armed.sleep.is_elapsed() && armed.runtime != Handle::current().id() {
            *armed = Armed::new(at);
        }
        let mut poll = if armed.at <= at { armed.poll(cx) } else { Poll::Ready(()) };
        if poll.is_ready() && armed.at != at {
            armed.at = at;
            armed.sleep.as_mut().reset(at.instant());
            poll = armed.poll(cx);
        }
        if poll.is_pending() {
            turn::note_wake(at);
        }
        poll
    }

    /// Passes on a `poll` that is ready. Otherwise it is ready with `None` once the clock reaches `at`.
    #[inline]
    pub fn limit<T>(&mut self, poll: Poll<T>, at: Tick, cx: &mut Context<'_>) -> Poll<Option<T>> {
        match poll {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => self.poll_at(at, cx).map(|()| None),
        }
    }

    fn retire(&mut self) {
        turn::note_wake(Tick::NEVER);
        let _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < MOST_SPARES {
                spares.extend(self.0.take());
            }
        });
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.retire();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::sync::{Arc, Barrier};
    use std::time::Duration;

    use tokio::runtime::Builder;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    async fn sleep(span: Duration) {
        let (mut timer, at) = (Timer::default(), Tick::now() + span);
        poll_fn(|cx| timer.poll_at(at, cx)).await;
    }

    fn leave_a_spare() {
        let mut cx = Context::from_waker(std::task::Waker::noop());
        assert!(Timer::default().poll_at(Tick::now() + HOUR, &mut cx).is_pending());
    }

    /// It hangs or panics if a spare of the wrong runtime is used.
    #[test]
    fn each_worker_keeps_its_timers_apart_from_other_runtimes_on_its_thread() {
        let runtime = Builder::new_multi_thread().worker_threads(3).enable_time().build().unwrap();
        let all_running = Arc::new(Barrier::new(3));
        let tasks = [(); 3].map(|()| {
            let all_running = all_running.clone();
            runtime.spawn(async move {
                all_running.wait();
                let mut undriven = Builder::new_current_thread();
                let mut ending = Builder::new_multi_thread();
                for (builder, ends) in [(ending.worker_threads(1), true), (&mut undriven, false)] {
                    let mut other = Some(builder.enable_time().build().unwrap());
                    let entered = other.as_ref().map(|it| it.handle().clone()).unwrap();
                    for _ in 0..=2 * ASK_EVERY {
                        let _entered = entered.enter();
                        leave_a_spare();
                    }
                    let end = |other| std::thread::spawn(move || drop(other)).join().unwrap();
                    end(other.take_if(|_| ends));
                    sleep(Duration::from_millis(1)).await;
                    end(other);
                }
                while runtime::worker_index() != Some(0) && HOME.get().is_none() {
                    leave_a_spare();
                    tokio::task::yield_now().await;
                }
                assert!(HOME.get().is_none_or(|home| home == Handle::current().id()));
                (0..3).for_each(|_| leave_a_spare());
                tokio::task::block_in_place(|| {
                    let paused =
                        Builder::new_current_thread().enable_time().start_paused(true).build();
                    paused.unwrap().block_on(sleep(2 * HOUR));
                });
            })
        });
        tasks.into_iter().for_each(|task| runtime.block_on(task).unwrap());
    }
}
