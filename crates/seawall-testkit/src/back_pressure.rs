//! What a layer must do in back-pressure mode.

use std::task::{Context, Poll};

use seawall_core::BoxError;
use tower::{Layer, Service, ServiceExt};

use crate::{Ask, Mock, ms, secs, started};

/// A service that cannot be cloned.
#[derive(Debug)]
pub struct Sole(Mock);

impl Service<Ask> for Sole {
    type Response = u32;
    type Error = BoxError;
    type Future = <Mock as Service<Ask>>::Future;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, ask: Ask) -> Self::Future {
        self.0.call(ask)
    }
}

/// Checks a layer in back-pressure mode, over a service that is not `Clone`: it is not ready while
/// the value from `block` lives, and becomes ready within two seconds of that being dropped.
pub async fn check_back_pressure<L, B>(layer: L, block: impl AsyncFnOnce() -> B)
where
    L: Layer<
            Sole,
            Service: Service<Ask, Response = u32, Error = BoxError, Future: Send> + Send + 'static,
        >,
{
    let mock = Mock::new();
    let blocker = block().await;
    let call = tokio::spawn(started(layer.layer(Sole(mock.clone())).oneshot(Ask::Succeed)));
    tokio::time::sleep(ms(500)).await;
    assert_eq!((mock.calls(), call.is_finished()), (0, false));
    drop(blocker);
    let result = tokio::time::timeout(secs(2), call).await.expect("it never became ready");
    assert_eq!(result.unwrap().unwrap(), 1);
}
