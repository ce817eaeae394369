//! The first page: is it working, what is it doing, and how has it gone lately.

use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    super::Site,
    Page,
    chart::CHARTS,
    host,
    parts::{count, moments, task_table},
};
use crate::{
    actors::Health,
    admin::view::Moment,
    journal::{Filter, Journal, State, Tally, Task},
};

const ROWS: usize = 8;
const BARS: u64 = 60;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, strum::Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Span {
    #[default]
    Hour,
    Day,
}

impl Span {
    fn minutes_per_bar(self) -> u64 {
        match self {
            Self::Hour => 1,
            Self::Day => 24,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
pub struct Query {
    #[serde(default)]
    span: Span,
}

pub fn page(site: &Site, Query { span }: Query) -> anyhow::Result<Page> {
    let (context, journal) = (&site.context, &site.context.journal);
    let (health, now_ms) = (context.health.read(Health::clone), journal.now_ms());
    let anchored = journal.list(&Filter { state: Some(State::Anchored), ..Filter::default() }, ROWS)?;
    let events = Moment::of_host(journal, 0..u64::MAX, ROWS)?;
    let body = html! {
        h1.unseen { "Overview" }
        (tiles(&journal.meta()?.unwrap_or_default()))
        (host::cards(context, &health))
        (charts(site, span, now_ms))
        (queue(journal, &health, now_ms))
        div.halves {
            section.card {
                div.heading { h2 { "Anchored lately" } a href="/tasks" { "All tasks" } }
                @if anchored.is_empty() { p.empty { "None yet. Try " code { "mbongo-worker submit FILE" } "." } }
                @else { (task_table("anchored", &anchored, &health, now_ms)) }
            }
            section.card { div.heading { h2 { "Host events" } } (moments(events.iter().rev(), now_ms)) }
        }
    };
    Ok(Page::new("Overview", body))
}

fn tiles(tally: &Tally) -> Markup {
    let tiles = [
        ("Awaiting input", State::Seen),
        ("Queued", State::Queued),
        ("Running", State::Running),
        ("Receipt sent", State::Sent),
        ("Anchored", State::Anchored),
        ("Parked", State::Parked),
    ];
    html! {
        nav.tiles aria-label="Tasks by state" { @for (name, state) in tiles {
            a.card.alarm[state == State::Parked && tally.of(state) > 0] href={ "/tasks?state=" (state) } {
                b { (count(tally.of(state))) } (name)
            }
        } }
    }
}

fn charts(site: &Site, span: Span, now_ms: u64) -> Markup {
    let slots = site.trends.slots(now_ms, span.minutes_per_bar(), BARS);
    html! {
        section {
            div.heading {
                h2 { "Last " (span) " " small { (span.minutes_per_bar()) " min a bar" } }
                nav.tabs aria-label="Span of the charts" { @for other in Span::VARIANTS {
                    a href={ "/?span=" (other) } aria-current=[(*other == span).then_some("true")] { (other) }
                } }
            }
            div.thirds { @for chart in &CHARTS { (chart.draw(&slots)) } }
        }
    }
}

/// The tasks in work, then those that have waited longest.
fn queue(journal: &Journal, health: &Health, now_ms: u64) -> Markup {
    let (head, total) = journal.unfinished(|tasks| {
        let order = |task: &&Task| (task.state == State::Queued, task.position());
        let mut head: Vec<_> = tasks.values().collect();
        if head.len() > ROWS {
            head.select_nth_unstable_by_key(ROWS, order);
            head.truncate(ROWS);
        }
        head.sort_by_key(order);
        (head.into_iter().cloned().collect::<Vec<_>>(), tasks.len())
    });
    html! {
        section.card {
            div.heading { h2 { "Queue" @if total > ROWS { " " small { (ROWS) " of " (count(total as u64)) } } } }
            @if head.is_empty() { p.empty { "Nothing is waiting." } }
            @else { (task_table("queue", &head, health, now_ms)) }
        }
    }
}
