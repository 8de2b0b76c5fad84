//! Queues writes durably while a dependency cannot take them, as a tower layer.
