//! Following a changing set of instances.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::pin::Pin;
use std::sync::Weak;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use pin_project_lite::pin_project;
use tower::discover::{Change, Discover};

use crate::instance::{Instance, Membership};
use crate::{Member, Outliers};

pin_project! {
    /// A `Discover` whose services are [`Member`]s. See [`Outliers::discover`].
    pub struct Discovered<D: Discover, P> {
        #[pin]
        discover: D,
        outliers: Outliers,
        protocol: P,
        // Weak, so that a service which the balancer discards stops counting too.
        members: HashMap<D::Key, Weak<Membership>>,
    }
}

impl<D: Discover, P> Discovered<D, P> {
    pub(crate) fn new(outliers: Outliers, discover: D, protocol: P) -> Self {
        Discovered { discover, outliers, protocol, members: HashMap::new() }
    }
}

impl<D: Discover<Key: Hash + Clone + Debug>, P: Clone> Stream for Discovered<D, P> {
    type Item = Result<Change<D::Key, Member<D::Service, P>>, D::Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.project();
        let change = match ready!(this.discover.poll_discover(cx)?) {
            None => return Poll::Ready(None),
            Some(Change::Remove(key)) => {
                this.members.remove(&key).and_then(|old| old.upgrade()).inspect(|old| old.leave());
                Change::Remove(key)
            }
            Some(Change::Insert(key, service)) => {
                // Some sources announce every instance at each refresh, which must not pardon it.
                let known = this.members.get(&key).and_then(Weak::upgrade).map(Instance);
                let join = || this.outliers.instance(format!("{key:?}").trim_matches('"'));
                let instance = known.unwrap_or_else(join);
                this.members.insert(key.clone(), instance.membership());
                Change::Insert(key, instance.member(service, this.protocol.clone()))
            }
        };
        Poll::Ready(Some(Ok(change)))
    }
}
