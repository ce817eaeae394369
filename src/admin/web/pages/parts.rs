//! Small pieces that several pages use.

use indicatif::{HumanBytes, HumanCount};
use maud::{Markup, html};

use super::super::trends::latency_ms;
use crate::{
    actors::Health,
    admin::view::{self, Moment, SHORT_ID},
    journal::{State, Task},
};

pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

pub fn bytes(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

pub fn short(id: impl std::fmt::Display) -> String {
    format!("{id:.SHORT_ID$}")
}

/// A part of an SVG's width or height. Drawing in percent keeps text at its size on any screen.
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// `HH:MM:SS`.
pub fn time_of_day(at_ms: u64) -> String {
    view::time(at_ms)[11..19].to_owned()
}

/// The time of day, with the date unless it is today's.
pub fn when(at_ms: u64, now_ms: u64) -> Markup {
    let exact = view::time(at_ms);
    let date = &exact[..10];
    html! {
        time datetime=(exact) title=(exact) {
            @if !view::time(now_ms).starts_with(date) { (date) " " }
            (time_of_day(at_ms))
        }
    }
}

pub fn badge(state: State) -> Markup {
    let tone = match state {
        State::Anchored => "good",
        State::Parked => "bad",
        State::Running | State::Stored | State::Signed | State::Sent => "busy",
        State::Seen | State::Queued | State::Cancelled => "idle",
    };
    html! { span.badge.(tone) { (state) } }
}

/// A hint, with what stands between backticks set as code.
pub fn hint(text: &str) -> Markup {
    html! {
        p.hint { @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        } }
    }
}

/// How far the attempt that runs has come.
pub fn progress(health: &Health, task: &Task) -> Option<String> {
    let progress = *health.running.get(&task.id).filter(|_| task.state == State::Running)?.borrow();
    let place = task.attempts.last()?.engine.node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
    Some(match progress.output_tokens {
        0 => format!("reading the input{place}"),
        tokens => format!("writing token {tokens}{place}"),
    })
}

/// `name` keeps the ids of rows apart when a page has two tables.
pub fn task_table(name: &str, tasks: &[Task], health: &Health, now_ms: u64) -> Markup {
    html! {
        table.tasks {
            thead { tr {
                th { "Task" } th { "State" } th { "Seen" } th.number { "Attempts" } th.number { "Time" } th { "Note" }
            } }
            tbody { @for task in tasks { (task_row(name, task, health, now_ms)) } }
        }
    }
}

fn task_row(table: &str, task: &Task, health: &Health, now_ms: u64) -> Markup {
    let registration = task.registration.filter(|_| task.state.is_unfinished());
    let time_ms = latency_ms(task).or(registration.map(|registration| now_ms.saturating_sub(registration.at_ms)));
    html! {
        tr id={ (table) "-" (task.id) } {
            td { a.id href={ "/tasks/" (task.id) } { (short(task.id)) } }
            td { (badge(task.state)) }
            td { (when(task.seen_at_ms, now_ms)) }
            td.number { (task.attempts.len()) }
            td.number { @if let Some(time_ms) = time_ms { (view::duration(time_ms)) } }
            td.note {
                @if let Some(progress) = progress(health, task) { (progress) }
                @else if let Some(anchor) = task.anchor { "receipt in block " (count(anchor.height)) }
                @else if let Some(failure) = task.last_failure() { (failure) }
            }
        }
    }
}

pub fn tone_of(moment: &Moment) -> &'static str {
    match moment.event.as_str() {
        "attempt_failed" | "parked" | "engine_exited" | "actor_failed" | "paused" | "chain_unwound" => "bad",
        "result_committed" | "anchored" | "resumed" => "good",
        "engine_started" | "started" => "busy",
        _ => "idle",
    }
}

pub fn moments<'a>(moments: impl Iterator<Item = &'a Moment>, now_ms: u64) -> Markup {
    html! {
        ol.moments { @for moment in moments {
            li { (when(moment.at_ms, now_ms)) span.dot.(tone_of(moment)) {} span { (moment.text) } }
        } }
    }
}
