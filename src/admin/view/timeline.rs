//! The journal's records, put into words.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::{
    ids::TaskId,
    journal::{EngineTag, Entry, Error, Event, History, HostEvent, Journal, Record, Usage},
};

/// A task that waited through more host events than this is shown with the newest of them.
const HOST_RECORDS: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub at_ms: u64,
    /// Null for what happened to the host as a whole.
    pub task_id: Option<TaskId>,
    /// The kind of record, such as `attempt_failed` or `engine_exited`.
    pub event: String,
    pub text: String,
}

impl From<&Entry> for Moment {
    fn from(entry: &Entry) -> Self {
        let (at_ms, task_id, (event, text)) = match entry {
            Entry::Task(id, Record { at_ms, event }) => (*at_ms, Some(*id), (event.into(), task_text(event))),
            Entry::Host(Record { at_ms, event }) => (*at_ms, None, host_text(event)),
        };
        Self { at_ms, task_id, event: event.to_owned(), text }
    }
}

impl Moment {
    pub fn of_task(history: &History) -> impl Iterator<Item = Self> {
        history.records.iter().map(|record| Self::from(&Entry::Task(history.task.id, record.clone())))
    }

    /// The newest host records in a span of time, oldest first.
    pub fn of_host(journal: &Journal, span_ms: std::ops::Range<u64>, limit: usize) -> Result<Vec<Self>, Error> {
        Ok(journal
            .host_records(span_ms, limit)?
            .into_iter()
            .rev()
            .map(|record| (&Entry::Host(record)).into())
            .collect())
    }
}

/// The task's records in their own order, even across a change of the clock, with the host's among them.
pub(super) fn of(journal: &Journal, history: &History) -> Result<Vec<Moment>, Error> {
    let task = &history.task;
    let end_ms = if task.state.is_unfinished() { u64::MAX } else { task.state_since_ms };
    let mut host = Moment::of_host(journal, task.seen_at_ms..end_ms, HOST_RECORDS)?.into_iter().peekable();
    let mut timeline = Vec::new();
    for own in Moment::of_task(history) {
        // Within one millisecond, an engine starts before an attempt does, and dies after.
        let is_earlier = |moment: &Moment| (moment.at_ms, moment.event == "engine_exited") <= (own.at_ms, false);
        timeline.extend(std::iter::from_fn(|| host.next_if(is_earlier)));
        timeline.push(own);
    }
    timeline.extend(host);
    Ok(timeline)
}

fn task_text(event: &Event) -> String {
    match event {
        Event::Seen { height, .. } => format!("task seen in block {height}"),
        Event::Registered { .. } => "input stored; task queued".into(),
        Event::AttemptStarted { number, engine } => format!("attempt {number} started on {}", engine_name(engine)),
        Event::ReaderNoted { revision } => format!("the input is read by revision {revision} of the reader"),
        Event::TrailNoted { number, .. } => format!("attempt {number} left a trail for audits"),
        Event::AttemptFailed { number, failure, .. } => format!("attempt {number} failed: {failure}"),
        Event::AttemptExcused { number } => {
            format!("attempt {number} does not count: work fails without this task too")
        }
        Event::ResultCommitted { number, usage: Usage { output_tokens, .. }, .. } => {
            format!("attempt {number} succeeded; a result of {output_tokens} tokens is stored")
        }
        Event::ReceiptSigned { .. } => "receipt signed".into(),
        Event::ReceiptSent { nonce } => format!("receipt sent with nonce {nonce}"),
        Event::Anchored { height, .. } => format!("receipt anchored in block {height}"),
        Event::Unwound { height } => format!("task taken back to block {height}"),
        Event::Parked { failure } => format!("parked: {failure}"),
        Event::Retried => "retried by the operator".into(),
        Event::Cancelled { by } => format!("cancelled by the {by}"),
        Event::InputExpired => "input expired".into(),
        Event::ResultDeleted { by } => format!("result deleted ({by})"),
    }
}

fn host_text(event: &HostEvent) -> (&'static str, String) {
    match event {
        HostEvent::Started { version } => ("started", format!("host {version} started")),
        HostEvent::Stopped => ("stopped", "host stopped".into()),
        HostEvent::EngineStarted { engine, pid, load_ms } => {
            ("engine_started", format!("{} ready after {}, pid {pid}", engine_name(engine), duration(*load_ms)))
        }
        HostEvent::EngineExited { engine, cause } => {
            ("engine_exited", format!("{} gone: {cause}", engine_name(engine)))
        }
        HostEvent::ActorFailed { actor, cause, restart_in_ms } => {
            ("actor_failed", format!("{actor} failed and restarts in {}: {cause}", duration(*restart_in_ms)))
        }
        HostEvent::Paused { reason } => ("paused", format!("queue paused: {reason}")),
        HostEvent::Resumed => ("resumed", "queue resumed".into()),
        HostEvent::Reloaded { changes, needs_restart, overridden } => {
            let parts = [("changed", changes), ("needs a restart", needs_restart), ("overridden", overridden)];
            let mut text = String::from("settings reloaded");
            for (label, names) in parts.into_iter().filter(|(_, names)| !names.is_empty()) {
                text += &format!("; {label}: {}", names.join(", "));
            }
            ("reloaded", text)
        }
        HostEvent::ReloadRefused { cause } => ("reload_refused", format!("reload refused: {cause}")),
        HostEvent::DrainStarted => ("drain_started", "drain started; registration is closed".into()),
        HostEvent::ChainUnwound { height } => ("chain_unwound", format!("the chain lost the blocks above {height}")),
        HostEvent::ChainLost { cause } => ("chain_lost", format!("the chain cannot be read: {cause}")),
        HostEvent::ChainBack => ("chain_back", "the chain can be read again".into()),
        HostEvent::BlocksStopped { cause } => ("blocks_stopped", cause.clone()),
        HostEvent::BlocksResumed { height } => {
            ("blocks_resumed", format!("the node makes blocks again, and is at block {height}"))
        }
        HostEvent::CertificateExpiring { notice } => ("certificate_expiring", notice.clone()),
        HostEvent::CertificateUnusable { notice } => ("certificate_unusable", notice.clone()),
        HostEvent::CertificateCleared { notice } => ("certificate_cleared", notice.clone()),
        HostEvent::ProfileUnrunnable { profile } => ("profile_unrunnable", format!("no engine can run {profile}")),
        HostEvent::ProfileCleared { profile } => {
            ("profile_cleared", format!("{profile} has an engine again, or is retired"))
        }
        HostEvent::NodeJoined { node } => ("node_joined", format!("node {node} joined")),
        HostEvent::NodeLost { node, cause } => ("node_lost", format!("node {node} lost: {cause}")),
    }
}

fn engine_name(EngineTag { node, generation, .. }: &EngineTag) -> String {
    match node {
        Some(node) => format!("engine {generation} of {node}"),
        None => format!("engine {generation}"),
    }
}

/// RFC 3339 in UTC, to the millisecond.
pub fn time(at_ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(at_ms)).to_string()
}

/// `YYYY-MM-DD` in UTC.
pub fn date(at_ms: u64) -> String {
    time(at_ms)[..10].to_owned()
}

/// A span of time, no finer than a reader needs.
pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", Duration::from_millis(ms).as_secs_f64()),
        _ => humantime::format_duration(Duration::from_secs(ms / 1000)).to_string(),
    }
}
