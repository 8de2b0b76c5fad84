//! A service that does what each request asks, and holds its callers to the tower contract.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use seawall_core::BoxError;
use tower::Service;

/// What a [`Mock`] should do with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// Succeed at once.
    Succeed,
    /// Succeed after this long.
    SucceedAfter(Duration),
    /// Fail at once.
    Fail,
    /// Fail after this long.
    FailAfter(Duration),
    /// Fail if this is the mock's first call, its third, and so on. Otherwise succeed.
    FailEveryOther,
    /// Never answer.
    Hang,
    /// Panic in `call`.
    PanicInCall,
    /// Panic when polled for the second time.
    PanicLater,
}

#[derive(Debug, Default)]
struct State {
    calls: u32,
    running: u32,
    readiness_polls: u32,
    unready: bool,
    waiting: Vec<Waker>,
}

/// Answers each [`Ask`] with the number of the call. Clones share their counts.
///
/// It panics if it is called without having been ready, on that same instance, just before.
#[derive(Debug, Default)]
pub struct Mock {
    state: Arc<Mutex<State>>,
    readied: bool,
}

impl Mock {
    /// A mock that is ready.
    pub fn new() -> Mock {
        Mock::default()
    }

    /// Sets what `poll_ready` says from now on.
    pub fn set_ready(&self, ready: bool) {
        self.state.lock().unready = !ready;
        let waiting = std::mem::take(&mut self.state.lock().waiting);
        waiting.into_iter().for_each(Waker::wake);
    }

    /// How many calls it has had.
    pub fn calls(&self) -> u32 {
        self.state.lock().calls
    }

    /// How many of its futures are neither finished nor dropped.
    pub fn running(&self) -> u32 {
        self.state.lock().running
    }

    /// How often `poll_ready` has been called.
    pub fn readiness_polls(&self) -> u32 {
        self.state.lock().readiness_polls
    }
}

impl Clone for Mock {
    fn clone(&self) -> Mock {
        Mock { state: self.state.clone(), readied: false }
    }
}

struct Running(Arc<Mutex<State>>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.lock().running -= 1;
    }
}

impl Service<Ask> for Mock {
    type Response = u32;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<u32, BoxError>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        let mut state = self.state.lock();
        state.readiness_polls += 1;
        if state.unready {
            state.waiting.push(cx.waker().clone());
            return Poll::Pending;
        }
        self.readied = true;
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, ask: Ask) -> Self::Future {
        assert!(std::mem::take(&mut self.readied), "called an instance that was not readied");
        assert_ne!(ask, Ask::PanicInCall, "asked to panic");
        let mut state = self.state.lock();
        state.calls += 1;
        state.running += 1;
        let (number, running) = (state.calls, Running(self.state.clone()));
        Box::pin(async move {
            let _running = running;
            match ask {
                Ask::SucceedAfter(delay) | Ask::FailAfter(delay) => tokio::time::sleep(delay).await,
                Ask::Hang => std::future::pending().await,
                Ask::PanicLater => tokio::task::yield_now().await,
                _ => {}
            }
            assert_ne!(ask, Ask::PanicLater, "asked to panic");
            match ask {
                Ask::Fail | Ask::FailAfter(_) => Err("asked to fail".into()),
                Ask::FailEveryOther if number % 2 == 1 => Err("asked to fail".into()),
                _ => Ok(number),
            }
        })
    }
}
