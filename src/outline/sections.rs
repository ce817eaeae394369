//! Follows a text's headings, to tell which property of the schema each unit is about. It stops at each heading
//! that the profile does not know, for the model to sort.

use super::{
    clauses::Clause,
    headings::{Known, Look},
    page::Page,
    units::{Section, Unit},
    weights,
};

/// The model sorts a heading by so many of the units under it.
const SAMPLE_UNITS: usize = 2;
/// An entry's date is no more units below its heading.
const MAX_DATE_DISTANCE: usize = 6;
/// A text with so many known headings that are marked with `#` marks its headings.
const MIN_RANKED_HEADINGS: usize = 2;

/// A line that may be a heading.
pub struct Doubt {
    /// The line, and the first units under it.
    pub units: Vec<usize>,
    pub options: Vec<(Section, f32)>,
}

impl Doubt {
    /// What the layout alone makes of it. Where that is not plain, the model is left to sort its entries.
    pub fn by_layout(&self) -> Section {
        let heaviest = self.options.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        heaviest.filter(|(_, weight)| *weight > 1.0).map_or(Section::Unknown, |(section, _)| section.clone())
    }
}

pub struct Sorter {
    known: Vec<Option<Known>>,
    /// How the known headings are set, of those that stand alone.
    looks: Vec<Look>,
    /// The rank that most of them have, or 0.
    rank: usize,
    /// The next unit.
    at: usize,
    part: usize,
    section: Section,
    /// The unit that opened the section.
    opened_at: Option<usize>,
    /// The topic of a heading within an entry, such as "Tools:", for the lines that describe the entry.
    aside: Option<Section>,
}

impl Sorter {
    pub fn new(page: &Page) -> Self {
        let known_at = |at: usize| page.known_heading(at).filter(|_| page.units[at].opens_line);
        let known: Vec<_> = (0..page.units.len()).map(known_at).collect();
        let is_alone = |at: &usize| known[*at].as_ref().is_some_and(|known| known.is_alone);
        let alone = (0..known.len()).filter(is_alone).filter(|at| !page.units[*at].is_bullet);
        let looks: Vec<_> = alone.map(|at| page.look(at)).collect();
        let count = |rank: &usize| looks.iter().filter(|look| look.rank == *rank).count();
        let ranks = looks.iter().rev().map(|look| look.rank).filter(|rank| *rank > 0);
        let rank = ranks.max_by_key(count).filter(|rank| count(rank) >= MIN_RANKED_HEADINGS.min(looks.len()));
        let rank = rank.unwrap_or(0);
        Self { known, looks, rank, at: 0, part: 0, section: Section::Unknown, opened_at: None, aside: None }
    }

    /// Sorts units up to the next doubt, which [`Self::settle`] must end.
    pub fn next_doubt(&mut self, page: &mut Page) -> Option<Doubt> {
        while self.at < page.units.len() {
            match self.known[self.at].clone().filter(|known| self.is_credible(page, known)) {
                Some(known) => self.follow_known(page, known),
                None if self.leaves_sections(page) => self.open(Section::Unknown),
                None if self.may_be_heading(page) && self.heads_prose(page) => {
                    page.units[self.at].is_heading = true;
                    self.open(Section::Unknown);
                }
                None if self.may_be_heading(page) => return Some(self.doubt(page)),
                None => self.follow_text(page),
            }
            self.advance(page);
        }
        None
    }

    /// A line that goes on with its section is no heading, and may name an entry.
    pub fn settle(&mut self, page: &mut Page, section: Section) {
        let goes_on = section.owners().first().is_some_and(|property| self.section.is_of(*property));
        if !goes_on || (self.is_in_plain_list(page) && page.units[self.at].rank > 0) {
            page.units[self.at].is_heading = true;
            self.open(section);
        }
        self.advance(page);
    }

    fn open(&mut self, section: Section) {
        (self.section, self.opened_at, self.aside) = (section, Some(self.at), None);
        self.part += 1;
    }

    fn advance(&mut self, page: &mut Page) {
        let unit = &mut page.units[self.at];
        (unit.part, unit.section) = (self.part, self.section.clone());
        if !unit.opens_line {
            page.units[self.at].topic = page.units[self.at - 1].topic.clone();
        }
        self.at += 1;
    }

    /// A heading's word may also be an item of a list, or the label of a form.
    fn is_credible(&self, page: &Page, known: &Known) -> bool {
        let unit = &page.units[self.at];
        let is_unmarked = self.rank > 0 && unit.rank == 0;
        let in_entries = self.section.is_dated(page.properties);
        let in_list = self.is_in_plain_list(page);
        if known.is_alone {
            let is_set_off = unit.after_gap || page.look(self.at).has_colon || page.look(self.at).in_capitals;
            let is_item = (unit.is_bullet && in_list) || (is_unmarked && in_list && !is_set_off);
            let is_name = in_entries && self.completes_entry(page);
            return !is_item && !is_name;
        }
        let is_form_label = in_entries && page.is_known_label(&page.content(self.at)[..known.length]);
        let opens_entries = known.section.is_dated(page.properties);
        let is_stray = opens_entries && (is_unmarked || unit.is_bullet || (self.rank > 0 && unit.rank > self.rank));
        !is_form_label && !is_stray
    }

    /// Whether a line is set like those that name entries, and the date below it has only one other name.
    fn completes_entry(&self, page: &Page) -> bool {
        let is_dated = |at: &usize| page.units[*at].period.is_some();
        let Some(date) = self.lines_below().take(SAMPLE_UNITS).find(is_dated) else { return false };
        let is_name = |clause: &Clause| !page.is_remark(clause);
        let names = (self.at + 1..=date).flat_map(|at| page.clauses(at)).filter(is_name).count();
        let has_names_below =
            page.units.get(date + 1).is_some_and(|unit| !unit.is_detail() && !unit.after_gap && unit.rank == 0);
        let is_minor = self.opened_at.is_some_and(|heading| page.look(heading) != page.look(self.at));
        is_minor && names <= 1 && !has_names_below
    }

    fn follow_known(&mut self, page: &mut Page, known: Known) {
        let is_dated = known.section.is_dated(page.properties);
        let rank = page.units[self.at].rank;
        let is_marked = rank > 0 && (rank == self.rank || (self.rank == 0 && !self.is_in_plain_list(page)));
        if known.is_alone && !is_dated && self.is_within_entry(page) {
            self.aside = Some(known.section.clone());
            page.units[self.at].topic = Some(known.section);
        } else if known.is_alone || is_dated || is_marked {
            let section = if self.is_subheading(page) { self.narrowed(page, known.section) } else { known.section };
            page.units[self.at].is_heading = known.is_alone;
            self.open(section);
        } else {
            page.units[self.at].topic = Some(self.narrowed(page, known.section));
        }
        let unit = &mut page.units[self.at];
        unit.content.start += known.length;
        unit.period.take_if(|period| period.span.start < unit.content.start);
    }

    /// "Languages" under "Skills" may be either, so both lists may draw on it.
    fn narrowed(&self, page: &Page, section: Section) -> Section {
        match &section {
            Section::Of(owners) if self.is_in_plain_list(page) && !section.is_dated(page.properties) => {
                let is_listed = |property: &usize| page.properties[*property].has_listed_words();
                let outer = self.section.owners().iter().filter(|_| owners.iter().all(is_listed));
                Section::Of(owners.iter().chain(outer).copied().collect())
            }
            _ => section,
        }
    }

    fn is_subheading(&self, page: &Page) -> bool {
        let look = page.look(self.at);
        look.has_colon || (self.rank > 0 && look.rank != self.rank)
    }

    /// Whether a known heading belongs to one entry, as "Projects:" does, and does not end the section.
    fn is_within_entry(&self, page: &Page) -> bool {
        let (unit, look) = (&page.units[self.at], page.look(self.at));
        let is_same = |other: &&Unit| page.text[other.span.clone()] == page.text[unit.span.clone()];
        let is_repeated = page.units.iter().filter(is_same).count() > 1;
        let is_set_otherwise = self.opened_at.is_some_and(|heading| page.look(heading) != look);
        let is_inconspicuous = !unit.after_gap && !look.stands_out();
        self.section.is_dated(page.properties)
            && is_set_otherwise
            && (unit.is_bullet || is_repeated || is_inconspicuous || (look.has_colon && !unit.after_gap))
    }

    fn follow_text(&mut self, page: &mut Page) {
        let follows_heading = self.at > 0 && self.known[self.at - 1].is_some();
        let unit = &mut page.units[self.at];
        if unit.has_range() || !(follows_heading || (unit.is_detail() && !unit.after_gap)) {
            self.aside = None;
        }
        unit.topic = self.aside.clone();
    }

    fn is_in_plain_list(&self, page: &Page) -> bool {
        let is_list = |property: &usize| page.properties[*property].list().is_some();
        self.section.owners().iter().any(is_list) && !self.section.is_dated(page.properties)
    }

    fn has_content(&self) -> bool {
        self.opened_at.is_some_and(|heading| self.at > heading + 1)
    }

    /// The title of a text may follow a side column. In flat text, a list ends at a gap before anything but an item.
    fn leaves_sections(&self, page: &Page) -> bool {
        let (unit, line) = (&page.units[self.at], page.content(self.at));
        let is_title = unit.rank == 1 && self.rank > 1;
        let is_item = unit.is_bullet || line.contains(':');
        let ends_list = self.rank == 0 && unit.after_gap && self.has_content() && !is_item;
        let is_undated = matches!(self.section, Section::Of(_)) && !self.section.is_dated(page.properties);
        (is_title && self.section != Section::Unknown) || (is_undated && ends_list && !self.may_be_heading(page))
    }

    fn may_be_heading(&self, page: &Page) -> bool {
        let (unit, look) = (&page.units[self.at], page.look(self.at));
        let has_lines = self.lines_below().next().is_some();
        let is_first = self.opened_at.map_or(self.at == 0, |_| !self.has_content());
        if !page.is_bare(self.at) || is_first || !has_lines {
            return false;
        }
        if self.rank > 0 {
            return look.rank == self.rank;
        }
        let is_set_off = unit.after_gap || look.rank > 0 || (look.in_capitals && !self.is_in_plain_list(page));
        let names_entry = page.holds_field_hint(self.at) || self.is_set_like_first_line(page);
        let is_above_date = page.units[self.at + 1].period.is_some() && page.clauses(self.at + 1).is_empty();
        let is_writer = page.is_echoed_in_address(page.content(self.at));
        self.looks.contains(&look)
            && is_set_off
            && !names_entry
            && !(is_above_date && self.section.is_dated(page.properties))
            && !is_writer
    }

    /// Whether the section's own first line is set like this one, so that such lines name its entries.
    fn is_set_like_first_line(&self, page: &Page) -> bool {
        let first = self.opened_at.map(|heading| heading + 1).filter(|_| self.section != Section::Other);
        first.is_some_and(|first| {
            let is_alike = page.look(first) == page.look(self.at) && page.is_bare(first);
            is_alike && (!self.is_in_plain_list(page) || page.look(first).rank > 0)
        })
    }

    /// Whether a heading has only sentences under it, as a summary has. Those are sorted one by one.
    fn heads_prose(&self, page: &Page) -> bool {
        let is_prose = |at: usize| page.units[at].is_sentence;
        let is_unnamed = page.section_named_by(page.content(self.at)).is_none();
        is_unnamed && !self.section.is_dated(page.properties) && self.lines_below().take(SAMPLE_UNITS).all(is_prose)
    }

    fn doubt(&self, page: &Page) -> Doubt {
        let sample: Vec<_> = self.lines_below().take(SAMPLE_UNITS).collect();
        let sample_holds = |holds: &dyn Fn(&str) -> bool| sample.iter().any(|at| holds(page.content(*at)));
        let named = page.section_named_by(page.content(self.at));
        let is_surely_heading = page.look(self.at).stands_out() && !self.is_set_like_first_line(page);
        let has_date = self.lines_below().take(MAX_DATE_DISTANCE).any(|at| page.units[at].period.is_some());
        let is_item = |at: &usize| !page.units[*at].is_sentence && !page.holds_private(*at);
        let looks_listed = is_surely_heading && !has_date && sample.iter().all(is_item);

        let mut options = Vec::new();
        for (index, property) in page.properties.iter().enumerate() {
            let goes_on = self.section.is_of(index) && !is_surely_heading;
            let is_named = named.as_ref().is_some_and(|named| named.is_of(index));
            let is_claimed = self.known.iter().flatten().any(|known| known.is_alone && known.section.is_of(index));
            let mut weight = match (goes_on, is_claimed) {
                (true, _) => weights::SECTION_CONTINUES,
                (false, true) => weights::SECTION_REPEATED,
                (false, false) => weights::SECTION_MISSING,
            };
            if is_named {
                weight *= weights::HEADING_WORD;
            }
            let is_hinted = sample_holds(&|line| property.first_text().is_some_and(|field| field.is_hinted_by(line)));
            if is_hinted || (looks_listed && property.list().is_some_and(|list| list.listed)) {
                weight *= weights::SECTION_HINT;
            }
            // Only dates or its words make a heading one of dated entries, and only its words one of a single value.
            let is_possible = if property.dated().is_some() { has_date } else { property.list().is_some() };
            if !property.headings.is_empty() && (is_possible || is_named || goes_on) {
                options.push((Section::Of(vec![index]), weight));
            }
        }
        let is_other =
            named == Some(Section::Other) || sample_holds(&|line| page.policy.other_section_hints.occur_in(line));
        options.push((Section::Other, if is_other { weights::HEADING_WORD } else { 1.0 }));
        Doubt { units: [self.at].into_iter().chain(sample).collect(), options }
    }

    /// The units after this one, up to the next known heading.
    fn lines_below(&self) -> impl Iterator<Item = usize> {
        let is_heading = |at: usize| self.known[at].as_ref().is_some_and(|known| known.is_alone);
        (self.at + 1..self.known.len()).take_while(move |at| !is_heading(*at))
    }
}
