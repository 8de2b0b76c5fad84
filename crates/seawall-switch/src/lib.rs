//! Switches that step features down, and gray routing, as tower layers.
