//! Small pieces that several pages use.

use indicatif::{HumanBytes, HumanCount};
use maud::{Markup, html};

pub use crate::id_prefix::short;
use crate::{
    actors::Health,
    admin::view::{self, Moment},
    ids::TaskId,
    journal::{State, Task},
};

pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

pub fn bytes(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

pub fn task_link(id: TaskId) -> Markup {
    html! { a.id href={ "/tasks/" (id) } { (short(id)) } }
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
    let date = view::date(at_ms);
    html! {
        time datetime=(exact) title=(exact) {
            @if view::date(now_ms) != date { (date) " " }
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

/// A text with what stands between backticks set as code.
pub fn with_code(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() {
        @if index % 2 == 1 { code { (piece) } } @else { (piece) }
    } }
}

pub fn hint(text: &str) -> Markup {
    html! { p.hint { (with_code(text)) } }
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

pub fn tone_of(moment: &Moment) -> &'static str {
    match moment.event.as_str() {
        "attempt_failed" | "parked" | "engine_exited" | "actor_failed" | "paused" | "chain_unwound" => "bad",
        "chain_lost" | "blocks_stopped" | "certificate_unusable" | "profile_unrunnable" | "node_lost" => "bad",
        "certificate_expiring" | "reload_refused" => "warn",
        "chain_back" | "blocks_resumed" | "certificate_cleared" | "profile_cleared" => "good",
        "result_committed" | "anchored" | "resumed" => "good",
        "engine_started" | "started" | "node_joined" => "busy",
        _ => "idle",
    }
}

/// An item of an `ol.moments`, with `more` after its text.
pub fn moment(moment: &Moment, more: Markup, now_ms: u64) -> Markup {
    html! { li { (when(moment.at_ms, now_ms)) span.dot.(tone_of(moment)) {} span { (moment.text) (more) } } }
}
