//! Whatever a streamed request body does, each attempt's relay of it does the same.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::BoxBody;
use seawall_core::BoxError;
use seawall_core::protocol::{Replay, Upload, UploadState, Uploads};
use seawall_http::Http;

type Boxed = BoxBody<Bytes, BoxError>;

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Data(Bytes),
    Wait,
    Trailers,
    Fail,
}

fn length<'a>(steps: impl IntoIterator<Item = &'a Step>) -> u64 {
    steps.into_iter().map(|step| if let Step::Data(it) = step { it.len() as u64 } else { 0 }).sum()
}

struct Script {
    steps: VecDeque<Step>,
    announces_end: bool,
}

impl Body for Script {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Poll::Ready(match self.steps.pop_front() {
            Some(Step::Wait) => return Poll::Pending,
            Some(Step::Data(data)) => Some(Ok(Frame::data(data))),
            Some(Step::Trailers) => Some(Ok(Frame::trailers(HeaderMap::new()))),
            Some(Step::Fail) => Some(Err("scripted".into())),
            None => None,
        })
    }

    fn is_end_stream(&self) -> bool {
        self.announces_end && self.steps.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(length(&self.steps))
    }
}

fn replay() -> impl Replay<Request<Boxed>, Response<Boxed>> {
    Http::new()
}

/// The bodies of one request's attempts, as a retry and a timeout make them.
fn attempts(script: Script, cap: u64) -> impl Iterator<Item = Boxed> {
    let mut first = Request::new(Boxed::new(script));
    let mut kept = replay().keep(&mut first, cap).unwrap();
    let later = std::iter::from_fn(move || replay().again(&mut kept, 1));
    [first].into_iter().chain(later).map(|mut request| {
        assert!(Http::new().watch(&mut request).is_some());
        request.into_body()
    })
}

/// Polls as a transport does, at most `polls` times. Returns whether the body came to its end.
fn follows(body: &mut Boxed, mut expected: &[Step], polls: usize) -> bool {
    for _ in 0..polls {
        assert_eq!(body.size_hint().exact(), Some(length(expected)));
        let poll = match body.is_end_stream() {
            true => Poll::Ready(None),
            false => Pin::new(&mut *body).poll_frame(&mut Context::from_waker(Waker::noop())),
        };
        let step = match poll {
            Poll::Pending => continue,
            Poll::Ready(Some(Ok(frame))) => {
                Some(frame.into_data().map_or(Step::Trailers, Step::Data))
            }
            Poll::Ready(next) => next.map(|_| Step::Fail),
        };
        assert_eq!(step.as_ref(), expected.split_off_first());
        if matches!(step, None | Some(Step::Fail)) {
            return true;
        }
    }
    false
}

#[test]
fn every_attempt_gets_the_same_frames_and_a_true_size() {
    let (mut random, mut replays) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..20_000 {
        let step = |number| match random.u8(..4) {
            0 => Step::Wait,
            _ => Step::Data(vec![number; random.usize(..8)].into()),
        };
        let mut steps = VecDeque::from_iter((0..5).map(step));
        steps.truncate(random.usize(1..=5));
        steps.extend(random.choice([Some(Step::Trailers), Some(Step::Fail), None, None]).flatten());
        let expected = Vec::from_iter(steps.iter().filter(|it| **it != Step::Wait).cloned());
        let cap = random.u64(..30);
        let is_replayable = length(&expected) <= cap && !expected.contains(&Step::Fail);

        let mut bodies = attempts(Script { steps, announces_end: random.bool() }, cap);
        let mut body = bodies.next().unwrap();
        for _ in 0..3 {
            let is_over = follows(&mut body, &expected, random.usize(..10));
            let again = bodies.next();
            if is_replayable || is_over {
                assert_eq!(again.is_some(), is_replayable, "{expected:?} within {cap}");
            }
            let Some(again) = again else { break };
            (body, replays) = (again, replays + 1);
        }
    }
    assert!(replays > 20_000, "{replays}");
}

#[test]
fn a_body_of_one_frame_says_with_it_that_it_has_ended() {
    let steps = [Step::Data("only".into())];
    let mut bodies = attempts(Script { steps: steps.clone().into(), announces_end: false }, 100);
    for _ in 0..2 {
        let mut body = bodies.next().unwrap();
        follows(&mut body, &steps, 1);
        assert!(body.is_end_stream());
    }
}

#[test]
fn a_timeout_outside_a_retry_blames_the_source_only_once_the_transport_waits_for_it() {
    let first = Step::Data("first".into());
    let steps = [first.clone(), Step::Wait, Step::Wait].into();
    let mut request = Request::new(Boxed::new(Script { steps, announces_end: false }));
    let upload = Http::new().watch(&mut request).unwrap();
    let _kept = replay().keep(&mut request, 100).unwrap();

    follows(request.body_mut(), &[first], 1);
    assert_eq!(upload.progress().state, UploadState::AtRest);
    follows(request.body_mut(), &[], 1);
    assert_eq!(upload.progress().state, UploadState::AwaitingSource);
}
