//! Runs blocking or CPU-heavy calls on a bounded pool of their own, as a tower layer.
