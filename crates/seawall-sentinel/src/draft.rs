//! The rules so far, to which each of Sentinel's is added whole or not at all.

use std::collections::BTreeMap;

use seawall_core::SettingError;
use seawall_core::switch::{Mode, SwitchSettings};
use seawall_stack::{RouteRules, Rules, ServerRules};

use crate::fields::{Fields, Read};
use crate::overlap::Route;
use crate::place::Place;
use crate::report::{Notes, quoted};
use crate::stages::{self, BLOCKED};
use crate::system::System;
use crate::{Kind, Options, authority, degrade, flow, param};

const MOST_FOR_A_PLACE: usize = 100;

#[derive(Default)]
pub(crate) struct Draft {
    system: System,
    /// By their shapes.
    places: BTreeMap<Place, Filled>,
    /// The callers that each resource's flow rules name.
    named_callers: BTreeMap<String, Vec<String>>,
}

#[derive(Clone)]
struct Filled {
    place: Place,
    first_resource: String,
    rules: usize,
    stages: RouteRules,
}

impl Draft {
    /// Takes in a flow rule's caller ahead of time, as a rule for the others may come before it.
    pub(crate) fn expect_caller(&mut self, resource: &str, caller: String) {
        if caller != flow::OTHERS && stages::is_listable(&caller) {
            self.named_callers.entry(resource.into()).or_default().push(caller);
        }
    }

    pub(crate) fn add(
        &mut self,
        (kind, resource): (Kind, Option<&str>),
        fields: &mut Fields<'_>,
        options: &Options,
        notes: &mut Notes,
    ) -> Read<()> {
        if kind == Kind::System {
            return self.system.add(fields, notes);
        }
        let resource = resource.filter(|it| !it.trim().is_empty()).ok_or("it has no `resource`")?;
        let caller = if kind == Kind::Authority { None } else { fields.caller()? };
        note_slips(kind, resource, caller.as_deref(), fields, notes);
        let by_caller = kind == Kind::Authority || (kind == Kind::Flow && caller.is_some());
        let mut place = Place::of(resource, fields.flag("regex")?, notes)?;
        if by_caller || kind == Kind::Param {
            place = place.keyed(&options.server, notes)?;
        }
        let key = &options.caller_key;
        if by_caller {
            stages::note_key(key, "a caller's name", notes);
        } else if caller.is_some() {
            notes.differs("`limitApp` is ignored, as it is by Sentinel in such a rule");
        }

        let mut filled = self.next_state(place, resource, notes)?;
        let stages = &mut filled.stages;
        match (kind, caller) {
            (Kind::Authority, _) => authority::add(stages, fields, key, notes)?,
            (Kind::Degrade, _) => degrade::add(stages, fields, notes)?,
            (Kind::Param, _) => param::add(stages, fields, &filled.place, notes)?,
            (_, None) => flow::for_all(stages, flow::read(fields, notes)?),
            (_, Some(caller)) if caller == flow::OTHERS => {
                let named = self.named_callers.get(resource).map_or(&[][..], Vec::as_slice);
                flow::for_others(stages, flow::read(fields, notes)?, key, named, notes)?;
            }
            (_, Some(caller)) => {
                flow::for_caller(stages, flow::read(fields, notes)?, key, &caller)?
            }
        }
        filled.validate(options).map_err(|error| format!("Seawall cannot hold it: {error}"))?;
        self.places.insert(filled.place.shape(), filled);
        Ok(())
    }

    /// A copy of what is at `place`, for one more rule.
    fn next_state(&self, place: Place, resource: &str, notes: &mut Notes) -> Read<Filled> {
        let Some(filled) = self.places.get(&place.shape()) else {
            let (first_resource, stages) = (resource.into(), RouteRules::default());
            return Ok(Filled { place, first_resource, rules: 1, stages });
        };
        if filled.rules == MOST_FOR_A_PLACE {
            return Err(format!("its resource has {MOST_FOR_A_PLACE} rules already"));
        }
        if filled.first_resource != resource {
            notes.differs(format!("it is one resource with {}", quoted(&filled.first_resource)));
        }
        Ok(Filled { rules: filled.rules + 1, ..filled.clone() })
    }

    pub(crate) fn routes(&self) -> Vec<Route<'_>> {
        let places = self.places.values();
        places.filter_map(|it| Some(Route::new(&it.first_resource, it.place.route()?))).collect()
    }

    pub(crate) fn finish(self, options: &Options) -> Rules {
        let mut rules = Rules::default();
        rules.server.extend(self.system.server().map(|it| (options.server.clone(), it)));
        let mut blocks = rules.server.values().any(|server| !server.switch.is_empty());
        for filled in self.places.into_values() {
            blocks |= filled.stages.switch.is_some();
            filled.put_in(&mut rules, options);
        }
        if blocks {
            rules.switch.insert(BLOCKED.into(), SwitchSettings::default().mode(Mode::Off));
        }
        rules
    }
}

/// What Sentinel takes at its word, though it was hardly meant so.
fn note_slips(
    kind: Kind,
    resource: &str,
    caller: Option<&str>,
    fields: &Fields<'_>,
    notes: &mut Notes,
) {
    if kind != Kind::Authority && !fields.has_any(&["count"]) {
        notes.differs("`count` is missing, which Sentinel takes as 0");
    }
    if resource.trim() != resource {
        notes.differs("the spaces around `resource` are part of its name");
    }
    let is_like = |caller: &str, word| caller != word && caller.trim().eq_ignore_ascii_case(word);
    if caller.is_some_and(|it| is_like(it, "default") || is_like(it, flow::OTHERS)) {
        notes.differs("`limitApp` is one caller's name, as only `default` and `other` are words");
    }
}

impl Filled {
    fn validate(&self, options: &Options) -> Result<(), SettingError> {
        let mut alone = Rules::default();
        self.clone().put_in(&mut alone, options);
        alone.validate()
    }

    fn put_in(self, rules: &mut Rules, options: &Options) {
        let (server, route) = match self.place {
            Place::Client(name) => {
                rules.client.insert(name, stages::as_client(self.stages));
                return;
            }
            Place::Route(route) => (options.server.clone(), route),
            Place::Server(name) => (name, "/*".into()),
        };
        let server =
            rules.server.entry(server).or_insert_with(|| ServerRules::default().shed(None));
        server.route.insert(route, self.stages);
    }
}
