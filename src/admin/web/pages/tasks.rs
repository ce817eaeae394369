//! The tasks that match a filter, newest first, a page at a time.

use std::cmp::Reverse;

use axum::http::StatusCode;
use maud::{Markup, html};
use strum::VariantArray;

use super::{
    super::Site,
    Page,
    parts::{count, with_code},
    table::{Dated, Tables},
    task_query::{ANCHORING, ANCHORING_STATES, ANY_CODE, TaskQuery},
};
use crate::{
    contract::Code,
    journal::{self, Filter, State, Tally},
};

const ROWS: usize = 50;

pub fn page(site: &Site, query: TaskQuery) -> anyhow::Result<Page> {
    let query = query.tidied();
    let (status, listing) = match query.filters(site) {
        Ok(filters) => (StatusCode::OK, listing(site, &query, &filters)?),
        Err(error) if error.is::<journal::Error>() => return Err(error),
        Err(error) => {
            let problem = html! { p.problem.lines role="alert" { "Not listed: " (with_code(&format!("{error:#}"))) } };
            (StatusCode::BAD_REQUEST, problem)
        }
    };
    let body = html! {
        section.card {
            div.heading { h1 { "Tasks" } (tabs(&site.context.journal.meta()?.unwrap_or_default(), &query)) }
            (form(&query))
            (listing)
        }
    };
    Ok(Page { status, ..Page::new("Tasks", body) })
}

fn listing(site: &Site, query: &TaskQuery, filters: &[Filter]) -> anyhow::Result<Markup> {
    let mut tasks = Vec::new();
    for filter in filters {
        tasks.extend(site.context.journal.list(filter, ROWS + 1)?);
    }
    tasks.sort_by_key(|task| Reverse(task.position()));
    // A task may have moved from one of the states to the next between two reads.
    tasks.dedup_by_key(|task| task.id);
    let has_more = tasks.len() > ROWS;
    tasks.truncate(ROWS);
    Ok(html! {
        @if tasks.is_empty() { p.empty { "No task here." } }
        @else { (Tables::new(site)?.draw("task", &tasks, Dated::Seen)) }
        @if let Some(last) = tasks.last().filter(|_| has_more) {
            @let older = TaskQuery { before_ms: Some(last.seen_at_ms), before_id: Some(last.id), ..query.clone() };
            p { a rel="next" href=(older.href()) { "Older tasks" } }
        }
    })
}

/// The counts are of all tasks, so they are left out beside a narrower list.
fn tabs(tally: &Tally, query: &TaskQuery) -> Markup {
    let tab = |name: &str, state: &str, states: &[State]| {
        html! {
            a href=(query.in_state(state).href()) aria-current=[(query.state == state).then_some("true")] {
                (name)
                @if !query.is_narrowed() { " " small { (count(states.iter().map(|state| tally.of(*state)).sum())) } }
            }
        }
    };
    html! {
        nav.tabs aria-label="State" {
            (tab("all", "", State::VARIANTS))
            @for state in State::VARIANTS {
                @let name = state.to_string();
                @if *state == State::Stored { (tab(ANCHORING, ANCHORING, &ANCHORING_STATES)) }
                @if !ANCHORING_STATES.contains(state) || query.state == name { (tab(&name, &name, &[*state])) }
            }
        }
    }
}

fn form(query: &TaskQuery) -> Markup {
    let field = |label: &str, name: &str, value: &str, example: &str| {
        html! { label { (label) input type="search" name=(name) value=(value) placeholder=(example) spellcheck="false"; } }
    };
    let choice = |value: &str, label: &str| {
        html! { option value=(value) selected[query.code == value] { (label) } }
    };
    let keeps_state = query.state == ANCHORING || query.state.parse::<State>().is_ok();
    html! {
        form.filters action="/tasks" {
            @if keeps_state { input type="hidden" name="state" value=(query.state); }
            (field("Submitter", "submitter", &query.submitter, "name or first digits"))
            label {
                "Failure"
                select name="code" {
                    (choice("", "with or without"))
                    (choice(ANY_CODE, "any failure"))
                    @for code in Code::VARIANTS.iter().map(Code::to_string) { (choice(&code, &code)) }
                }
            }
            (field("Seen since", "since", &query.since, "12h"))
            (field("Seen before", "until", &query.until, "2027-01-31 08:00"))
            div { button { "Filter" } @if query.is_narrowed() { " " a href="/tasks" { "Clear" } } }
        }
    }
}
