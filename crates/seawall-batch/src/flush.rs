//! The task that makes one round's bulk call.

use std::future::poll_fn;
use std::sync::Arc;

use seawall_core::context::CallContext;
use seawall_core::meter::{Event, Meter};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Priority, SharedError, degraded};
use tower_service::Service;

use crate::Matching;
use crate::round::{Member, Round};

/// However its task ends, this empties the round, so that nobody is left waiting in it.
pub(crate) struct Flush<Req, Res> {
    pub(crate) round: Arc<Round<Req, Res>>,
    pub(crate) due: Tick,
    pub(crate) meter: Meter,
}

impl<Req, Res> Drop for Flush<Req, Res> {
    fn drop(&mut self) {
        self.round.take();
    }
}

impl<Req, Res> Flush<Req, Res> {
    pub(crate) async fn run<M, S>(self, mut bulk: S)
    where
        S: Service<Vec<Req>, Error: Into<BoxError>>,
        M: Matching<Req, Res, S::Response>,
    {
        self.round.gather(self.due).await;
        // Readiness comes first, so that those who give up meanwhile are left out too.
        let ready = poll_fn(|cx| bulk.poll_ready(cx).map_err(Into::into)).await;
        let members = self.round.take();
        let Some(context) = joint_context(&members) else { return };
        let (requests, replies): (Vec<_>, Vec<_>) =
            members.into_iter().map(|member| (member.request, member.reply)).unzip();

        let call = async {
            ready?;
            self.meter.count(Event::Flushed);
            let (request, matching) = M::ask(requests);
            let answers = bulk.call(request).await.map_err(Into::into)?;
            Ok(matching.share(answers))
        };
        // A reply fails only if its caller has gone.
        match degraded::watched(context.scope(call)).await {
            (Ok(results), noted) => {
                for (reply, result) in replies.into_iter().zip(results) {
                    let _ = reply.send((result.map_err(Into::into), noted));
                }
            }
            (Err(error), noted) => {
                let error = SharedError::new(error);
                for reply in replies {
                    let _ = reply.send((Err(error.to_error()), noted));
                }
            }
        }
    }
}

/// The context in which no member is worse off than it would be alone.
fn joint_context<Req, Res>(members: &[Member<Req, Res>]) -> Option<CallContext> {
    let contexts = || members.iter().map(|member| member.context);
    let mut joint = contexts().max_by_key(|context| context.expiry.at)?;
    // A probe passes every limit, and must not take a whole batch with it.
    joint.priority = contexts().map(|context| context.priority).max()?.min(Priority::Critical);
    Some(joint)
}
