//! Telling requests apart, for the patterns that keep state per key.
//!
//! A key is text, so that rules, bans and billing can name it.

mod by;
mod text;

use std::fmt::{Display, Write};
use std::net::{IpAddr, Ipv6Addr};

pub use by::KeyBy;
pub use text::KeyText;

/// How many bits of an IPv6 address make one caller by default. One subscriber has at least the
/// rest to choose from.
pub const IPV6_PREFIX: u32 = 64;

/// An IPv4 address itself, or the first address of an IPv6 address's network of `prefix` bits.
#[inline]
pub fn caller_of(address: IpAddr, prefix: u32) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => {
            let mask = !u128::MAX.checked_shr(prefix).unwrap_or(0);
            Ipv6Addr::from(u128::from(address) & mask).into()
        }
        address => address,
    }
}

/// A hash of `text` that is the same in every process and release, so it may be stored.
#[inline]
pub fn stable_hash(text: &[u8], seed: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text, seed)
}

/// Finds a request's key. A closure `Fn(&Req) -> Option<impl Display>` is one, and ignores `by`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot find a key in a `{Req}`",
    note = "keys come from a closure `|request: &{Req}| Some(key)`, or for HTTP from `HttpKeys`"
)]
pub trait Keys<Req>: Clone {
    /// Appends the key to `text`. Returns false if the request has none. `template` is the rule's
    /// own path pattern, if the request matched one.
    fn write_key(
        &self,
        request: &Req,
        by: &KeyBy,
        template: Option<&str>,
        text: &mut KeyText,
    ) -> bool;

    /// The request's path, if requests have one.
    #[inline]
    fn path<'a>(&self, _request: &'a Req) -> Option<&'a str> {
        None
    }

    /// The caller's address, if it is known.
    #[inline]
    fn address(&self, _request: &Req) -> Option<IpAddr> {
        None
    }

    /// The address that the key `ip` spells, if that is quicker to give than its text.
    #[inline]
    fn caller(&self, _request: &Req) -> Option<IpAddr> {
        None
    }

    /// How many tokens the request takes.
    #[inline]
    fn cost(&self, _request: &Req) -> u32 {
        1
    }
}

#[diagnostic::do_not_recommend]
impl<Req, K: Display, F: Fn(&Req) -> Option<K> + Clone> Keys<Req> for F {
    #[inline]
    fn write_key(&self, request: &Req, _: &KeyBy, _: Option<&str>, text: &mut KeyText) -> bool {
        self(request).is_some_and(|key| write!(text, "{key}").is_ok())
    }
}

/// Finds no key in any request.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoKeys;

impl<Req> Keys<Req> for NoKeys {
    #[inline]
    fn write_key(&self, _: &Req, _: &KeyBy, _: Option<&str>, _: &mut KeyText) -> bool {
        false
    }
}
