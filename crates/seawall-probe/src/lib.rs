//! Finds out in the background when a dependency is back, and ramps traffic up.
