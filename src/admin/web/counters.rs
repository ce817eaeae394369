//! The metrics that follow the journal's records.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::VariantArray;

use super::trends::latency_ms;
use crate::{
    contract::Code,
    ids::AttemptNo,
    journal::{Event, Record, Task},
};

pub type Label = [(&'static str, String); 1];

pub fn label(name: &'static str, value: impl ToString) -> Label {
    [(name, value.to_string())]
}

pub fn seconds(ms: u64) -> f64 {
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
        Self {
            attempts,
            node_attempts: Family::default(),
            tokens: Family::default(),
            anchored: Counter::default(),
            queue_wait: histogram(),
            inference: histogram(),
            latency: histogram(),
        }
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

    pub fn register(&self, registry: &mut Registry) {
        registry.register("attempts", "Attempts that ended, by failure code or OK", self.attempts.clone());
        registry.register("node_attempts", "Attempts that ended on a fleet node", self.node_attempts.clone());
        registry.register("tokens", "Tokens of prompts and of answers", self.tokens.clone());
        registry.register("anchored", "Receipts that reached a block", self.anchored.clone());
        registry.register("queue_wait_seconds", "Wait before an attempt", self.queue_wait.clone());
        registry.register("inference_seconds", "Length of a successful attempt", self.inference.clone());
        registry.register("task_latency_seconds", "Time from registration to anchoring", self.latency.clone());
    }
}
