//! A feature as a user turns it on, the traffic that it gets, and what must become of that.

use std::any::Any;

use futures_util::future::BoxFuture;
use seawall::{Client, Event, Seawall, ServerLayer};

use crate::backend::{Backend, Mood};
use crate::edge::Edge;
use crate::hosts::{Caller, Host};
use crate::inputs::Shape;

/// The name of the server or the client.
pub(crate) const NAME: &str = "bench";

type Call<'a> = BoxFuture<'a, bool>;
type Prepare = dyn Fn(&Seawall, Host) -> Box<dyn Any> + Sync;

pub(crate) struct Row {
    pub(crate) title: &'static str,
    pub(crate) hosts: Vec<Host>,
    /// The body of the server's or the client's table, and then any other tables. `FOLDER` stands
    /// for an empty folder, and `REDIS` for the URL of a new server.
    pub(crate) rules: String,
    pub(crate) server: fn(ServerLayer) -> ServerLayer,
    pub(crate) client: fn(Client) -> Client,
    /// A layer that is no stage. It goes inside the stack.
    pub(crate) layer: Option<fn(&Seawall, Edge) -> Edge>,
    /// What takes the place of `run_idempotent`.
    pub(crate) function: Option<fn(&Seawall, Backend) -> Caller>,
    pub(crate) around: for<'a> fn(Call<'a>) -> Call<'a>,
    /// What it gives is kept while the calls run.
    pub(crate) prepare: Box<Prepare>,
    pub(crate) resources: u64,

    pub(crate) users: u64,
    pub(crate) shape: Shape,
    pub(crate) header: Option<(&'static str, &'static str)>,
    pub(crate) waiters: Option<u64>,
    /// The backend's mood for the calls that are not timed, and for those that are.
    pub(crate) moods: [Mood; 2],
    pub(crate) warm_up: u64,

    pub(crate) succeeds: bool,
    pub(crate) counts: Option<(&'static str, Event)>,
    /// The least share of the calls for which those two claims must hold.
    pub(crate) share: f64,
    /// Whether the whole call is shown, as it does not do what the bare call does.
    pub(crate) is_whole: bool,
    pub(crate) is_ranked: bool,
}

pub(crate) fn row(title: &'static str, hosts: &[Host], rules: impl Into<String>) -> Row {
    Row {
        title,
        hosts: hosts.into(),
        rules: rules.into(),
        server: |it| it,
        client: |it| it,
        layer: None,
        function: None,
        around: |it| it,
        prepare: Box::new(|_, _| Box::new(())),
        resources: 1,
        users: 1000,
        shape: Shape::Mixed,
        header: None,
        waiters: None,
        moods: [Mood::Well; 2],
        warm_up: 200,
        succeeds: true,
        counts: None,
        share: 1.0,
        is_whole: false,
        is_ranked: true,
    }
}

impl Row {
    pub(crate) fn counts(self, stage: &'static str, event: Event) -> Row {
        Row { counts: Some((stage, event)), ..self }
    }

    /// The stage gives the answer, in place of the backend.
    pub(crate) fn answered(self, stage: &'static str, event: Event) -> Row {
        Row { is_whole: true, ..self.counts(stage, event) }
    }

    pub(crate) fn ended(self, stage: &'static str, event: Event) -> Row {
        Row { succeeds: false, ..self.answered(stage, event) }
    }

    pub(crate) fn rejected(self, stage: &'static str) -> Row {
        self.ended(stage, Event::Rejected)
    }

    /// For claims that depend on chance or on timing.
    pub(crate) fn mostly(self) -> Row {
        Row { share: 0.5, ..self }
    }

    pub(crate) fn unranked(self) -> Row {
        Row { is_ranked: false, ..self }
    }

    pub(crate) fn users(self, users: u64) -> Row {
        Row { users, ..self }
    }

    /// So many users, each of whom has called before.
    pub(crate) fn regulars(self, users: u64) -> Row {
        Row { users, warm_up: users.max(self.warm_up), ..self }
    }

    /// No user calls twice.
    pub(crate) fn strangers(self) -> Row {
        self.users(1 << 40)
    }

    /// Strangers, after enough of them to fill a cache of the default size and its table of paths.
    pub(crate) fn evicting(self) -> Row {
        Row { warm_up: 30_000, ..self.strangers() }
    }

    pub(crate) fn shape(self, shape: Shape) -> Row {
        Row { shape, ..self }
    }

    pub(crate) fn header(self, name: &'static str, value: &'static str) -> Row {
        Row { header: Some((name, value)), ..self }
    }

    /// So many calls at once. Their time includes that of their tasks.
    pub(crate) fn waiters(self, waiters: u64) -> Row {
        Row { waiters: Some(waiters), ..self.mostly().unranked() }
    }

    pub(crate) fn mood(self, mood: Mood) -> Row {
        Row { moods: [mood; 2], ..self }
    }

    /// The backend is well until the timing begins.
    pub(crate) fn then(self, mood: Mood) -> Row {
        Row { moods: [Mood::Well, mood], ..self }
    }

    pub(crate) fn layer(self, layer: fn(&Seawall, Edge) -> Edge) -> Row {
        Row { layer: Some(layer), ..self }
    }

    pub(crate) fn function(self, function: fn(&Seawall, Backend) -> Caller) -> Row {
        Row { function: Some(function), ..self }
    }

    pub(crate) fn prepare<T: 'static>(self, prepare: fn(&Seawall, Host) -> T) -> Row {
        Row { prepare: Box::new(move |wall, host| Box::new(prepare(wall, host))), ..self }
    }
}
