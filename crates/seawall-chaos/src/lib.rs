//! Injects seeded latency, errors and aborted bodies, as a tower layer.
