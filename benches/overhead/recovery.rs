//! To be written.

pub(crate) const GROUPS: &[crate::Group] = &[];
