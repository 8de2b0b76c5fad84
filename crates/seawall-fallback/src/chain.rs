use tower_layer::Layer;

use crate::FallbackLayer;

/// Fallbacks in the order in which they are tried. Each has its own reasons and limits, and sees
/// the first call's failure. Any layer can be a link, such as a cache for the last good value.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), seawall_core::BoxError> {
/// use seawall_core::{Plain, Reason};
/// use seawall_fallback::Fallback;
/// use tower::{Layer, Service, service_fn};
///
/// let down = service_fn(async |_: u32| Err::<&str, _>("no connection"));
/// let reads = Plain::new().idempotent();
/// let chain = (Fallback::service("replica", down).layer(reads))
///     .or(Fallback::value("shop", "please queue").on([Reason::Shed]).layer(reads))
///     .or(Fallback::value("shop", "sorry").layer(reads));
///
/// assert_eq!(chain.layer(down).call(7).await?, "sorry");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Chain<First, Next>(First, Next);

impl<T, P> FallbackLayer<T, P> {
    /// Tries `next` if this gives no answer.
    pub fn or<L>(self, next: L) -> Chain<Self, L> {
        Chain(self, next)
    }
}

impl<First, Next> Chain<First, Next> {
    /// Tries `next` if none of these gives an answer.
    pub fn or<L>(self, next: L) -> Chain<Self, L> {
        Chain(self, next)
    }
}

impl<First: Layer<S>, Next: Layer<First::Service>, S> Layer<S> for Chain<First, Next> {
    type Service = Next::Service;

    fn layer(&self, inner: S) -> Next::Service {
        self.1.layer(self.0.layer(inner))
    }
}
