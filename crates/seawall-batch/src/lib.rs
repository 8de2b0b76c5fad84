//! Merges many single calls into one bulk call, as a tower layer.
