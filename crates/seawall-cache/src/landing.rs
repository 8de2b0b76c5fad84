//! The end of a leader's call: what is shared with its followers, and what is kept.

use seawall_core::protocol::{Copied, CopyResult, Reuse, Terms, Uncopied};
use seawall_core::time::Tick;
use seawall_core::{BoxError, Degraded, FailureKind, Outcome, Reason, SharedError, degraded};

use crate::engine::{Engine, Place};
use crate::fetch::{Fetch, Fetched};
use crate::life::Life;
use crate::store::Entry;
use crate::{Key, Value};

/// What a leader leaves for its followers.
pub(crate) struct Landing<V> {
    /// `None` if it is not for others, who then each make their own call.
    pub(crate) result: Option<Result<V, SharedError>>,
    /// What it was, if it was no good answer.
    pub(crate) trouble: Option<Outcome>,
    pub(crate) degraded: Option<Degraded>,
}

/// What is known of a call's outcome before its body has been read.
#[derive(Clone, Copy)]
struct Finding {
    trouble: Option<Outcome>,
    degraded: Option<Degraded>,
    /// Any real answer outdates the one before, even if it cannot take its place.
    is_real: bool,
    /// Set if it is to be kept.
    life: Option<Life>,
}

impl Finding {
    fn landing<V>(&self, result: Option<Result<V, SharedError>>) -> Landing<V> {
        Landing { result, trouble: self.trouble, degraded: self.degraded }
    }
}

impl<P, T> Fetch<P, T> {
    /// Shares and keeps the outcome of a call that `began` then, as far as it may be.
    pub(crate) async fn land<K: Key, V: Value, Res>(
        &self,
        engine: &Engine<K, V>,
        seat: Option<Place<'_, K, V>>,
        (result, degraded): (Result<Res, BoxError>, Option<Degraded>),
        began: Tick,
    ) -> Fetched<P::Answer>
    where
        P: Reuse<Res, Copy = V>,
        T: Fn(&Res) -> Terms,
    {
        let (verdict, reason) = Reason::of(&result, &self.protocol);
        let trouble = reason.map(|_| verdict.outcome);
        let pass = |result: Result<Res, _>| Fetched {
            result: result.map(|it| self.protocol.pass(it)),
            trouble,
        };
        // What befell only this caller leaves the call to the next.
        let was_cut_short = verdict.timed_out && verdict.outcome == Outcome::Ignored;
        let was_refused = matches!(trouble, Some(Outcome::Ignored | Outcome::Overload));
        let Some(seat) = seat.filter(|seat| !(was_cut_short || was_refused && seat.is_outranked()))
        else {
            return pass(result);
        };

        let terms = result.as_ref().map_or(Terms::OPEN, &self.terms);
        let is_real = verdict.outcome == Outcome::Success && degraded.or(terms.degraded).is_none();
        let life = (is_real && result.is_ok()).then(|| engine.life_of(&terms, began)).flatten();
        let finding = Finding { trouble, degraded, is_real, life };
        let forget = |key| {
            if is_real {
                engine.store.remove(&key);
            }
        };
        let followed = if life.is_some() { Err(seat) } else { seat.land_alone(forget) };
        let Err(seat) = followed else { return pass(result) };
        let response = match result {
            Ok(response) if terms.is_shared => response,
            Ok(_) => {
                seat.land(forget, || finding.landing(None));
                return pass(result);
            }
            Err(error) => {
                let error = SharedError::new(error);
                seat.land(forget, || finding.landing(Some(Err(error.clone()))));
                return Fetched { result: Err(error.to_error()), trouble };
            }
        };
        let max_body = engine.tuning().settings.max_body.0;
        let copied = degraded::watched(self.protocol.copy(response, max_body)).await;
        self.land_copy(engine, seat, copied, finding)
    }

    /// Shares and keeps a response, if its body could be `copied`.
    fn land_copy<K: Key, V: Value, Res>(
        &self,
        engine: &Engine<K, V>,
        seat: Place<'_, K, V>,
        (copied, in_body): (CopyResult<V, P::Answer>, Option<Degraded>),
        mut finding: Finding,
    ) -> Fetched<P::Answer>
    where
        P: Reuse<Res, Copy = V>,
    {
        let Copied { copy, answer } = match copied {
            Ok(copied) => copied,
            Err(Uncopied { answer, is_broken: true }) => {
                let trouble = Some(Outcome::Failure(FailureKind::Transport));
                return Fetched { result: Ok(answer), trouble };
            }
            // A body that is slow may yet fail, so what is kept stays.
            Err(Uncopied { answer, .. }) => {
                seat.land(drop, || finding.landing(None));
                return Fetched { result: Ok(answer), trouble: finding.trouble };
            }
        };
        finding.degraded = finding.degraded.max(in_body);
        let (life, size) = (finding.life, P::size(&copy) + self.wishes.key_size);
        let entry = life.filter(|_| in_body.is_none()).map(|it| Entry::new(copy.clone(), it, size));
        let keep = |key| match entry {
            Some(entry) => engine.store.keep(key, entry),
            None if finding.is_real && in_body.is_none() => engine.store.remove(&key),
            None => {}
        };
        seat.land(keep, || finding.landing(Some(Ok(copy.clone()))));
        let answer = answer.unwrap_or_else(|| self.protocol.answer(copy, None));
        Fetched { result: Ok(answer), trouble: finding.trouble }
    }
}
