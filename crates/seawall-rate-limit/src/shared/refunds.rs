//! Giving leased tokens back.

use std::sync::Arc;

use seawall_core::time::Tick;
use tokio::sync::watch;

use super::LeaseRequest;
use super::lease::{LEASE_LIFE, Lease};
use super::leases::{Leases, ended, spawn};
use crate::Quota;
use crate::claim::Claim;

impl Leases {
    /// Puts back tokens that another limit's refusal left unused.
    pub(crate) fn refund(self: &Arc<Self>, claim: &Claim, quota: Quota, cost: u32) {
        let key = self.key(claim);
        let is_first = self.table.existing(key, |lease| {
            lease.tokens += u64::from(cost);
            let before = lease.returned;
            lease.returned = before.saturating_add(cost);
            before == 0 && cost > 0
        });
        if is_first != Some(true) {
            return;
        }
        let (leases, claim) = (self.clone(), claim.clone());
        spawn(async move {
            tokio::time::sleep(LEASE_LIFE).await;
            let unused = leases.table.existing(key, |lease| {
                let unused = lease.tokens.min(std::mem::take(&mut lease.returned).into());
                lease.tokens -= unused;
                unused as u32
            });
            if let Some(unused @ 1..) = unused {
                leases.give_to_store(&claim, quota, unused);
            }
        });
    }

    /// Takes its place among the key's requests, so that this process sees its own refund.
    pub(crate) fn give_to_store(self: &Arc<Self>, claim: &Claim, quota: Quota, cost: u32) {
        let (mut key, now) = (self.key(claim), Tick::now());
        let Some(request) = self.sharing.request(now) else { return };
        let (done, fetch) = watch::channel(());
        let earlier = self.table.with(
            &mut key,
            Lease::default,
            |lease| lease.worth(now),
            |lease| {
                lease.ask_again = Tick::ZERO;
                lease.fetch.replace(fetch)
            },
        );
        let refund = LeaseRequest { refund: cost.into(), ..self.ask(claim, quota) };
        let leases = self.clone();
        spawn(async move {
            ended(earlier).await;
            let _ = request.send(refund).await;
            leases.table.existing(key, |lease| {
                lease.forget(&done);
                lease.ask_again = Tick::ZERO;
            });
        });
    }
}
