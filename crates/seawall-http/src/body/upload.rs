use std::sync::Arc;

use http::Request;
use seawall_core::protocol::{Progress, Upload, Uploads};

use super::RequestBody;
use super::timed::Notes;
use crate::{Http, grpc};

/// A request body on its way to the dependency.
pub struct BodyUpload(View);

enum View {
    Stream(Arc<Notes>),
    /// The transport takes all these bytes at once, and sends them out of our sight.
    Whole(u64),
}

impl Upload for BodyUpload {
    fn progress(&self) -> Progress {
        match &self.0 {
            View::Stream(notes) => notes.progress(),
            &View::Whole(unseen) => Progress { unseen, ..Progress::default() },
        }
    }
}

impl<B: RequestBody> Uploads<Request<B>> for Http {
    type Upload = BodyUpload;

    #[inline]
    fn watch(&self, request: &mut Request<B>) -> Option<BodyUpload> {
        let Some(stream) = request.body().as_stream() else {
            let length = request.body().size_hint().lower();
            return (length > 0).then_some(BodyUpload(View::Whole(length)));
        };
        let open_ended = grpc::is_grpc(request.headers());
        Some(BodyUpload(View::Stream(Notes::start(request.body_mut(), stream, open_ended))))
    }
}
