//! The layer of an [`AsyncCheck`]. Every call waits, so it has a future of its own that needs no box.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use seawall_core::dispatch::Dispatch;
use seawall_core::shared::Shared;
use seawall_core::{BoxError, turn};
use tower_layer::Layer;
use tower_service::Service;

use crate::check::Judge;
use crate::{AsyncCheck, Invalid};

/// The layer of an [`AsyncCheck`]. It fits any protocol, as it reads no response.
#[derive(Clone, Debug)]
pub struct AsyncCheckLayer<F>(pub(crate) AsyncCheck<F>);

impl<F: Clone, S> Layer<S> for AsyncCheckLayer<F> {
    type Service = AsyncCheckService<F, S>;

    fn layer(&self, inner: S) -> AsyncCheckService<F, S> {
        AsyncCheckService { check: self.0.clone(), inner }
    }
}

/// The service of an [`AsyncCheckLayer`]. It is always ready.
#[derive(Clone, Debug)]
pub struct AsyncCheckService<F, S> {
    check: AsyncCheck<F>,
    inner: S,
}

impl<F, Fut, S, Req> Service<Req> for AsyncCheckService<F, S>
where
    F: Fn(&Req) -> Fut,
    Fut: Future<Output = Result<(), Invalid>>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = AsyncCheckFuture<Fut, S, Req, S::Future>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: Req) -> Self::Future {
        let AsyncCheck { judge, check } = &self.check;
        let check = check(&request);
        let held = Some((judge.clone(), self.inner.clone(), request));
        AsyncCheckFuture { stage: Stage::Checking { check, held } }
    }
}

pin_project! {
    /// The future of an [`AsyncCheckService`]. It waits for the check `Fut`, and then makes the
    /// call `F`.
    #[must_use = "futures do nothing unless polled"]
    pub struct AsyncCheckFuture<Fut, S, Req, F> {
        #[pin]
        stage: Stage<Fut, S, Req, F>,
    }
}

pin_project! {
    #[project = Projected]
    enum Stage<Fut, S, Req, F> {
        Checking { #[pin] check: Fut, held: Option<(Shared<Judge>, S, Req)> },
        Calling { #[pin] call: Dispatch<S, Req, F> },
    }
}

impl<Fut, S, Req> Future for AsyncCheckFuture<Fut, S, Req, S::Future>
where
    Fut: Future<Output = Result<(), Invalid>>,
    S: Service<Req, Error: Into<BoxError>> + Clone,
{
    type Output = Result<S::Response, BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut stage = self.project().stage;
        if let Projected::Checking { check, held } = stage.as_mut().project() {
            let Poll::Ready(found) = check.poll(cx) else {
                turn::note_queued();
                return Poll::Pending;
            };
            let (judge, mut inner, request) = held.take().expect("polled after completion");
            judge.judge(found)?;
            stage.set(Stage::Calling { call: Dispatch::start(&mut inner, request) });
        }
        let Projected::Calling { call } = stage.project() else { unreachable!("it is checked") };
        call.poll(cx)
    }
}
