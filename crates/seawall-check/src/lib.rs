//! Refuses invalid requests before anything expensive runs, as a tower layer.
