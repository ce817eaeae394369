//! The first page: is it working, what is it doing, and how has it gone lately.

use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    super::Site,
    Page,
    chart::CHARTS,
    events, host,
    parts::count,
    table::{Dated, Tables},
    task_query::{self, ANCHORING, ANCHORING_STATES, ANY_CODE},
};
use crate::{
    actors::Health,
    journal::{Journal, State, Tally, Task},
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
#[serde(deny_unknown_fields)]
pub struct Query {
    #[serde(default)]
    span: Span,
}

pub fn page(site: &Site, Query { span }: Query) -> anyhow::Result<Page> {
    let (context, journal) = (&site.context, &site.context.journal);
    let (health, now_ms) = (context.health.read(Health::clone), journal.now_ms());
    let (tables, anchored) = (Tables::new(site)?, site.anchored_lately.tasks(journal)?);
    let body = html! {
        h1.unseen { "Overview" }
        (tiles(&journal.meta()?.unwrap_or_default()))
        (queue(journal, &tables))
        (host::cards(context, &health))
        (charts(site, span, now_ms))
        section.card {
            div.heading {
                h2 { "Anchored lately" }
                span { a href=(task_query::of_code(ANY_CODE)) { "Tasks with failures" } " · " a href="/tasks" { "All tasks" } }
            }
            @if anchored.is_empty() { p.empty { "None yet. Try " code { "mbongo-worker submit FILE" } "." } }
            @else { (tables.draw("anchored", &anchored, Dated::Anchored)) }
        }
        section.card #events { div.heading { h2 { "Host events" } a href="/events" { "More events" } } (events::list(journal, ROWS)?) }
    };
    Ok(Page::new("Overview", body))
}

fn tiles(tally: &Tally) -> Markup {
    let tile = |label: &str, state: &str, states: &[State]| {
        let tasks: u64 = states.iter().map(|state| tally.of(*state)).sum();
        html! {
            a.card.alarm[states == [State::Parked] && tasks > 0] href={ "/tasks?state=" (state) } {
                b { (count(tasks)) } (label)
            }
        }
    };
    let of_state = |label: &str, state: State| tile(label, &state.to_string(), &[state]);
    html! {
        nav.tiles aria-label="Tasks by state" {
            (of_state("Awaiting input", State::Seen))
            (of_state("Queued", State::Queued))
            (of_state("Running", State::Running))
            (tile("Anchoring", ANCHORING, &ANCHORING_STATES))
            (of_state("Anchored", State::Anchored))
            (of_state("Parked", State::Parked))
            (of_state("Cancelled", State::Cancelled))
        }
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

/// The tasks that run, those that are being anchored, then those that have waited longest.
fn queue(journal: &Journal, tables: &Tables) -> Markup {
    let (head, total) = journal.unfinished(|tasks| {
        let order = |task: &&Task| (task.state != State::Running, task.state == State::Queued, task.position());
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
            @else { (tables.draw("queue", &head, Dated::Seen)) }
        }
    }
}
