//! Telling a program what each key has spent, for billing.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::claim::Claim;
use crate::limits::Limits;

type Hook = dyn Fn(Charge<'_>) + Send + Sync;

/// A function that is told of charges. It is cheap to clone.
#[derive(Clone)]
#[doc(hidden)]
pub struct ChargeHook(Arc<Box<Hook>>);

impl ChargeHook {
    /// Wraps `hook`, which will run on the request's path.
    pub fn new(hook: impl Fn(Charge<'_>) + Send + Sync + 'static) -> ChargeHook {
        ChargeHook(Arc::new(Box::new(hook)))
    }
}

/// What became of a call's tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChargeKind {
    /// They were spent.
    Spent,
    /// This limit refused them.
    Refused,
    /// They were given back by hand.
    Refunded,
}

/// One key's use of one limit, for billing.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge<'a> {
    /// The limit's name.
    pub limit: &'a str,
    /// The key, if the limit and the request have one.
    pub key: Option<Cow<'a, str>>,
    /// How many tokens.
    pub cost: u32,
    /// What became of them.
    pub kind: ChargeKind,
}

impl Limits {
    #[inline]
    pub(crate) fn bill(&self, claim: &Claim, cost: u32, kind: ChargeKind) {
        if let Some(ChargeHook(hook)) = &self.hook {
            let key = claim.shown_key().map(String::from_utf8_lossy);
            hook(Charge { limit: &self.of(claim).name, key, cost, kind });
        }
    }
}

impl fmt::Debug for ChargeHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChargeHook").finish_non_exhaustive()
    }
}

/// Keys can be secrets, so this does not show it.
impl fmt::Debug for Charge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} of {}", self.kind, self.cost, self.limit)
    }
}
