//! `/metrics`. Counters follow the journal's records; gauges are read afresh for each scrape, so a
//! node that has left leaves no series behind.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
};

use axum::{
    extract,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use strum::VariantArray;

use super::{
    counters::{Label, label, seconds},
    obstacles,
    site::Site,
};
use crate::{
    actors::{Health, Pause},
    journal::{self, State, Tally},
};

/// A gauge with one label.
fn gauges<K: ToString>(
    name: &'static str,
    values: impl IntoIterator<Item = (K, u64)>,
) -> Family<Label, Gauge<u64, AtomicU64>> {
    let family = Family::<_, Gauge<_, _>>::default();
    for (key, value) in values {
        family.get_or_create(&label(name, key)).set(value);
    }
    family
}

fn flag(holds: bool) -> ConstGauge {
    ConstGauge::new(holds.into())
}

fn register_host(health: &Health, registry: &mut Registry) {
    registry.register("ready", "1 while /readyz answers 200", flag(obstacles(health).is_empty()));
    registry.register("draining", "1 once a drain has begun", flag(health.draining));
    let pauses = Pause::VARIANTS.iter().map(|pause| (pause, health.pauses.contains_key(pause).into()));
    registry.register("paused", "1 for each reason that pauses the queue", gauges("reason", pauses));

    let up = health.actors.iter().map(|(name, actor)| (name, actor.up.into()));
    registry.register("actor_up", "1 while the actor runs", gauges("actor", up));
    let restarts = Family::<Label, Counter>::default();
    for (name, actor) in &health.actors {
        restarts.get_or_create(&label("actor", name)).inc_by(actor.restarts);
    }
    registry.register("actor_restarts", "Failures of the actor; a server fails when its engine dies", restarts);
}

fn register_engines(health: &Health, registry: &mut Registry) {
    registry.register("engines", "Engines that are ready, the fleet's included", ConstGauge::new(health.engines.len()));
    let memory = health.engines.iter().filter_map(|(name, engine)| Some((name, engine.memory_bytes?)));
    registry.register("engine_memory_bytes", "Resident memory of an engine", gauges("engine", memory));
    let mut nodes = BTreeMap::new();
    for node in health.engines.values().filter_map(|engine| engine.tag.node.as_ref()) {
        *nodes.entry(node).or_default() += 1;
    }
    registry.register("node_engines", "Engines that are ready on a fleet node", gauges("node", nodes));
    let profiles = health.served.iter().map(|(name, spec)| (name, health.engines_for(*spec) as u64));
    registry.register("profile_engines", "Engines that can run a served profile", gauges("profile", profiles));
    registry.register("fleet_blocked", "1 while no work reaches the fleet", flag(health.fleet_problem.is_some()));
}

fn register_chain(Health { chain, .. }: &Health, registry: &mut Registry) {
    registry.register("chain_up", "1 while the chain can be read", flag(chain.tip.is_some() && chain.error.is_none()));
    registry.register("chain_stalled", "1 while the node makes no blocks", flag(chain.stall.is_some()));
    let heights = [("tip", chain.tip), ("read", chain.read)].into_iter().filter_map(|(at, height)| Some((at, height?)));
    registry.register("chain_height", "The chain's tip, and the last block read", gauges("at", heights));
    let lag = ConstGauge::new(chain.lag.unwrap_or(0));
    registry.register("chain_lag_blocks", "How far the node is behind the last block read", lag);
    registry.register("receipts_blocked", "1 while receipts cannot be sent", flag(chain.receipts_problem.is_some()));
}

fn register_certificate(health: &Health, registry: &mut Registry) {
    let Some((validity, standing)) = health.certificate else { return };
    registry.register("certificate_valid", "1 while the front's certificate is in date", flag(standing.is_usable()));
    let expiry = ConstGauge::new(validity.until_s);
    registry.register("certificate_expiry_time_seconds", "When the front's certificate expires", expiry);
}

fn register_journal(journal: &journal::Journal, registry: &mut Registry) {
    // A failing disk is when the other metrics matter most, so it does not fail the scrape.
    if let Ok(tally) = journal.meta::<Tally>().map(Option::unwrap_or_default) {
        let tasks = State::VARIANTS.iter().map(|state| (state, tally.of(*state)));
        registry.register("tasks", "Tasks in the journal", gauges("state", tasks));
    }
    let oldest_ms = journal.unfinished(|tasks| tasks.values().map(|task| task.state_since_ms).min());
    let age_ms = oldest_ms.map_or(0, |since_ms| journal.now_ms().saturating_sub(since_ms));
    let help = "The longest that an unfinished task has been in its present state";
    registry.register("longest_wait_seconds", help, ConstGauge::new(seconds(age_ms)));
}

pub(super) async fn answer(extract::State(site): extract::State<Arc<Site>>) -> Response {
    let mut registry = Registry::with_prefix("mbongo_worker");
    registry.register("build_info", "Always 1", gauges("version", [(env!("CARGO_PKG_VERSION"), 1)]));
    registry.register("start_time_seconds", "When the host started", ConstGauge::new(seconds(site.started_at_ms)));
    site.counters.register(&mut registry);
    register_journal(&site.context.journal, &mut registry);
    site.context.health.read(|health| {
        register_host(health, &mut registry);
        register_engines(health, &mut registry);
        register_chain(health, &mut registry);
        register_certificate(health, &mut registry);
    });
    let mut text = String::new();
    match prometheus_text::encode(&mut text, &registry) {
        Ok(()) => ([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
