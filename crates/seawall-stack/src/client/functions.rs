//! The client stack around async functions.

use std::task::{Context, Poll};

use seawall_core::key::NoKeys;
use seawall_core::protocol::{Once, Protocol, Replay};
use seawall_core::shared::Shared;
use seawall_core::{BoxError, Plain};
use seawall_timeout::deadline::DeadlineWatch;
use tower_service::Service;

use super::admissions::Admissions;
use super::stages::{self, Protocols, Stages};
use crate::fork::{Forked, Values};

type Attempt<E> = stages::Attempt<Plain<(), E>, Admissions<NoKeys>, Invoke>;
type Usual<E> = stages::Usual<Plain<(), E>, Admissions<NoKeys>, Invoke>;
type Full<E> = stages::Full<Plain<(), E>, Admissions<NoKeys>, NoKeys, Invoke>;

/// The stages for one call, whose errors `E` classifies.
#[derive(Clone, Debug)]
pub struct Stack<E> {
    pub(super) stages: Shared<Stages>,
    pub(super) protocol: Plain<(), E>,
}

impl<W, T, E: Clone> Service<W> for Stack<E>
where
    Attempt<E>: Service<W, Response = T, Error = BoxError>,
    Plain<(), E>: Replay<W, T, Peeked = T> + Protocol<T, Followed<DeadlineWatch> = T>,
    Full<E>: Service<W, Response = T, Error = BoxError>,
{
    type Response = T;
    type Error = BoxError;
    type Future = Forked<<Usual<E> as Service<W>>::Future, <Full<E> as Service<W>>::Future, Values>;

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, work: W) -> Self::Future {
        let Stack { stages, protocol } = &*self;
        let protocols =
            Protocols { plain: protocol, replay: protocol.clone(), admit: protocol.clone() };
        let admissions = stages.for_functions.clone();
        match stages.is_usual() {
            true => Forked::usual(|| stages.usual(Invoke, protocols, admissions, work)),
            false => {
                Forked::full(|| stages.full(Invoke, protocols, (admissions, NoKeys)).call(work))
            }
        }
    }
}

/// A function that may be called for each attempt.
#[derive(Clone, Debug)]
pub struct Repeated<F>(pub(super) F);

/// The service whose requests are the work itself.
#[derive(Clone, Copy, Debug)]
pub struct Invoke;

impl<Fut: Future<Output = Result<T, E>>, T, E> Service<Once<Fut>> for Invoke {
    type Response = T;
    type Error = E;
    type Future = Fut;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), E>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, Once(future): Once<Fut>) -> Fut {
        future
    }
}

impl<F: Fn() -> Fut, Fut: Future<Output = Result<T, E>>, T, E> Service<Repeated<F>> for Invoke {
    type Response = T;
    type Error = E;
    type Future = Fut;

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), E>> {
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn call(&mut self, Repeated(function): Repeated<F>) -> Fut {
        function()
    }
}
