//! The stored form of a write and of a parking note: a version byte, a postcard head, and the rest.

use std::time::{Duration, SystemTime};

use seawall_core::BoxError;
use serde::{Deserialize, Serialize};

const VERSION: u8 = 1;

/// What precedes a write's own bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head<'a> {
    pub(crate) id: &'a str,
    pub(crate) queued_at: Millis,
}

/// Why a write is parked.
#[derive(Serialize, Deserialize)]
pub(crate) struct Note<'a> {
    pub(crate) reason: &'a str,
    pub(crate) attempts: u32,
    pub(crate) parked_at: Millis,
    /// Nothing else succeeded while it failed, so the write may not be to blame.
    pub(crate) in_outage: bool,
}

/// Milliseconds since 1970.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Millis(u64);

impl Millis {
    pub(crate) fn now() -> Millis {
        Millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)
    }

    pub(crate) fn time(self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.0))
    }
}

pub(crate) fn encode(head: &impl Serialize, rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(48 + rest.len());
    bytes.push(VERSION);
    let mut bytes = postcard::to_extend(head, bytes).expect("text and numbers always encode");
    bytes.extend_from_slice(rest);
    bytes
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), BoxError> {
    match bytes.split_first() {
        Some((&VERSION, rest)) => Ok(postcard::take_from_bytes(rest)?),
        Some((other, _)) => Err(format!("its version is {other}, and not {VERSION}").into()),
        None => Err("it is empty".into()),
    }
}
