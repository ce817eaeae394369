//! The host's latest events, each with the tasks whose attempts it cut short.

use maud::{Markup, html};

use super::{
    super::Site,
    page::Page,
    parts::{moment, task_link},
};
use crate::{
    admin::view::Moment,
    contract::Code,
    ids::TaskId,
    journal::{Attempt, Entry, Error, Filter, HostEvent, Journal, Record},
};

/// How many of the failed tasks that were seen before an event are looked at.
const CANDIDATES: usize = 100;
/// The end of an attempt may be journalled this much earlier than the event that ended it.
const SLACK_MS: u64 = 5_000;

/// How many events their own page shows.
const PAGE_EVENTS: usize = 100;

pub fn page(site: &Site) -> anyhow::Result<Page> {
    let body = html! {
        section.card {
            div.heading { h1 { "Host events " small { "the newest " (PAGE_EVENTS) } } }
            (list(&site.context.journal, PAGE_EVENTS)?)
        }
    };
    Ok(Page::new("Host events", body))
}

pub fn list(journal: &Journal, limit: usize) -> Result<Markup, Error> {
    let now_ms = journal.now_ms();
    let mut items = Vec::new();
    for record in journal.host_records(0..u64::MAX, limit)? {
        let tasks = tasks_hit(journal, &record)?;
        let links = html! { @for id in tasks { " · task " (task_link(id)) } };
        items.push(moment(&Moment::from(&Entry::Host(record)), links, now_ms));
    }
    Ok(html! { ol.moments { @for item in items { (item) } } })
}

fn tasks_hit(journal: &Journal, record: &Record<HostEvent>) -> Result<Vec<TaskId>, Error> {
    let slack_ms = match &record.event {
        HostEvent::EngineExited { .. } | HostEvent::NodeLost { .. } | HostEvent::Stopped => SLACK_MS,
        // A host that died left its attempts open, and closes them after this record.
        HostEvent::Started { .. } => 0,
        _ => return Ok(Vec::new()),
    };
    let ran_there = |attempt: &Attempt| match &record.event {
        HostEvent::EngineExited { engine, .. } => *engine == attempt.engine,
        HostEvent::NodeLost { node, .. } => attempt.engine.node.as_ref() == Some(node),
        _ => true,
    };
    let was_hit = |attempt: &Attempt| {
        let until_ms = attempt.ended_at_ms.unwrap_or(0).saturating_add(slack_ms);
        (attempt.started_at_ms..=until_ms).contains(&record.at_ms)
            && ran_there(attempt)
            && attempt.failure.as_ref().is_some_and(|failure| failure.code == Code::InferenceFailed)
    };
    let filter = Filter { code: Some(Code::InferenceFailed), ..Filter::seen_in(0..record.at_ms.saturating_add(1)) };
    let tasks = journal.list(&filter, CANDIDATES)?;
    Ok(tasks.iter().filter(|task| task.failed_attempts().any(was_hit)).map(|task| task.id).collect())
}
