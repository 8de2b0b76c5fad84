//! What caches and shared calls need to know of requests and responses.

use std::error::Error;
use std::time::Duration;

use super::{Classify, Plain, Protocol};
use crate::time::Tick;
use crate::{BoxError, Degraded};

/// What a request means to a cache.
#[derive(Debug)]
pub enum Purpose<K, W> {
    /// It asks for what the key names.
    Read(K, Wishes),
    /// It may outdate what has been read. [`Reads::written`] is told how it went.
    Write(W),
    /// Neither.
    Other,
}

/// What one read allows.
#[derive(Clone, Copy, Debug)]
pub struct Wishes {
    /// The oldest answer that it takes while the source works.
    pub max_age: Duration,
    /// How stale an answer it takes when the source fails, if it says.
    pub stale_if_error: Option<Duration>,
    /// How long its sender waits, if it says.
    pub patience: Option<Duration>,
    /// Whether it says who is asking.
    pub identity: Identity,
    /// How many bytes its key takes, as far as is known.
    pub key_size: u64,
    /// The [`Reads::key_version`] that its key was made under.
    pub key_version: u32,
}

impl Wishes {
    /// Those of a read that says nothing.
    pub const NONE: Wishes = Wishes {
        max_age: Duration::MAX,
        stale_if_error: None,
        patience: None,
        identity: Identity::Anonymous,
        key_size: 0,
        key_version: 0,
    };
}

/// Whether a read says who is asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// It does not.
    Anonymous,
    /// Its answer may be kept only if it says so.
    Authorized,
    /// Its answer is never kept.
    Session,
}

/// What one response allows. `None` leaves a time to the cache's settings.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    /// Whether another caller with the same key may be given it.
    pub is_shared: bool,
    /// Whether it may be kept beyond the inbound request.
    pub is_kept: bool,
    /// Whether it may ever be given once it is stale.
    pub may_go_stale: bool,
    /// How it falls short, if its source says so.
    pub degraded: Option<Degraded>,
    /// How old it is already.
    pub age: Duration,
    /// Up to what age it is fresh.
    pub ttl: Option<Duration>,
    /// How much longer it may be given when the source fails.
    pub stale_if_error: Option<Duration>,
    /// How much longer it may be given while it is being refreshed.
    pub stale_while_revalidate: Option<Duration>,
}

impl Terms {
    /// Those of a response that says nothing.
    pub const OPEN: Terms = Terms {
        is_shared: true,
        is_kept: true,
        may_go_stale: true,
        degraded: None,
        age: Duration::ZERO,
        ttl: None,
        stale_if_error: None,
        stale_while_revalidate: None,
    };
}

/// Says which requests ask the same. A closure `Fn(&Req) -> Option<Key>` is one.
pub trait Reads<Req, Res>: Clone {
    /// Everything that an answer depends on.
    type Key;
    /// What is remembered of a write.
    type Write;

    /// What the request means.
    fn purpose(&self, request: &Req) -> Purpose<Self::Key, Self::Write>;

    /// What the response to a read allows.
    #[inline]
    fn terms(&self, _identity: Identity, _response: &Res) -> Terms {
        Terms::OPEN
    }

    /// A write has ended, or without a `result`, has been given up.
    fn written(&self, _write: Self::Write, _result: Option<&Result<Res, BoxError>>) {}

    /// Changes whenever keys come to be made another way. The answer to a read whose key is of
    /// another version is for its own caller alone.
    fn key_version(&self) -> u32 {
        0
    }
}

impl<Req, Res, K, F: Fn(&Req) -> Option<K> + Clone> Reads<Req, Res> for F {
    type Key = K;
    type Write = std::convert::Infallible;

    #[inline(always)]
    fn purpose(&self, request: &Req) -> Purpose<K, Self::Write> {
        self(request).map_or(Purpose::Other, |key| Purpose::Read(key, Wishes::NONE))
    }
}

/// Gives one response of type `Res` to more than one caller.
pub trait Reuse<Res>: Protocol<Res> {
    /// A whole response, in memory.
    type Copy: Clone;
    /// A response or a copy, as the caller gets it.
    type Answer;

    /// The response as it is.
    fn pass(&self, response: Res) -> Self::Answer;

    /// Reads the response into memory. One that is over `cap` bytes, slow or broken is given back.
    fn copy(
        &self,
        response: Res,
        cap: u64,
    ) -> impl Future<Output = CopyResult<Self::Copy, Self::Answer>> + Send;

    /// How many bytes the copy takes, as far as is known.
    fn size(_copy: &Self::Copy) -> u64 {
        0
    }

    /// The answer from a copy that has just come, or has been `kept`.
    fn answer(&self, copy: Self::Copy, kept: Option<Kept>) -> Self::Answer;
}

/// What comes of reading a response into memory.
pub type CopyResult<C, A> = Result<Copied<C, A>, Uncopied<A>>;

/// A response that has been copied.
#[derive(Debug)]
pub struct Copied<C, A> {
    /// What others are answered from.
    pub copy: C,
    /// The response for its own caller, if that costs less than an [answer](Reuse::answer) from the copy.
    pub answer: Option<A>,
}

/// A response that could not be copied. Nothing of it is lost.
#[derive(Debug)]
pub struct Uncopied<A> {
    /// The response.
    pub answer: A,
    /// Whether its body has failed.
    pub is_broken: bool,
}

/// How a copy from a cache stands.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// When its age was zero.
    pub born: Tick,
    /// Whether it is no longer fresh.
    pub is_stale: bool,
}

impl<Res: Clone + Send, R: Classify<Res>, E: Classify<dyn Error>> Reuse<Res> for Plain<R, E> {
    type Copy = Res;
    type Answer = Res;

    #[inline(always)]
    fn pass(&self, response: Res) -> Res {
        response
    }

    #[inline(always)]
    fn copy(&self, response: Res, _: u64) -> impl Future<Output = CopyResult<Res, Res>> + Send {
        std::future::ready(Ok(Copied { copy: response, answer: None }))
    }

    #[inline(always)]
    fn answer(&self, copy: Res, _: Option<Kept>) -> Res {
        copy
    }
}
