//! The words on the command line, which choose what is run.

/// Whether `title` has one of the words, or none was given.
pub(crate) fn is_wanted(title: &str) -> bool {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| title.contains(word))
}
