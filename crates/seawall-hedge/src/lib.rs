//! Sends a slow call a second time, within a budget, as a tower layer.
