//! Runs each variant through each trouble, on all cores.

use std::thread;

use http::Response;
use seawall_core::key::KeyBy;
use seawall_core::{BoxError, Degraded, Rejection, RejectionKind, Side, find};
use seawall_sim::{Answer, Results, Scenario, in_parallel};
use seawall_stack::{RulesError, Seawall};

use super::conditions::{Conditions, Trouble};
use super::requests::{Caller, Traffic};
use super::subject::{Protection, STACK, Subject};

/// One way to protect a subject, or none.
pub(super) struct Variant {
    pub(super) label: String,
    pub(super) protection: Option<Protection>,
}

pub(super) struct Plan {
    pub(super) subject: Subject,
    pub(super) variants: Vec<Variant>,
    pub(super) notes: Vec<String>,
}

/// What came of a [`Plan`].
pub(super) struct Study {
    pub(super) subject: Subject,
    pub(super) labels: Vec<String>,
    pub(super) notes: Vec<String>,
    /// With the results in the order of the labels.
    pub(super) troubles: Vec<(Trouble, Vec<Results>)>,
}

pub(super) fn run(
    plans: Vec<Plan>,
    conditions: &Conditions,
    traffic: &Traffic,
) -> Result<Vec<Study>, RulesError> {
    // Variants that are alike, such as every subject's unprotected one, run once.
    let mut distinct: Vec<(Side, &Option<Protection>)> = Vec::new();
    let place = |distinct: &[(_, &Option<Protection>)], it: &Variant| {
        distinct.iter().position(|(_, protection)| **protection == it.protection)
    };
    for plan in &plans {
        for variant in &plan.variants {
            if place(&distinct, variant).is_none() {
                distinct.push((plan.subject.side, &variant.protection));
            }
        }
    }
    // The surge comes first and is the longest, so that the cores finish together.
    let troubles = conditions.troubles();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let results = in_parallel(cores, 0..troubles.len() * distinct.len(), |job| {
        let (side, protection) = distinct[job % distinct.len()];
        let scenario = &troubles[job / distinct.len()].scenario;
        run_one(scenario, side, protection.as_ref(), traffic, conditions.seed)
    });
    let results = results.into_iter().collect::<Result<Vec<_>, _>>()?;

    let study = |Plan { subject, variants, notes }: &Plan| {
        let of_trouble = |all: &[Results]| {
            variants.iter().filter_map(|it| Some(all[place(&distinct, it)?].clone())).collect()
        };
        let results = results.chunks(distinct.len()).map(of_trouble);
        Study {
            subject: subject.clone(),
            labels: variants.iter().map(|it| it.label.clone()).collect(),
            notes: notes.clone(),
            troubles: conditions.troubles().into_iter().zip(results).collect(),
        }
    };
    Ok(plans.iter().map(study).collect())
}

fn run_one(
    scenario: &Scenario,
    side: Side,
    protection: Option<&Protection>,
    traffic: &Traffic,
    seed: u64,
) -> Result<Results, RulesError> {
    let mut requests = traffic.requests(protection.map_or(&[], |it| &it.keys), seed);
    let request = |_| requests();
    let Some(Protection { rules, keys }) = protection else {
        return Ok(scenario.run_with(seed, |backend| backend, request, judge));
    };
    Seawall::from_rules(rules.clone())?;
    // Made again inside the run, so that its clock is the virtual one from the start.
    let wall = || Seawall::from_rules(rules.clone()).expect("it was just made of them");
    Ok(match side {
        Side::Client => {
            scenario.run_with(seed, |it| wall().client(STACK).layer(it), request, judge)
        }
        Side::Server => {
            let server = || {
                keys.iter().fold(wall().server(STACK), |server, key| match key {
                    KeyBy::Custom(key) => {
                        server.key(key, |head| head.extensions.get().map(|it: &Caller| it.0))
                    }
                    _ => server,
                })
            };
            scenario.run_with(seed, |backend| server().layer(backend), request, judge)
        }
    })
}

fn judge<B, E: Into<BoxError>>(result: Result<Response<B>, E>) -> Answer {
    let failure =
        |it: Option<&Rejection>| it.map_or(Answer::Failed, |it| Answer::Rejected(stage(it)));
    match result {
        Err(error) => failure(find(&*error.into())),
        Ok(response) if response.extensions().get::<Degraded>().is_some() => Answer::Degraded,
        Ok(response) if response.status().is_success() => Answer::Served,
        Ok(response) => failure(response.extensions().get()),
    }
}

/// The field of the rules that is behind `rejection`.
fn stage(rejection: &Rejection) -> &'static str {
    match rejection.kind() {
        RejectionKind::RateLimited => "rate_limit",
        RejectionKind::BulkheadFull => "bulkhead",
        RejectionKind::Shed => "shed",
        RejectionKind::Throttled => "throttle",
        RejectionKind::SwitchedOff => "switch",
        RejectionKind::BreakerOpen => "breaker",
        RejectionKind::Marked => "mark",
        kind if kind.is_timeout() => "timeout",
        _ => "other",
    }
}
