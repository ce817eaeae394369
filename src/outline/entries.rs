//! Gives each date the lines around it that may name its entry. It only proposes: the model says what each
//! entry is, and which words fill which field.

use std::ops::Range;

use super::{
    Period,
    anchors::{dated_anchors, is_in_own_cell},
    page::{CELL_BREAK, Page},
    units::Section,
    weights,
};

/// The most units above and below its date that can name an entry.
const MAX_UNITS_ABOVE: usize = 5;
const MAX_UNITS_BELOW: usize = 3;
/// A line with more clauses is a row of tags.
const MAX_NAMING_CLAUSES: usize = 5;
/// An entry with fewer clauses lacks a field, and looks farther for it.
const MIN_CLAUSES: usize = 2;

#[derive(Debug, Clone)]
pub struct Entry {
    pub period: Option<Period>,
    pub section: Section,
    /// The unit with its date or, if it has none, with the words that propose it.
    pub at: usize,
    /// The units that name it.
    pub head: Vec<usize>,
    /// Units next to those, which may hold what they lack.
    pub nearby: Vec<usize>,
    /// The header of the table of which it is a row.
    pub header: Option<usize>,
}

impl Entry {
    /// How many of its lines are above its date.
    pub(super) fn lines_above(&self) -> usize {
        self.head.partition_point(|at| *at < self.at)
    }
}

/// All entries, in the text's order. The page has been sorted into sections.
pub fn entries(page: &Page) -> Vec<Entry> {
    let dated_lists = || (0..page.properties.len()).filter(|index| page.properties[*index].dated().is_some());
    if dated_lists().next().is_none() {
        return Vec::new();
    }
    let lacks_section = dated_lists().any(|list| !page.has_section(list));
    let has_dated_section = page.has_dated_section();
    let mut entries = Vec::new();
    let mut start = 0;
    for units in page.units.chunk_by(|a, b| a.part == b.part) {
        let mut part = Part::new(page, start..start + units.len());
        start += units.len();
        match &units[0].section {
            // Where the lists have headings of their own, other headings can be trusted too.
            Section::Other if has_dated_section => continue,
            Section::Of(_) if !units[0].section.is_dated(page.properties) => {
                part.anchors.retain(|at| lacks_section && page.units[*at].has_range());
            }
            Section::Of(_) => part.add_undated_anchors(),
            Section::Unknown | Section::Other => {}
        }
        entries.extend(part.entries());
    }
    if entries.is_empty() { undated_sentences(page) } else { entries }
}

/// In a text with no entries, sentences that sound like one.
fn undated_sentences(page: &Page) -> Vec<Entry> {
    let is_loose = |at: &usize| page.units[*at].is_sentence && page.units[*at].section == Section::Unknown;
    let sentences = (0..page.units.len()).filter(is_loose).filter(|at| page.names_an_item(*at));
    let entry =
        |at| Entry { period: None, section: Section::Unknown, at, head: vec![at], nearby: Vec::new(), header: None };
    sentences.map(entry).collect()
}

/// The units under one heading.
struct Part<'p> {
    page: &'p Page<'p>,
    /// Without the heading, and without the header of a table.
    units: Range<usize>,
    header: Option<usize>,
    anchors: Vec<usize>,
}

/// How the first entry of a section starts, which the others are taken to follow.
#[derive(Clone, Copy)]
struct Pattern {
    start: usize,
    lines_above: usize,
    interruptions: usize,
}

impl<'p> Part<'p> {
    fn new(page: &'p Page<'p>, mut units: Range<usize>) -> Self {
        units.start += usize::from(page.units[units.start].is_heading);
        let header = units.clone().next().filter(|first| is_table_header(page, *first));
        units.start += usize::from(header.is_some());
        Self { page, anchors: dated_anchors(page, units.clone()), units, header }
    }

    /// Lines that no dated entry claims, and that look like the start of one.
    fn add_undated_anchors(&mut self) {
        let page = self.page;
        let entries = self.entries();
        let is_claimed = |at: &usize| entries.iter().any(|entry| entry.head.contains(at));
        let first = self.anchors.first().copied().unwrap_or(self.units.start);
        let free = self.units.clone().filter(|at| !is_claimed(at) && self.may_name(*at, first));
        let free: Vec<_> = free.filter(|at| page.units[*at].period.is_none()).collect();
        let is_set_off = |at: usize| page.units[at].after_gap || page.units[at].rank > 0 || at == self.units.start;
        let opens_block = |at: usize| is_set_off(at) || (free.contains(&(at - 1)) && is_set_off(at - 1));
        let named = free.iter().copied().filter(|at| page.names_an_item(*at));
        let rank = entries.first().map(|entry| page.units[entry.head[0]].rank);
        let is_like_others = |at: usize| {
            opens_block(at) && [at, at.saturating_sub(1)].iter().any(|line| Some(page.units[*line].rank) == rank)
        };
        let mut undated: Vec<_> = named.filter(|at| entries.is_empty() || is_like_others(*at)).collect();
        if entries.is_empty() && undated.is_empty() {
            undated = free.iter().copied().filter(|at| is_set_off(*at)).collect();
        }
        self.anchors.extend(undated);
        self.anchors.sort_unstable();
    }

    fn entries(&self) -> Vec<Entry> {
        let starts = self.starts();
        let mut entries = Vec::<Entry>::new();
        for (index, &at) in self.anchors.iter().enumerate() {
            let end = starts.get(index + 1).copied().unwrap_or(self.units.end);
            let head = self.head(starts[index]..end, at);
            let floor =
                entries.last().and_then(|previous| previous.head.last()).map_or(self.units.start, |last| last + 1);
            let unit = &self.page.units[at];
            let nearby = self.nearby(floor..end, &head);
            let (period, section) = (unit.period.clone(), unit.section.clone());
            entries.push(Entry { period, section, at, head, nearby, header: self.header });
        }
        entries
    }

    /// Whether a unit may be one of the lines that name the entry at `anchor`.
    fn may_name(&self, at: usize, anchor: usize) -> bool {
        let unit = &self.page.units[at];
        let clauses = self.page.clauses(at);
        let is_labelled = clauses.first().is_some_and(|first| self.page.is_form_label(first, false));
        let is_listed_alike = self.page.units[anchor].is_bullet && !is_in_own_cell(self.page, anchor);
        let is_description = unit.is_sentence || (unit.is_bullet && !is_listed_alike && !is_labelled);
        !is_description && unit.topic.is_none() && (1..=MAX_NAMING_CLAUSES).contains(&clauses.len())
    }

    /// Whether a unit has nothing to quote, as the number of a page has not.
    fn is_void(&self, at: usize) -> bool {
        self.page.clauses(at).is_empty()
    }

    /// Where each entry starts.
    fn starts(&self) -> Vec<usize> {
        let mut pattern = None;
        let mut floor = self.units.start;
        let mut starts = Vec::new();
        for &anchor in &self.anchors {
            let score = |start: &usize| self.start_points(*start, anchor, pattern);
            let possible = self.possible_starts(floor, anchor);
            let start = possible.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(anchor);
            pattern.get_or_insert(Pattern {
                start,
                lines_above: self.lines_above(start, anchor),
                interruptions: self.interruptions(start, anchor),
            });
            starts.push(start);
            floor = anchor + 1;
        }
        starts
    }

    /// The anchor and the naming lines above it, nearest first.
    fn possible_starts(&self, floor: usize, anchor: usize) -> Vec<usize> {
        let unit = &self.page.units[anchor];
        let stands_alone = !unit.opens_line || (unit.is_sentence && !is_in_own_cell(self.page, anchor));
        let is_bulleted_description = |at: usize| self.page.units[at].is_bullet && !self.may_name(at, anchor);
        let above = (floor..anchor).rev().take(MAX_UNITS_ABOVE);
        let above = above.take_while(|at| !stands_alone && !is_bulleted_description(*at));
        [anchor].into_iter().chain(above.filter(|at| self.may_name(*at, anchor))).collect()
    }

    fn lines_above(&self, start: usize, anchor: usize) -> usize {
        (start..anchor).filter(|at| self.may_name(*at, anchor)).count()
    }

    fn interruptions(&self, start: usize, anchor: usize) -> usize {
        let gaps = (start + 1..=anchor).filter(|at| self.page.units[*at].after_gap).count();
        gaps + (start..anchor).filter(|at| !self.may_name(*at, anchor) && !self.is_void(*at)).count()
    }

    fn start_points(&self, start: usize, anchor: usize, pattern: Option<Pattern>) -> f32 {
        let units = &self.page.units;
        let unit = &units[start];
        let above = (self.units.start..start).rev().find(|at| !self.is_void(*at) || units[*at].period.is_some());
        let outranks = |above: usize| units[above].rank == 0 || units[above].rank > unit.rank;
        let starts_are_ranked = pattern.is_none_or(|first| units[first.start].rank > 0);
        let is_outdented = above.is_some_and(|above| unit.is_bullet && units[above].indent > unit.indent);
        let is_description = |above: usize| !self.anchors.contains(&above) && !self.may_name(above, anchor);
        let signs = [
            (above.is_none() && unit.section != Section::Unknown, weights::START_OF_SECTION),
            (unit.rank > 0 && starts_are_ranked && above.is_none_or(outranks), weights::START_AT_HEADING),
            (start == anchor && self.opens_with_date(anchor), weights::START_AT_DATE),
            (unit.after_gap || is_outdented, weights::START_AFTER_GAP),
            (above.is_some_and(is_description), weights::START_AFTER_DESCRIPTION),
            (
                pattern.is_some_and(|first| first.lines_above == self.lines_above(start, anchor)),
                weights::START_AT_SAME_DISTANCE,
            ),
            (pattern.is_some_and(|first| self.look_alike(first.start, start)), weights::START_LOOKS_ALIKE),
        ];
        let points: f32 = signs.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum();
        let usual = pattern.map_or(0, |first| first.interruptions);
        let is_first_line = above.is_none() && unit.section != Section::Unknown;
        let unusual = if is_first_line { 0 } else { self.interruptions(start, anchor).saturating_sub(usual) };
        points - weights::START_INTERRUPTED * unusual as f32
    }

    fn opens_with_date(&self, at: usize) -> bool {
        let unit = &self.page.units[at];
        unit.period.as_ref().is_some_and(|period| period.span.start == unit.content.start) && !self.is_void(at)
    }

    fn look_alike(&self, a: usize, b: usize) -> bool {
        let look = |at: usize| {
            let unit = &self.page.units[at];
            let has_cells = CELL_BREAK.is_match(self.page.content(at));
            (self.page.look(at), unit.is_bullet, unit.indent, unit.period.is_some(), has_cells)
        };
        look(a) == look(b)
    }

    /// The naming lines of the entry that spans `units`.
    fn head(&self, units: Range<usize>, anchor: usize) -> Vec<usize> {
        let mut head: Vec<_> = (units.start..anchor).filter(|at| self.may_name(*at, anchor)).chain([anchor]).collect();
        for at in (anchor + 1..units.end).filter(|at| !self.is_void(*at)).take(MAX_UNITS_BELOW) {
            let unit = &self.page.units[at];
            let is_complete = self.count_clauses(&head) >= MIN_CLAUSES || self.page.units[anchor].is_sentence;
            if !self.may_name(at, anchor) || !unit.opens_line || (unit.after_gap && is_complete) {
                break;
            }
            head.push(at);
        }
        head
    }

    fn count_clauses(&self, units: &[usize]) -> usize {
        units.iter().flat_map(|at| self.page.clauses(*at)).filter(|clause| !self.page.is_remark(clause)).count()
    }

    /// The unit on either side of a head within `free`, if the head lacks a field or the hint that the unit has.
    fn nearby(&self, free: Range<usize>, head: &[usize]) -> Vec<usize> {
        let page = self.page;
        let (first, last) = (head[0], head[head.len() - 1]);
        // One clause of a sentence may hold all fields.
        let is_short = self.count_clauses(head) < MIN_CLAUSES && !page.units[first].is_sentence;
        let is_named = head.iter().any(|at| page.names_an_item(*at));
        // "Manager, Sales" has two clauses, and may still lack its employer.
        let is_one_run = head
            .iter()
            .flat_map(|at| page.clauses(*at))
            .filter(|clause| !clause.follows_closely && !page.is_remark(clause))
            .count()
            == 1;
        let is_wanted =
            |at: &usize| is_short || (is_one_run && page.is_bare(*at)) || (!is_named && page.names_an_item(*at));
        let above = (free.start..first).rev().find(|at| !self.is_void(*at));
        let above = above.filter(|at| !page.units[*at].is_bullet && !page.units[first].after_gap);
        let below = (last + 1..free.end).find(|at| !self.is_void(*at));
        // A bullet under an entry that has no other line is more often its description than a field.
        let below = below.filter(|at| !page.units[*at].is_detail() || page.holds_field_hint(*at));
        above.into_iter().chain(below).filter(is_wanted).collect()
    }
}

fn is_table_header(page: &Page, at: usize) -> bool {
    let cells: Vec<_> = CELL_BREAK.split(page.content(at)).filter(|cell| !cell.is_empty()).collect();
    let labels = cells.iter().filter(|cell| page.is_known_label(cell) || page.policy.calendar.until.make_up(cell));
    let is_mostly_labels = 2 * labels.count() > cells.len();
    // Without the profile's labels, a header shows by the rows below it, which have as many cells and a date.
    let count_cells = |at: usize| CELL_BREAK.split(page.content(at)).filter(|cell| !cell.is_empty()).count();
    let is_row =
        |row: usize| row < page.units.len() && page.units[row].period.is_some() && count_cells(row) == cells.len();
    let heads_rows = cells.len() > MIN_CLAUSES && is_row(at + 1) && (is_row(at + 2) || !page.names_an_item(at));
    cells.len() > 1 && page.units[at].period.is_none() && (is_mostly_labels || heads_rows)
}
