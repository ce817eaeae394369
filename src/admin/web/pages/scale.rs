//! A scale of time on which long waits are cut short, so that the work between them stays wide enough to see.

use std::ops::Range;

/// A wait that is cut short is drawn this many times shorter than all the work, or shorter still if there are many.
const WORK_PER_CUT: u64 = 8;

pub struct Scale {
    pub span_ms: Range<u64>,
    /// The waits that are cut short, in order.
    pub cuts: Vec<Range<u64>>,
    /// What each is drawn as.
    cut_ms: u64,
}

impl Scale {
    /// `work` lies within `span_ms`, in order. A wait is cut if it is longer than all the work together.
    pub fn new(span_ms: Range<u64>, work: &[Range<u64>]) -> Self {
        let work_ms = work.iter().map(length_ms).sum::<u64>().max(WORK_PER_CUT);
        let wait_starts = [span_ms.start].into_iter().chain(work.iter().map(|work| work.end));
        let wait_ends = work.iter().map(|work| work.start).chain([span_ms.end]);
        let waits = wait_starts.zip(wait_ends).map(|(start, end)| start..end);
        let cuts: Vec<_> = waits.filter(|wait| length_ms(wait) > work_ms).collect();
        let cut_ms = (work_ms / WORK_PER_CUT.max(cuts.len() as u64)).max(1);
        Self { span_ms, cuts, cut_ms }
    }

    /// How far from the left a time is drawn.
    pub fn offset(&self, at_ms: u64) -> u64 {
        let at_ms = at_ms.min(self.span_ms.end);
        let saved_by = |cut: &Range<u64>| {
            let passed_ms = at_ms.clamp(cut.start, cut.end) - cut.start;
            passed_ms - passed_ms.saturating_mul(self.cut_ms) / length_ms(cut)
        };
        at_ms.saturating_sub(self.span_ms.start).saturating_sub(self.cuts.iter().map(saved_by).sum())
    }

    pub fn width(&self) -> u64 {
        self.offset(self.span_ms.end)
    }
}

/// Zero for a span that a change of the clock has turned round.
pub fn length_ms(span: &Range<u64>) -> u64 {
    span.end.saturating_sub(span.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_longer_than_the_work_is_cut() {
        let six_hours = 6 * 3_600_000;
        let late = Scale::new(0..six_hours + 9_000, &[500..4_500, six_hours + 4_500..six_hours + 8_500]);
        assert_eq!([4_500, six_hours + 4_500].map(|at_ms| late.offset(at_ms)), [4_500, 5_500]);
        assert_eq!(late.width(), 10_000);
        assert_eq!(Scale::new(0..12_000, &[500..4_500, 7_500..11_500]).width(), 12_000);
    }
}
