//! One task: what became of it, each attempt with its cause, and what to do next.

use maud::{Markup, html};

use super::{
    super::Site,
    Page,
    parts::{badge, count, hint, moment, progress, when},
    task_query, time_axis,
};
use crate::{
    admin::view::{self, Action, AttemptView, Detail, TaskView, duration},
    contract::Code,
    id_prefix::short,
    journal::{Error, State},
};

/// Attempts that are the host's fault have no limit. The timeline still lists the earlier ones.
const SHOWN_ATTEMPTS: usize = 20;

pub fn page(site: &Site, prefix: &str) -> anyhow::Result<Page> {
    let journal = &site.context.journal;
    let id = view::find(journal, prefix)?;
    let stored = journal.task(id)?.ok_or(Error::Unknown(id))?;
    let (Detail { task, timeline }, now_ms) = (Detail::read(journal, id)?, journal.now_ms());
    let attempts = &task.attempts[task.attempts.len().saturating_sub(SHOWN_ATTEMPTS)..];
    let progress = site.context.health.read(|health| progress(health, &stored));
    let end_ms = if stored.state.is_unfinished() { now_ms } else { stored.state_since_ms };
    let body = html! {
        (summary(site, &task, now_ms))
        @if !attempts.is_empty() {
            section.card { h2 { "Attempts in time" } (time_axis::draw(attempts, &timeline, end_ms)) }
        }
        div.halves {
            div.stack { @for attempt in attempts { (attempt_card(attempt, progress.as_deref())) } }
            section.card {
                div.heading { h2 { "Timeline" } }
                ol.moments { @for step in &timeline { (moment(step, html! {}, now_ms)) } }
            }
        }
    };
    Ok(Page::new(format!("Task {}", short(id)), body))
}

fn summary(site: &Site, task: &TaskView, now_ms: u64) -> Markup {
    html! {
        section.card {
            div.heading { h1 { "Task " span.id { (short(task.task_id)) } } (badge(task.state)) }
            @if let (State::Parked, Some(code), Some(cause)) = (task.state, task.failure_code, &task.cause) {
                (failure(code, cause))
            }
            @if let Some(text) = &task.hint { (hint(text)) }
            @for action in &task.actions { (command(*action, &action.command(task.task_id, &site.data_dir))) }
            dl.facts {
                dt { "Id" } dd.id { (task.task_id) }
                dt { "Submitter" } dd {
                    @if let Some(name) = site.client_names().of(task.submitter) { (name) " " }
                    a.id href=(task_query::of_submitter(task.submitter)) { (task.submitter) }
                }
                @if let Some((profile, model)) = task.profile.as_ref().zip(task.model.as_ref()) {
                    dt { "Profile" } dd { (profile) " on " (model) }
                }
                @if let Some(digest) = task.job_spec { dt { "Job spec" } dd.id { (digest) } }
                dt { "Seen" } dd {
                    (when(task.seen_at_ms, now_ms))
                    @if let Some(height) = task.task_height { " in block " (count(height)) }
                }
                @if let Some(commitment) = task.output_commitment { dt { "Commitment" } dd.id { (commitment) } }
                @if let Some(height) = task.receipt_height { dt { "Receipt" } dd { "in block " (count(height)) } }
            }
        }
    }
}

fn command(action: Action, line: &str) -> Markup {
    let purpose = match action {
        Action::Retry => "To go on with it",
        Action::Cancel => "To give it up for good",
    };
    html! {
        div.command {
            span { (purpose) } code { (line) }
            button.copy type="button" aria-label={ "Copy the command to " (action) } { "Copy" }
        }
    }
}

fn failure(code: Code, cause: &str) -> Markup {
    html! { p.problem { b { (code) } ": " (cause) } }
}

fn attempt_card(attempt: &AttemptView, progress: Option<&str>) -> Markup {
    let (tone, outcome) = time_axis::outcome(attempt);
    let phases = [
        ("Prefill", attempt.prefill_ms.zip(attempt.input_tokens)),
        ("Decode", attempt.decode_ms.zip(attempt.output_tokens)),
    ];
    html! {
        section.card {
            div.heading { h2 { "Attempt " (attempt.number) } span.badge.(tone) { (outcome) } }
            @if let (Some(code), Some(cause)) = (attempt.failure_code, &attempt.cause) { (failure(code, cause)) }
            @else if let Some(cause) = &attempt.cause { p { (cause) } }
            @if let Some(text) = &attempt.hint { (hint(text)) }
            dl.facts {
                dt { "Engine" } dd {
                    "generation " (attempt.generation) " on " (attempt.node.as_deref().unwrap_or("this host"))
                    ", preset " (attempt.preset)
                }
                dt { "Waited" } dd { (duration(attempt.queue_ms)) }
                @if let Some(duration_ms) = attempt.duration_ms { dt { "Ran" } dd { (duration(duration_ms)) } }
                @else if let Some(progress) = progress { dt { "Now" } dd { (progress) } }
                @for (name, cost) in phases { @if let Some((ms, tokens)) = cost {
                    dt { (name) } dd { (duration(ms)) " for " (count(tokens.into())) " tokens" }
                } }
            }
        }
    }
}
