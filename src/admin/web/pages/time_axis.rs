//! A task's attempts drawn against time, with the engine's deaths and starts marked across them.

use maud::{Markup, html};

use super::parts::{percent, time_of_day};
use crate::admin::view::{AttemptView, Moment, duration};

const TOP_PX: usize = 26;
const LANE_PX: usize = 46;
const SCALE_PX: usize = 22;
const TICKS: u64 = 4;

const BARS: [(&str, &str); 4] = [("idle wait", "waiting"), ("pale", "prefill"), ("good", "decode"), ("bad", "failed")];

/// The host events that are marked: the event, its sign, its tone and its name.
const MARKS: [(&str, &str, &str, &str); 3] = [
    ("engine_exited", "×", "bad", "engine gone"),
    ("engine_started", "▲", "busy", "engine ready"),
    ("started", "◆", "idle", "host started"),
];

/// An attempt's tone, and a word for how it went.
pub fn outcome(attempt: &AttemptView) -> (&'static str, &'static str) {
    match (attempt.failure_code, attempt.duration_ms) {
        (Some(_), _) => ("bad", "failed"),
        (None, Some(_)) => ("good", "succeeded"),
        (None, None) => ("busy", "running"),
    }
}

struct Axis {
    from_ms: u64,
    length_ms: u64,
}

impl Axis {
    fn offset_ms(&self, at_ms: u64) -> u64 {
        at_ms.saturating_sub(self.from_ms).min(self.length_ms)
    }

    fn x(&self, at_ms: u64) -> String {
        percent(self.offset_ms(at_ms), self.length_ms)
    }

    fn bar(&self, class: &str, from_ms: u64, to_ms: u64) -> Markup {
        let width = percent(self.offset_ms(to_ms).saturating_sub(self.offset_ms(from_ms)), self.length_ms);
        html! { rect.bar.(class) x=(self.x(from_ms)) width=(width) y="20" height="16" {} }
    }
}

pub fn draw(attempts: &[AttemptView], timeline: &[Moment], end_ms: u64) -> Markup {
    let Some(first) = attempts.first() else { return html! {} };
    // A long wait in the queue is cut short, or it would squeeze the attempts into a corner.
    let work_ms = end_ms.saturating_sub(first.started_at_ms);
    let lead_ms = first.queue_ms.min(work_ms / 8);
    let axis = Axis { from_ms: first.started_at_ms - lead_ms, length_ms: lead_ms + work_ms };
    let stored_ms = timeline.iter().rfind(|moment| moment.event == "result_committed").map(|moment| moment.at_ms);
    let lane = |index: usize| format!("translate(0 {})", TOP_PX + index * LANE_PX);
    let bottom_px = TOP_PX + (attempts.len() + usize::from(stored_ms.is_some())) * LANE_PX;
    html! {
        svg.axis height=(bottom_px + SCALE_PX) role="img" aria-label="The attempts against time" {
            (scale(&axis, bottom_px))
            (marks(&axis, timeline, bottom_px))
            @for (index, attempt) in attempts.iter().enumerate() {
                g transform=(lane(index)) { (attempt_lane(&axis, attempt, end_ms)) }
            }
            @if let Some(stored_ms) = stored_ms {
                g transform=(lane(attempts.len())) {
                    (lane_label(html! { "Receipt · " (duration(end_ms.saturating_sub(stored_ms))) }))
                    (axis.bar("memory", stored_ms, end_ms))
                }
            }
        }
        ul.legend {
            @for (tone, name) in BARS { li { span.dot.(tone) {} (name) } }
            @for (_, sign, tone, name) in MARKS { li { span.sign.(tone) { (sign) } (name) } }
        }
    }
}

/// The line leads the eye from the label to a bar that may be far to its right.
fn lane_label(text: Markup) -> Markup {
    html! { text.label y="14" { (text) } line.grid x2="100%" y1="28" y2="28" {} }
}

fn attempt_lane(axis: &Axis, attempt: &AttemptView, end_ms: u64) -> Markup {
    let ((tone, outcome), start_ms) = (outcome(attempt), attempt.started_at_ms);
    let ran_ms = attempt.duration_ms.unwrap_or(end_ms.saturating_sub(start_ms));
    html! {
        (lane_label(html! {
            "Attempt " (attempt.number) " " (outcome) " · " (duration(ran_ms))
            @if let Some(node) = &attempt.node { " · " (node) }
        }))
        (axis.bar("idle wait", start_ms - attempt.queue_ms, start_ms))
        (axis.bar(tone, start_ms, start_ms + ran_ms))
        @if let Some(prefill_ms) = attempt.prefill_ms.filter(|ms| *ms > 0) {
            (axis.bar("pale", start_ms, start_ms + prefill_ms.min(ran_ms)))
        }
    }
}

fn scale(axis: &Axis, bottom_px: usize) -> Markup {
    html! {
        @for tick in 0..=TICKS {
            @let x = percent(tick, TICKS);
            @let anchor = match tick { 0 => "start", TICKS => "end", _ => "middle" };
            line.grid x1=(x) x2=(x) y1=(TOP_PX) y2=(bottom_px) {}
            text.minor[tick % 2 == 1] x=(x) y=(bottom_px) dy="16" text-anchor=(anchor) {
                @if tick == 0 { (time_of_day(axis.from_ms)) } @else { "+" (duration(axis.length_ms * tick / TICKS)) }
            }
        }
    }
}

fn marks(axis: &Axis, timeline: &[Moment], bottom_px: usize) -> Markup {
    html! {
        @for moment in timeline.iter().filter(|moment| moment.at_ms >= axis.from_ms) {
            @if let Some((_, sign, tone, _)) = MARKS.iter().find(|(event, ..)| *event == moment.event) {
                @let x = axis.x(moment.at_ms);
                g.mark.(tone) {
                    title { (moment.text) }
                    line x1=(x) x2=(x) y1="18" y2=(bottom_px) {}
                    text x=(x) y="13" text-anchor="middle" { (sign) }
                }
            }
        }
    }
}
