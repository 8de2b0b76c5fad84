//! The chains of admissions that requests go through, each made once.

use std::sync::{Arc, OnceLock};

use arc_swap::{ArcSwapOption, Guard};
use seawall_core::admit::Each;
use seawall_core::shared::Shared;
use seawall_http::HttpKeys;
use seawall_rate_limit::ChargeHook;

use super::admissions::{Chain, Gates};
use super::routes::{Matched, Routes};
use super::{Handle, Stages};

/// So many sets of routes that end in the same one have their chain kept. More are rare, and a
/// caller must not be able to fill the memory with them.
const MOST_SETS: usize = 8;

/// The chains of one edition of the rules, for one way to find keys.
#[derive(Debug)]
pub(super) struct Chains {
    keys: HttpKeys,
    hook: Option<ChargeHook>,
    pub(super) off_route: Chain,
    /// By the most precise of a request's routes.
    on_route: Vec<Kept>,
}

type Kept = OnceLock<Box<OnRoutes>>;

#[derive(Debug)]
struct OnRoutes {
    routes: Matched,
    chain: Chain,
    other: Kept,
}

impl Chains {
    pub(super) fn new(
        gates: &Gates,
        routes: &Routes,
        keys: HttpKeys,
        hook: Option<ChargeHook>,
    ) -> Chains {
        let off_route = gates.chain(&keys, hook.as_ref(), None);
        let on_route = (0..routes.len()).map(|_| OnceLock::new()).collect();
        Chains { keys, hook, off_route, on_route }
    }

    /// Gives `visit` the chain for a request that is on `routes`.
    pub(super) fn with<T>(
        &self,
        stages: &Stages,
        routes: &Matched,
        visit: impl FnOnce(&Chain) -> T,
    ) -> T {
        let make = || {
            let (keys, hook) = (&self.keys, self.hook.as_ref());
            let each = routes.iter().map(|&at| stages.routes.get(at).chain(keys, hook)).collect();
            stages.gates.chain(keys, hook, Some(Each(each)))
        };
        let Some(&last) = routes.last() else { return visit(&self.off_route) };
        let mut kept = &self.on_route[last];
        for _ in 0..MOST_SETS {
            let found = kept.get_or_init(|| {
                Box::new(OnRoutes { routes: routes.clone(), chain: make(), other: OnceLock::new() })
            });
            if found.routes == *routes {
                return visit(&found.chain);
            }
            kept = &found.other;
        }
        visit(&make())
    }
}

/// The chains of a handle whose program has given it functions. They end with the handle.
#[derive(Debug, Default)]
pub(super) struct Tailored(ArcSwapOption<(Shared<Stages>, Chains)>);

/// Keeps a handle's chains for one call.
pub(super) type Fitted = Guard<Option<Arc<(Shared<Stages>, Chains)>>>;

impl Tailored {
    /// Those for `stages`, which the first request under new rules makes.
    pub(super) fn fitted(&self, handle: &Handle, stages: &Shared<Stages>) -> Fitted {
        let known = self.0.load();
        if known.as_ref().is_some_and(|known| std::ptr::eq(&*known.0, &**stages)) {
            return known;
        }
        let (keys, hook) = (handle.keys.clone(), handle.on_charge.clone());
        let chains = Chains::new(&stages.gates, &stages.routes, keys, hook);
        let made = Some(Arc::new((stages.clone(), chains)));
        self.0.store(made.clone());
        Guard::from_inner(made)
    }
}
