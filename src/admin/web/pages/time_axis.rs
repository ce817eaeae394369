//! A task's attempts drawn against time, with the engine's deaths and starts marked across them.

use std::ops::Range;

use maud::{Markup, html};

use super::{
    parts::{percent, time_of_day},
    scale::{Scale, length_ms},
};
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
        _ if attempt.abandoned => ("idle", "stopped"),
        (Some(_), _) => ("bad", "failed"),
        (None, Some(_)) => ("good", "succeeded"),
        (None, None) => ("busy", "running"),
    }
}

struct Axis(Scale);

impl Axis {
    fn x(&self, at_ms: u64) -> String {
        percent(self.0.offset(at_ms), self.0.width())
    }

    fn width(&self, from_ms: u64, to_ms: u64) -> String {
        percent(self.0.offset(to_ms).saturating_sub(self.0.offset(from_ms)), self.0.width())
    }

    fn bar(&self, class: &str, from_ms: u64, to_ms: u64) -> Markup {
        html! { rect.bar.(class) x=(self.x(from_ms)) width=(self.width(from_ms, to_ms)) y="20" height="16" {} }
    }
}

fn run_of(attempt: &AttemptView, end_ms: u64) -> Range<u64> {
    attempt.started_at_ms..attempt.duration_ms.map_or(end_ms, |duration_ms| attempt.started_at_ms + duration_ms)
}

pub fn draw(attempts: &[AttemptView], timeline: &[Moment], end_ms: u64) -> Markup {
    let Some(first) = attempts.first() else { return html! {} };
    let runs: Vec<_> = attempts.iter().map(|attempt| run_of(attempt, end_ms)).collect();
    let axis = Axis(Scale::new(first.started_at_ms - first.queue_ms..end_ms, &runs));
    let stored_ms = timeline.iter().rfind(|moment| moment.event == "result_committed").map(|moment| moment.at_ms);
    let lane = |index: usize| format!("translate(0 {})", TOP_PX + index * LANE_PX);
    let bottom_px = TOP_PX + (attempts.len() + usize::from(stored_ms.is_some())) * LANE_PX;
    html! {
        svg.axis height=(bottom_px + SCALE_PX) role="img" aria-label="The attempts against time" {
            (cuts(&axis, bottom_px))
            (ticks(&axis, bottom_px))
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
            @if !axis.0.cuts.is_empty() { li { span.dot.cut {} "a long wait, cut short" } }
        }
    }
}

/// The line leads the eye from the label to a bar that may be far to its right.
fn lane_label(text: Markup) -> Markup {
    html! { text.label y="14" { (text) } line.grid x2="100%" y1="28" y2="28" {} }
}

fn attempt_lane(axis: &Axis, attempt: &AttemptView, end_ms: u64) -> Markup {
    let ((tone, outcome), start_ms) = (outcome(attempt), attempt.started_at_ms);
    let ran_ms = length_ms(&run_of(attempt, end_ms));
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

fn cuts(axis: &Axis, bottom_px: usize) -> Markup {
    html! { @for cut in &axis.0.cuts {
        rect.cut x=(axis.x(cut.start)) width=(axis.width(cut.start, cut.end)) y=(TOP_PX) height=(bottom_px - TOP_PX) {
            title { (duration(length_ms(cut))) }
        }
    } }
}

/// Time is not even across a cut, so such an axis has only its ends marked.
fn ticks(axis: &Axis, bottom_px: usize) -> Markup {
    let Scale { span_ms, cuts, .. } = &axis.0;
    let steps = if cuts.is_empty() { TICKS } else { 1 };
    html! {
        @for tick in 0..=steps {
            @let x = percent(tick, steps);
            @let anchor = if tick == 0 { "start" } else if tick == steps { "end" } else { "middle" };
            line.grid x1=(x) x2=(x) y1=(TOP_PX) y2=(bottom_px) {}
            text.minor[tick % 2 == 1 && tick < steps] x=(x) y=(bottom_px) dy="16" text-anchor=(anchor) {
                @if tick == 0 { (time_of_day(span_ms.start)) } @else { "+" (duration(length_ms(span_ms) * tick / steps)) }
            }
        }
    }
}

fn marks(axis: &Axis, timeline: &[Moment], bottom_px: usize) -> Markup {
    html! {
        @for moment in timeline.iter().filter(|moment| moment.at_ms >= axis.0.span_ms.start) {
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
