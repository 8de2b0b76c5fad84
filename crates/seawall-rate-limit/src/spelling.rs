use std::net::IpAddr;

use seawall_core::key::{KeyBy, KeyText};
use seawall_core::normal_path;

/// A key as a person writes it, spelt as requests have it.
pub(crate) fn spelt(key: &str, by: Option<&KeyBy>, prefix: u32) -> KeyText {
    let mut text = KeyText::default();
    let address = key.split('/').next().and_then(|address| address.parse::<IpAddr>().ok());
    match (by, address) {
        (Some(KeyBy::Ip), Some(address)) => text.push_address(address, prefix),
        (Some(KeyBy::Host), _) => text.push(key.to_ascii_lowercase().as_bytes()),
        (Some(KeyBy::Path), _) => text.push(normal_path(key).as_bytes()),
        _ => text.push(key.as_bytes()),
    }
    text
}
