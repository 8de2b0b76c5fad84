//! Values that live as long as one inbound request.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Degraded, degraded, local};

type Values = Arc<Mutex<Contents>>;

#[derive(Default)]
struct Contents {
    locals: Vec<(usize, Arc<dyn Any + Send + Sync>)>,
    /// What the tasks that inherit from the request have noted.
    degraded_elsewhere: Option<Degraded>,
}

thread_local! {
    /// Apart from the values, so that a request that has none only touches a plain number.
    static STATE: Cell<State> = const { Cell::new(State::Outside) };
    static VALUES: RefCell<Option<Values>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    Unused,
    Used,
}

/// The values of one request. It allocates only once there are some.
#[derive(Default)]
pub struct RequestScope(Option<Values>);

impl RequestScope {
    /// The scope of the running code, for another task to enter.
    pub(crate) fn current() -> Option<RequestScope> {
        if local::get(&STATE) == State::Outside {
            return None;
        }
        let fresh = local::replace(&STATE, State::Used) == State::Unused;
        VALUES.with_borrow_mut(|values| {
            if fresh {
                *values = Some(Values::default());
            }
            Some(RequestScope(values.clone()))
        })
    }

    /// As [`run`](Self::run), in a task that the request's own cannot watch.
    pub(crate) fn run_elsewhere<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let mut seen = None;
        let output = self.run(|| degraded::watch(&mut seen, work));
        if let (Some(_), Some(values)) = (seen, &self.0) {
            let noted = &mut values.lock().degraded_elsewhere;
            *noted = seen.max(*noted);
        }
        output
    }

    /// Runs `work`, such as one poll, in this scope.
    #[inline(always)]
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _entered = self.enter();
        work()
    }

    /// Stays in this scope until the result is dropped. Never hold that across an await.
    #[inline(always)]
    #[doc(hidden)]
    pub fn enter(&mut self) -> impl Drop {
        let state = if self.0.is_some() { State::Used } else { State::Unused };
        let outer = local::replace(&STATE, state);
        if state == State::Used || outer == State::Used {
            self.trade();
        }
        Leave { scope: self, outer }
    }

    /// While the scope is entered, it keeps the values of the one around it.
    #[cold]
    fn trade(&mut self) {
        self.0 = VALUES.replace(self.0.take());
    }
}

struct Leave<'a> {
    scope: &'a mut RequestScope,
    outer: State,
}

impl Drop for Leave<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if local::replace(&STATE, self.outer) == State::Used || self.outer == State::Used {
            self.scope.trade();
        }
    }
}

impl std::fmt::Debug for RequestScope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("RequestScope")
    }
}

/// The current request's value for `owner`, or `None` outside a request. The value must keep its
/// owner alive, so that no other takes the same address meanwhile.
pub fn local<O, T: Any + Send + Sync>(
    owner: &Arc<O>,
    create: impl FnOnce() -> T,
) -> Option<Arc<T>> {
    let (values, owner) = (RequestScope::current()?.0?, Arc::as_ptr(owner).addr());
    let values = &mut values.lock().locals;
    let index = values.iter().position(|(known, _)| *known == owner).unwrap_or_else(|| {
        values.push((owner, Arc::new(create())));
        values.len() - 1
    });
    values[index].1.clone().downcast().ok()
}

/// What the tasks that inherit from the current request have noted.
#[inline(always)]
pub(crate) fn degraded_elsewhere() -> Option<Degraded> {
    #[cold]
    fn look() -> Option<Degraded> {
        VALUES.with_borrow(|values| values.as_ref()?.lock().degraded_elsewhere)
    }

    if local::get(&STATE) == State::Used { look() } else { None }
}
