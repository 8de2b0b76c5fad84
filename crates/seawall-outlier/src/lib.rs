//! Ejects the instances of a dependency that fail while others work, as a tower layer.
