//! All tasks or those in one state, newest first, a page at a time.

use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    super::Site,
    Page,
    parts::{count, task_table},
};
use crate::{
    actors::Health,
    ids::TaskId,
    journal::{Filter, State, Tally},
};

const ROWS: usize = 50;

#[derive(Deserialize)]
pub struct Query {
    state: Option<State>,
    /// With `before_id`, the position of the last task on the page before.
    before_ms: Option<u64>,
    #[serde(default)]
    before_id: TaskId,
}

pub fn page(site: &Site, &Query { state, before_ms, before_id }: &Query) -> anyhow::Result<Page> {
    let journal = &site.context.journal;
    let before = before_ms.map(|before_ms| (before_ms, before_id));
    let mut tasks = journal.list(&Filter { state, before, ..Filter::default() }, ROWS + 1)?;
    let has_more = tasks.len() > ROWS;
    tasks.truncate(ROWS);
    let health = site.context.health.read(Health::clone);
    let body = html! {
        section.card {
            div.heading { h1 { "Tasks" } (tabs(&journal.meta()?.unwrap_or_default(), state)) }
            @if tasks.is_empty() { p.empty { "No task here." } }
            @else { (task_table("task", &tasks, &health, journal.now_ms())) }
            @if let Some(last) = tasks.last().filter(|_| has_more) {
                p { a rel="next" href={
                    "/tasks?before_ms=" (last.seen_at_ms) "&before_id=" (last.id)
                    @if let Some(state) = state { "&state=" (state) }
                } { "Older tasks" } }
            }
        }
    };
    Ok(Page::new("Tasks", body))
}

fn tabs(tally: &Tally, shown: Option<State>) -> Markup {
    let current = |state| (state == shown).then_some("true");
    html! {
        nav.tabs aria-label="State" {
            a href="/tasks" aria-current=[current(None)] { "all " small { (count(tally.0.values().sum())) } }
            @for state in State::VARIANTS {
                a href={ "/tasks?state=" (state) } aria-current=[current(Some(*state))] {
                    (state) " " small { (count(tally.of(*state))) }
                }
            }
        }
    }
}
