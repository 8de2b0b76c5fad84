use std::fmt::{self, Write};
use std::net::IpAddr;

use smallvec::SmallVec;

use super::caller_of;

/// A key's value. Short ones take no allocation.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct KeyText {
    bytes: SmallVec<[u8; 64]>,
    /// The request gave the key more than once and differently, so it has none.
    pub is_ambiguous: bool,
}

impl KeyText {
    /// Appends `bytes`.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends the [`caller_of`] `address`.
    #[inline]
    pub fn push_address(&mut self, address: IpAddr, prefix: u32) {
        let _ = write!(self, "{}", caller_of(address, prefix));
    }

    /// The text.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Write for KeyText {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// Keys can be secrets, so this does not show it.
impl fmt::Debug for KeyText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KeyText")
    }
}
