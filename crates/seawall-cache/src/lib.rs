//! A cache that serves stale answers when it must, and coalescing of identical calls, as tower layers.
