//! Bar charts of the [`Slot`]s, as inline SVG.

use std::ops::Range;

use maud::{Markup, html};

use super::{
    super::trends::Slot,
    parts::{bytes, count, percent, time_of_day},
};
use crate::admin::view::duration;

struct Series {
    name: &'static str,
    tone: &'static str,
    value: fn(&Slot) -> u64,
}

pub struct Chart {
    title: &'static str,
    unit: fn(u64) -> String,
    series: &'static [Series],
    /// Whether each series stands on the one before it. Otherwise it is drawn in front, and must be no taller.
    is_stacked: bool,
}

pub const CHARTS: [Chart; 3] = [
    Chart {
        title: "Latency, registration to anchor",
        unit: duration,
        is_stacked: false,
        series: &[
            Series { name: "slowest", tone: "pale", value: |slot| slot.slowest_ms },
            Series { name: "mean", tone: "busy", value: Slot::mean_ms },
        ],
    },
    Chart {
        title: "Throughput",
        unit: count,
        is_stacked: true,
        series: &[
            Series { name: "anchored", tone: "good", value: |slot| slot.anchored },
            Series { name: "failed attempts", tone: "bad", value: |slot| slot.failed_attempts },
        ],
    },
    Chart {
        title: "Engine memory",
        unit: bytes,
        is_stacked: false,
        series: &[Series { name: "peak of one engine", tone: "memory", value: |slot| slot.memory_bytes }],
    },
];

impl Chart {
    /// The legend gives the figures for the whole span, so the drawing is not needed to read them.
    pub fn draw(&self, slots: &[(u64, Slot)]) -> Markup {
        let whole = slots.iter().fold(Slot::default(), |sum, (_, slot)| sum.merge(slot));
        let top = slots.iter().flat_map(|(_, slot)| self.column(slot)).map(|(_, bar)| bar.end).max().unwrap_or(0);
        html! {
            figure.card {
                figcaption {
                    h3 { (self.title) }
                    ul.legend { @for series in self.series {
                        li { span.dot.(series.tone) {} b { (self.figure(series, &whole)) } " " (series.name) }
                    } }
                }
                svg.chart role="img" aria-label={ (self.title) ", over time" } {
                    @for y in ["0", "50%", "100%"] { line.grid x2="100%" y1=(y) y2=(y) {} }
                    @if top == 0 { text x="50%" y="40%" text-anchor="middle" { "Nothing in this span" } }
                    @else { text y="-5" { ((self.unit)(top)) } (self.bars(slots, top)) }
                    @if let Some((from_ms, _)) = slots.first() {
                        text y="100%" dy="15" { (time_of_day(*from_ms)[..5]) }
                    }
                    text x="100%" y="100%" dy="15" text-anchor="end" { "now" }
                }
            }
        }
    }

    fn figure(&self, series: &Series, slot: &Slot) -> String {
        (self.unit)((series.value)(slot))
    }

    /// The bars of one slot, each with the values that it reaches from and to.
    fn column(&self, slot: &Slot) -> Vec<(&Series, Range<u64>)> {
        let (mut bars, mut base) = (Vec::new(), 0);
        for series in self.series.iter().filter(|series| (series.value)(slot) > 0) {
            let end = base + (series.value)(slot);
            bars.push((series, base..end));
            if self.is_stacked {
                base = end;
            }
        }
        bars
    }

    fn bars(&self, slots: &[(u64, Slot)], top: u64) -> Markup {
        let columns = slots.len() as u64;
        html! {
            @for (column, (from_ms, slot)) in (0..).zip(slots) {
                @for (series, bar) in self.column(slot) {
                    rect.(series.tone) x=(percent(column, columns)) width=(percent(4, 5 * columns))
                        y=(percent(top - bar.end, top)) height=(percent(bar.end - bar.start, top)) {
                        title { (time_of_day(*from_ms)[..5]) " · " (self.figure(series, slot)) " " (series.name) }
                    }
                }
            }
        }
    }
}
