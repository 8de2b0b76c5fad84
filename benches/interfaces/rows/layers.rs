//! Features that are no stage: layers inside the default stack, and functions of their own.

use std::future::ready;
use std::io;

use futures_util::FutureExt;
use seawall::Event::{Admitted, Diverted, Queued, Success};
use seawall::http::{HttpKeys, HttpWrites};
use seawall::{Http, Seawall, Status};
use tokio::runtime::Handle;
use tower::Layer;

use super::*;
use crate::backend::Backend;
use crate::edge::Edge;
use crate::hosts::{Caller, caller};
use crate::inputs::Shape::Writes;
use crate::row::row;

/// reqwest takes no layers.
const TOWER_CLIENTS: &[Host] = &[HyperClient, TonicClient];
const TOWERS: &[Host] = &[Axum, TonicServer, HyperServer, HyperClient, TonicClient];

fn down(wall: &Seawall, _: Host) {
    wall.registry().resource("database").set_override(Status::down("for the benchmark"), None);
}

fn open(wall: &Seawall) -> seawall::write_behind::WriteBehind {
    Handle::current().block_on(wall.write_behind("queue")).unwrap()
}

/// A queue takes writes only once it has a drain. That is paused, so only the way in is timed.
fn drain_later(wall: &Seawall, host: Host) {
    open(wall).pause();
    if host != Function {
        open(wall).drain_to(HttpWrites::<axum::body::Body>::new(), axum::Router::<()>::new());
    }
}

fn written(wall: &Seawall, backend: Backend) -> Caller {
    let function = open(wall).function(|&user: &u64| Some(user), move |_, _| backend.work());
    caller(function, |function, user| function.write(user).map(|it| it.is_ok()).boxed())
}

fn write_behind(title: &'static str, rules: &str) -> Row {
    row(
        title,
        &[Function, Axum, HyperServer, HyperClient],
        format!("[write_behind.queue]\n{rules}"),
    )
    .shape(Writes)
    .prepare(drain_later)
    .layer(|wall, inner| Edge::new(open(wall).layer(HttpWrites::new()).layer(inner)))
    .function(written)
}

pub(super) fn rows() -> Vec<Row> {
    let guard = |title| {
        row(title, SERVERS, "")
            .prepare(|wall, _| drop(wall.registry().resource("database")))
            .layer(|wall, inner| Edge::new(wall.guard(["database"]).layer(inner)))
    };
    let check = |title, rules| {
        row(title, SERVERS, format!("[check.bodies]\n{rules}"))
            .shape(Writes)
            .layer(|wall, inner| Edge::new(wall.check("bodies").layer(inner)))
    };
    let switch = |title, rules| {
        row(title, &[&[Function], SERVERS].concat(), format!("[switch.part]\n{rules}"))
            .layer(|wall, inner| Edge::new(wall.switched("part").layer(inner)))
            .function(|wall, backend| {
                caller((wall.switch("part"), backend), |(switch, backend), _| {
                    switch.run(backend.work()).map(|it| it.is_some()).boxed()
                })
            })
    };
    let defer = |title| {
        row(title, TOWERS, "[defer.later]\nneeds = 'database'\nqueue = 0")
            .prepare(|wall, _| drop(wall.registry().resource("database")))
            .layer(|wall, inner| Edge::new(wall.defer("later").layer().layer(inner)))
    };
    let marks = |title| {
        row(title, &[Function], "").function(|wall, backend| {
            let marks = wall.marks("items");
            marks.mark(0, "for the benchmark");
            caller((marks, backend), |(marks, backend), user| {
                marks.run(user, backend.work()).map(|it| it.is_ok()).boxed()
            })
        })
    };
    let queued = |title, rules| Row { warm_up: 16, ..write_behind(title, rules) };
    vec![
        guard("Guard"),
        guard("Refused by a guard").prepare(down).rejected("guard"),
        check("Check of bodies", "max_body = '64KiB'\ncontent_types = 'application/*'"),
        check("Refused by a check", "content_types = 'image/*'").rejected("check"),
        switch("Switch for a part", "pressure = 'high'"),
        Row {
            succeeds: false,
            is_whole: true,
            ..switch("Part that is switched off", "mode = 'off'")
        },
        defer("Deferral").counts("defer", Admitted),
        defer("Refused by a deferral").prepare(down).rejected("defer"),
        marks("Marks for items").strangers().counts("mark", Success),
        marks("Refused by an item's mark").users(1).rejected("mark"),
        row("Gray routing", TOWERS, "[gray.new]\nshare = '90%'\nkey = 'cookie:sid'")
            .layer(|wall, inner| {
                Edge::new(wall.gray("new").layer(HttpKeys::default(), inner.clone()).layer(inner))
            })
            .counts("gray", Diverted)
            .mostly(),
        row("Connection reset", TOWER_CLIENTS, "").counts("reset", Success).layer(|wall, inner| {
            let connect = move || ready(io::Result::Ok(inner.clone()));
            Edge::new(wall.reset("link").connect(Http::new(), connect))
        }),
        row("Outlier ejection", TOWER_CLIENTS, "").counts("outlier", Success).layer(
            |wall, inner| {
                Edge::new(wall.outliers("set").instance("one").member(inner, Http::new()))
            },
        ),
        row("Own runtime", TOWERS, "")
            .counts("isolate", Admitted)
            .unranked()
            .layer(|wall, inner| Edge::new(wall.isolate("apart").layer(Http::new()).layer(inner))),
        row("Blocking pool", &[Function], "").counts("pool", Admitted).unranked().function(
            |wall, _| {
                caller(wall.pool("apart"), |pool, user| {
                    pool.run(move |_| io::Result::Ok(user)).map(|it| it.is_ok()).boxed()
                })
            },
        ),
        write_behind("Write-behind, direct", "file = 'FOLDER/queue'")
            .counts("write_behind", Admitted),
        queued("Write-behind, queued in a file", "file = 'FOLDER/queue'\nalways = true")
            .waiters(64)
            .answered("write_behind", Queued),
        queued(
            "Write-behind, queued in Redis",
            "redis = true\nalways = true\n[redis]\nurl = 'REDIS'",
        )
        .waiters(64)
        .answered("write_behind", Queued),
    ]
}
