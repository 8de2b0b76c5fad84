//! Marks the keys that keep failing, and refuses or diverts them, as a tower layer.
