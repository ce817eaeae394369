//! Whether a task submitted now would be run and anchored. `/readyz`, the `ready` metric and the
//! dashboard's banner all say what this says.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode};

use super::Site;
use crate::{actors::Health, certificate_validity::Standing};

/// Why the host is not ready, the gravest reason first. Empty when it is.
pub fn obstacles(health: &Health) -> Vec<String> {
    let when = |holds: bool, reason: &str| holds.then(|| reason.to_owned());
    let about = |subject: &str, problem: Option<&String>| problem.map(|problem| format!("{subject}: {problem}"));
    let chain = &health.chain;
    let has_own_engine = health.engines.values().any(|engine| engine.tag.node.is_none());
    let crash_loop = |losses| {
        format!("work keeps being lost: the host or a node has died {losses} times since a task last finished")
    };
    let others = [
        when(health.stopping, "the host is stopping"),
        when(health.draining, "the host is draining, so registration is closed"),
        certificate_notice(health, |standing| !standing.is_usable()),
        when(health.engines.is_empty(), "no engine is ready"),
        unrunnable_profiles(health),
        health.crash_loop.map(crash_loop),
        about("every node is failing", failure_of_every_node(health)),
        about("no work reaches the fleet", health.fleet_problem.as_ref().filter(|_| !has_own_engine)),
        about("the chain cannot be read", chain.error.as_ref()),
        when(chain.error.is_none() && chain.tip.is_none(), "the chain has not answered yet"),
        chain.stall.clone().filter(|_| chain.error.is_none()),
        chain.lag_problem(),
        chain.backlog_problem(),
        about("receipts are waiting", chain.receipts_problem.as_ref()),
    ];
    let pauses = health.pauses.values().map(|reason| format!("the queue is paused: {reason}"));
    pauses.chain(others.into_iter().flatten()).collect()
}

/// What will become an obstacle unless someone acts.
pub fn warnings(health: &Health) -> Vec<String> {
    certificate_notice(health, |standing| standing == Standing::ExpiresSoon).into_iter().collect()
}

fn certificate_notice(health: &Health, is_meant: fn(Standing) -> bool) -> Option<String> {
    let (validity, standing) = health.certificate.filter(|(_, standing)| is_meant(*standing))?;
    let remedy = match standing {
        Standing::NotYetValid => "check this machine's clock",
        _ => "renew it and run `reload`",
    };
    Some(format!("{}; {remedy}", validity.describe(standing)))
}

fn unrunnable_profiles(health: &Health) -> Option<String> {
    let names = health.unrunnable_profiles().filter(|names| !names.is_empty())?.join(", ");
    Some(format!("no engine can run {names}; start a node with each profile that is served, or retire it"))
}

/// One node's fault, if there is no engine but on nodes that fail.
fn failure_of_every_node(health: &Health) -> Option<&String> {
    let mut fault = None;
    for engine in health.engines.values() {
        fault = Some(health.failing_nodes.get(engine.tag.node.as_ref()?)?);
    }
    fault
}

pub(super) async fn answer(State(site): State<Arc<Site>>) -> (StatusCode, String) {
    let (obstacles, warnings) = site.context.health.read(|health| (obstacles(health), warnings(health)));
    let (status, mut lines) = match obstacles.is_empty() {
        true => (StatusCode::OK, vec!["ready".into()]),
        false => (StatusCode::SERVICE_UNAVAILABLE, obstacles),
    };
    lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    (status, lines.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{
        actors::{EngineHealth, Pause},
        ids::{Generation, SpecDigest},
        journal::EngineTag,
    };

    fn with_engine_on(node: Option<&str>) -> Health {
        let mut health = Health::default();
        let tag = EngineTag { node: node.map(Into::into), generation: Generation(1), preset: "plain".into() };
        health.engines.insert("server-1".into(), EngineHealth { tag, pid: 1, memory_bytes: None });
        health.chain.tip = Some(1);
        health
    }

    #[test]
    fn a_pause_is_named_before_what_follows_from_it() {
        let mut health = with_engine_on(None);
        health.engines.clear();
        health.pause(Pause::Drift, Some("the model changed".into()));
        assert_eq!(obstacles(&health), ["the queue is paused: the model changed", "no engine is ready"]);
    }

    #[test]
    fn a_failing_node_is_an_obstacle_only_if_no_other_engine_is_ready() {
        let failing_nodes = BTreeMap::from([("rack-1".to_owned(), "it dies".to_owned())]);
        let with = |node| obstacles(&Health { failing_nodes: failing_nodes.clone(), ..with_engine_on(node) });
        assert_eq!(with(Some("rack-1")), ["every node is failing: it dies"]);
        assert!(with(Some("rack-2")).is_empty() && with(None).is_empty());
    }

    #[test]
    fn a_profile_needs_an_engine_of_the_host_or_of_a_sound_node_that_has_it() {
        let (note, memo) = (SpecDigest([1; 32]), SpecDigest([2; 32]));
        let mut health = with_engine_on(Some("rack-1"));
        health.served = [("note:v1".into(), note), ("memo:v1".into(), memo)].into();
        health.node_job_specs = [("rack-1".into(), vec![note]), ("rack-2".into(), vec![note, memo])].into();
        let lacks_memo = |health: &Health| obstacles(health).join("\n").starts_with("no engine can run memo:v1;");
        let engine_on = |node| with_engine_on(node).engines["server-1"].clone();
        assert!(lacks_memo(&health));
        health.engines.insert("rack-2/server-1".into(), engine_on(Some("rack-2")));
        assert!(obstacles(&health).is_empty());
        health.failing_nodes.insert("rack-2".into(), "it dies".into());
        assert!(lacks_memo(&health));
        health.engines.insert("own".into(), engine_on(None));
        assert!(obstacles(&health).is_empty());
        health.engines.clear();
        assert_eq!(obstacles(&health), ["no engine is ready"]);
    }

    #[test]
    fn a_host_that_is_far_from_the_tip_is_not_ready() {
        let mut health = with_engine_on(None);
        (health.chain.read, health.chain.tip) = (Some(10), Some(50_010));
        assert_eq!(obstacles(&health), ["the host is catching up, with 50000 blocks still to read"]);
        health.chain.read = Some(50_000);
        assert!(obstacles(&health).is_empty());
    }

    #[test]
    fn a_lost_broker_stops_only_a_host_without_an_engine_of_its_own() {
        let cut_off = |node| obstacles(&Health { fleet_problem: Some("no broker".into()), ..with_engine_on(node) });
        assert_eq!(cut_off(Some("rack-1")), ["no work reaches the fleet: no broker"]);
        assert!(cut_off(None).is_empty());
    }
}
