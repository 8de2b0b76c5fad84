//! Mistakes of the program that leave every request without a key. Each is logged once.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(super) struct Warnings {
    logged_no_peer: AtomicBool,
    logged_no_function: AtomicBool,
}

impl Warnings {
    #[cold]
    pub(super) fn no_function(&self, name: &str) {
        if !self.logged_no_function.swap(true, Relaxed) {
            tracing::error!(
                target: "seawall",
                key = name,
                "a rule names a custom key that the program has not given with `.key(NAME, function)`, \
                 so every request lacks it"
            );
        }
    }

    #[cold]
    pub(super) fn no_peer(&self) {
        if !self.logged_no_peer.swap(true, Relaxed) {
            tracing::error!(
                target: "seawall",
                "a rule needs the caller's IP, but requests carry no peer address, so all callers \
                 count as one. With axum, serve \
                 `app.into_make_service_with_connect_info::<SocketAddr>()`. With hyper, insert \
                 the peer's `SocketAddr` into each request's extensions."
            );
        }
    }
}
