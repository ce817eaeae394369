//! Follows a text's headings, to tell which property of the schema each unit is about. It stops at each heading
//! that the profile does not know, for the model to sort.

use super::{
    clauses::Clause,
    doubt::{Doubt, SAMPLE_UNITS},
    headings::{Known, Look},
    page::Page,
    units::{Section, Unit},
};

/// So many lines under a heading show how its entries are set.
const FIRST_LINES: usize = 2;
/// A text with so many known headings that are marked with `#` marks its headings.
const MIN_RANKED_HEADINGS: usize = 2;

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

    /// Whether a heading or a label of the text names one of the lists.
    pub fn knows_a_list(&self, page: &Page) -> bool {
        let mut owners = self.known.iter().flatten().flat_map(|known| known.section.owners());
        owners.any(|property| page.properties[*property].list().is_some())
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
        let is_row = unit.period.is_none()
            && !unit.is_sentence
            && !page.is_among_contacts(self.at)
            && page.clauses(self.at).len() > 1;
        let is_item = unit.is_bullet || line.contains(':') || is_row;
        let ends_list = self.rank == 0 && unit.after_gap && self.has_content() && !is_item;
        let is_undated = matches!(self.section, Section::Of(_)) && !self.section.is_dated(page.properties);
        (is_title && self.section != Section::Unknown) || (is_undated && ends_list && !self.may_be_heading(page))
    }

    fn may_be_heading(&self, page: &Page) -> bool {
        let (unit, look) = (&page.units[self.at], page.look(self.at));
        let is_first = self.opened_at.map_or(self.at == 0, |_| !self.has_content());
        if !page.is_bare(self.at) || is_first || self.lines_below().next().is_none() {
            return false;
        }
        let in_entries = self.section.is_dated(page.properties);
        let is_above_date = page.units[self.at + 1].period.is_some() && page.clauses(self.at + 1).is_empty();
        let is_like_entries = self.is_set_like_first_lines(page);
        if self.rank > 0 {
            let is_in_first_entry =
                self.opened_at.is_some_and(|heading| self.at <= heading + FIRST_LINES) && !unit.after_gap;
            let names_entry = is_like_entries && (is_in_first_entry || is_above_date || page.holds_field_hint(self.at));
            let is_entry = in_entries && names_entry;
            return look.rank == self.rank && !is_entry;
        }
        let is_set_off = unit.after_gap || look.rank > 0 || (look.in_capitals && !self.is_in_plain_list(page));
        let names_entry = is_like_entries || page.holds_field_hint(self.at) || (in_entries && is_above_date);
        let is_writer = page.is_echoed_in_address(page.content(self.at));
        self.looks.contains(&look) && is_set_off && !names_entry && !is_writer
    }

    /// Whether the section's own first lines are set like this one, so that such lines name its entries.
    fn is_set_like_first_lines(&self, page: &Page) -> bool {
        let Some(heading) = self.opened_at.filter(|_| self.section != Section::Other) else { return false };
        let (look, first) = (page.look(self.at), heading + 1);
        if look.rank > 0 {
            let mut lines = (first..=self.at).take(FIRST_LINES);
            return lines
                .any(|line| page.units[line].rank == look.rank && (line == first || !page.units[line].after_gap));
        }
        // Capitals are sign enough, and the first name may have a comma or a dot, as in "ELM & OAK S.A.".
        let is_name = look.in_capitals || page.is_bare(first);
        page.look(first) == look && is_name && !self.is_in_plain_list(page)
    }

    /// Whether a heading has only sentences under it, as a summary has. Those are sorted one by one.
    fn heads_prose(&self, page: &Page) -> bool {
        let is_prose = |at: usize| page.units[at].is_sentence;
        let is_unnamed = page.section_named_by(page.content(self.at)).is_none();
        is_unnamed && !self.section.is_dated(page.properties) && self.lines_below().take(SAMPLE_UNITS).all(is_prose)
    }

    fn doubt(&self, page: &Page) -> Doubt {
        let is_surely_heading = page.look(self.at).stands_out() && !self.is_set_like_first_lines(page);
        let headings = self.known.iter().flatten().filter(|known| known.is_alone);
        let claimed: Vec<_> = headings.flat_map(|known| known.section.owners()).copied().collect();
        let continued = (!is_surely_heading).then_some(&self.section);
        Doubt::new(page, self.at, self.lines_below(), continued, &claimed)
    }

    /// The units after this one, up to the next known heading.
    fn lines_below(&self) -> impl Iterator<Item = usize> {
        let is_heading = |at: usize| self.known[at].as_ref().is_some_and(|known| known.is_alone);
        (self.at + 1..self.known.len()).take_while(move |at| !is_heading(*at))
    }
}
