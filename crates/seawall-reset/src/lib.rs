//! Rebuilds a connection that has become erratic, as a tower layer.
