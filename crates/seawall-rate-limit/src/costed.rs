//! Requests that take more tokens than one.

use std::net::IpAddr;

use seawall_core::key::{KeyBy, KeyText, Keys};

use crate::RateLimit;

/// The keys `K`, with a function `F` that says what each request costs.
#[derive(Clone, Debug)]
pub struct Costed<K, F>(K, F);

impl<Req, K: Keys<Req>, F: Fn(&Req) -> u32 + Clone> Keys<Req> for Costed<K, F> {
    fn write_key(
        &self,
        request: &Req,
        by: &KeyBy,
        template: Option<&str>,
        text: &mut KeyText,
    ) -> bool {
        self.0.write_key(request, by, template, text)
    }

    fn path<'a>(&self, request: &'a Req) -> Option<&'a str> {
        self.0.path(request)
    }

    fn address(&self, request: &Req) -> Option<IpAddr> {
        self.0.address(request)
    }

    fn caller(&self, request: &Req) -> Option<IpAddr> {
        self.0.caller(request)
    }

    fn cost(&self, request: &Req) -> u32 {
        self.1(request)
    }
}

impl<K> RateLimit<K> {
    /// Has `cost` say how many tokens each request takes.
    pub fn costing<Req, F: Fn(&Req) -> u32>(self, cost: F) -> RateLimit<Costed<K, F>> {
        self.map_keys(|keys| Costed(keys, cost))
    }
}
