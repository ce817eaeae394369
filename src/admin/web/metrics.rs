//! `/metrics`. Counters follow the journal's records; gauges are read afresh for each scrape, so a
//! node that has left leaves no series behind.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use axum::{
    extract::State as Shared,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::VariantArray;

use super::{Site, obstacles, trends::latency_ms};
use crate::{
    actors::{Health, Pause},
    contract::Code,
    ids::AttemptNo,
    journal::{self, Event, Record, State, Tally, Task},
};

type Label = [(&'static str, String); 1];

fn label(name: &'static str, value: impl ToString) -> Label {
    [(name, value.to_string())]
}

fn seconds(ms: u64) -> f64 {
    Duration::from_millis(ms).as_secs_f64()
}

pub(super) struct Counters {
    attempts: Family<Label, Counter>,
    node_attempts: Family<[(&'static str, String); 2], Counter>,
    tokens: Family<Label, Counter>,
    anchored: Counter,
    queue_wait: Histogram,
    inference: Histogram,
    latency: Histogram,
}

impl Counters {
    const SUCCESS: &str = "OK";

    pub fn new() -> Self {
        // From a quarter of a second to over two hours.
        let histogram = || Histogram::new(exponential_buckets(0.25, 2.0, 16));
        let attempts = Family::<Label, Counter>::default();
        // `increase` misses the first failure of a series that did not exist before it.
        for code in Code::VARIANTS.iter().map(Code::to_string).chain([Self::SUCCESS.into()]) {
            attempts.get_or_create_owned(&label("code", code));
        }
        let (node_attempts, tokens, anchored) = Default::default();
        let (queue_wait, inference, latency) = (histogram(), histogram(), histogram());
        Self { attempts, node_attempts, tokens, anchored, queue_wait, inference, latency }
    }

    /// `task` has had the record applied, and perhaps later ones.
    pub fn count(&self, task: &Task, record: &Record) {
        match record.event {
            Event::AttemptFailed { number, .. } | Event::ResultCommitted { number, .. } => {
                self.count_attempt(task, number);
            }
            Event::Anchored { .. } => {
                self.anchored.inc();
                if let Some(latency_ms) = latency_ms(task) {
                    self.latency.observe(seconds(latency_ms));
                }
            }
            _ => {}
        }
    }

    fn count_attempt(&self, task: &Task, number: AttemptNo) {
        let Some(attempt) = task.attempts.iter().rfind(|attempt| attempt.number == number) else { return };
        let code = attempt.failure.as_ref().map_or(Self::SUCCESS.into(), |failure| failure.code.to_string());
        self.queue_wait.observe(seconds(attempt.started_at_ms.saturating_sub(attempt.queued_at_ms)));
        if let (None, Some(duration_ms)) = (&attempt.failure, attempt.duration_ms()) {
            self.inference.observe(seconds(duration_ms));
        }
        if let Some(usage) = attempt.usage {
            self.tokens.get_or_create(&label("kind", "input")).inc_by(usage.input_tokens.into());
            self.tokens.get_or_create(&label("kind", "output")).inc_by(usage.output_tokens.into());
        }
        if let Some(node) = &attempt.engine.node {
            self.node_attempts.get_or_create(&[("node", node.clone()), ("code", code.clone())]).inc();
        }
        self.attempts.get_or_create(&label("code", code)).inc();
    }

    fn register(&self, registry: &mut Registry) {
        registry.register("attempts", "Attempts that ended, by failure code or OK", self.attempts.clone());
        registry.register("node_attempts", "Attempts that ended on a fleet node", self.node_attempts.clone());
        registry.register("tokens", "Tokens of prompts and of answers", self.tokens.clone());
        registry.register("anchored", "Receipts that reached a block", self.anchored.clone());
        registry.register("queue_wait_seconds", "Wait before an attempt", self.queue_wait.clone());
        registry.register("inference_seconds", "Length of a successful attempt", self.inference.clone());
        registry.register("task_latency_seconds", "Time from registration to anchoring", self.latency.clone());
    }
}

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
    registry.register("fleet_blocked", "1 while no work reaches the fleet", flag(health.fleet_problem.is_some()));
}

fn register_chain(Health { chain, .. }: &Health, registry: &mut Registry) {
    registry.register("chain_up", "1 while the chain can be read", flag(chain.tip.is_some() && chain.error.is_none()));
    let heights = [("tip", chain.tip), ("read", chain.read)].into_iter().filter_map(|(at, height)| Some((at, height?)));
    registry.register("chain_height", "The chain's tip, and the last block read", gauges("at", heights));
    registry.register("receipts_blocked", "1 while receipts cannot be sent", flag(chain.receipts_problem.is_some()));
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

pub(super) async fn answer(Shared(site): Shared<Arc<Site>>) -> Response {
    let mut registry = Registry::with_prefix("mbongo_worker");
    registry.register("build_info", "Always 1", gauges("version", [(env!("CARGO_PKG_VERSION"), 1)]));
    registry.register("start_time_seconds", "When the host started", ConstGauge::new(seconds(site.started_at_ms)));
    site.counters.register(&mut registry);
    register_journal(&site.context.journal, &mut registry);
    site.context.health.read(|health| {
        register_host(health, &mut registry);
        register_engines(health, &mut registry);
        register_chain(health, &mut registry);
    });
    let mut text = String::new();
    match prometheus_text::encode(&mut text, &registry) {
        Ok(()) => ([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
