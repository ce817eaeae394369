//! The items in one line of a list, without its categories, ratings and remarks.

use super::{Span, clauses::Clause, page::Page, passage::Readings, quotes::Kind, weights, withheld::WORD};
use crate::profile::schema::{List, Text, fold};

/// A longer clause is no plain item.
const MAX_ITEM_WORDS: usize = 6;
const MAX_ITEM_WORDS_IN_SENTENCE: usize = 4;
/// So many names in a row, alone on their line, are tags that only spaces part.
const MIN_TAGS: usize = 4;
/// So many short clauses are a list, even with a full stop.
const MIN_ROW_ITEMS: usize = 3;

pub struct Line {
    pub unit: usize,
    /// Items start at this offset or after it.
    pub from: usize,
    /// A heading or a label says that it holds the list's items.
    pub is_own: bool,
}

pub struct ItemFinder<'p> {
    pub page: &'p Page<'p>,
    pub list: &'p List,
    /// The first string of an item.
    pub field: &'p Text,
}

impl ItemFinder<'_> {
    /// Whether a line tells of its items in words, as in "Proficient in Maya, with an eye for detail".
    pub fn is_prose(&self, at: usize) -> bool {
        let mut clauses = self.page.clauses(at);
        // The last item of any list may follow "and".
        if clauses.len() > 1 {
            clauses.pop();
        }
        let is_led =
            |clause: &Clause| self.without_lead(clause.span.clone()).is_some_and(|item| item.start > clause.span.start);
        let is_sentence = self.page.units[at].is_sentence && !self.is_row_of_items(at);
        self.field.only.is_empty() && (is_sentence || clauses.iter().any(is_led))
    }

    pub fn is_row_of_items(&self, at: usize) -> bool {
        let clauses = self.page.clauses(at);
        let is_short = |clause: &Clause| self.page.words(clause.span.clone()).len() <= MAX_ITEM_WORDS_IN_SENTENCE;
        clauses.len() >= MIN_ROW_ITEMS && clauses.iter().all(is_short)
    }

    /// The ways to quote each clause of a line.
    pub fn readings(&self, line: &Line) -> Vec<Readings> {
        let spans = self.item_spans(line);
        let mut clauses = Vec::new();
        for (index, span) in spans.iter().enumerate() {
            let odds = match (line.is_own, index) {
                (true, 0) => weights::ITEM_OPENS_LINE,
                (true, _) if self.has_line_per_item(line.unit) => weights::ITEM_AFTER_ITEM,
                (true, _) => weights::ITEM_IN_LINE,
                (false, _) => weights::ITEM_IN_PROSE,
            };
            if !self.field.only.is_empty() {
                clauses.extend(self.listed_words(span.clone()).map(|word| vec![(word, odds)]));
            } else if let Some(tags) = self.tags(span.clone()).filter(|_| spans.len() == 1) {
                clauses.extend(tags);
            } else {
                clauses.push(self.phrases(span.clone(), line.unit, odds));
            }
        }
        for readings in &mut clauses {
            readings.retain(|(span, _)| self.field.admits(&self.page.text[span.clone()]));
        }
        clauses.retain(|readings| !readings.is_empty());
        clauses
    }

    fn has_line_per_item(&self, at: usize) -> bool {
        let unit = &self.page.units[at];
        let is_one_of_several = || self.neighbours(at).count() > 1 && !self.is_row_of_items(at);
        !self.list.listed && unit.topic.is_none() && (unit.period.is_some() || is_one_of_several())
    }

    /// Clauses with a dash or a colon between them as one, as in "Cloud Architect - Associate".
    fn with_subtitles(&self, clauses: Vec<Clause>) -> Vec<Span> {
        let mut spans = Vec::<Span>::new();
        for Clause { span, .. } in clauses {
            let goes_on = |last: &&mut Span| {
                let fits = self.page.text[last.start..span.end].chars().count() <= self.field.max_chars;
                fits && matches!(&self.page.text[last.end..span.start], " - " | " – " | ": ")
            };
            match spans.last_mut().filter(goes_on) {
                Some(last) => last.end = span.end,
                None => spans.push(span),
            }
        }
        spans
    }

    /// The clauses of a line that may be items: no category, and no words that only lead up to one.
    fn item_spans(&self, line: &Line) -> Vec<Span> {
        let clauses = self.clauses_with_items(line.unit, line.from);
        if !self.field.only.is_empty() {
            return clauses.into_iter().map(|clause| clause.span).collect();
        }
        let has_long_items = !self.list.listed && self.has_long_items(line.unit);
        if has_long_items && !self.opens_long_item(line.unit) {
            return Vec::new();
        }
        if clauses.len() == 1 && !has_long_items && self.is_category(line.unit) {
            return Vec::new();
        }
        if self.has_line_per_item(line.unit) {
            return self.with_subtitles(clauses);
        }
        // "Tools: Git" has a category, and "Git: expert" an item.
        let is_category = |index: usize| {
            let Some(next) = clauses.get(index + 1) else { return false };
            let rest_is_one_cell = clauses[index + 1..].iter().all(|later| later.cell == next.cell);
            let heads_row = index == 0 && next.cell > clauses[0].cell && rest_is_one_cell;
            let is_rated = next.cell > clauses[index].cell
                && self.page.text[clauses[index].span.end..next.span.start].contains(char::is_alphabetic);
            (clauses[index].is_label && !is_rated)
                || (heads_row && !is_rated && (clauses.len() >= MIN_ROW_ITEMS || self.is_table(line.unit)))
        };
        // One clause in brackets is a remark, and several are items.
        let is_bracketed = |index: usize| clauses.get(index).is_some_and(|clause| clause.is_bracketed);
        let is_remark =
            |index: usize| index > 0 && is_bracketed(index) && !is_bracketed(index - 1) && !is_bracketed(index + 1);
        let items = (0..clauses.len()).filter(|index| !is_category(*index) && !is_remark(*index));
        items.map(|index| clauses[index].span.clone()).collect()
    }

    fn clauses_with_items(&self, unit: usize, from: usize) -> Vec<Clause> {
        let clauses = self.page.clauses(unit).into_iter().filter(|clause| clause.span.end > from);
        let trimmed = |clause: Clause| {
            let span = self.without_lead(clause.span.start.max(from)..clause.span.end)?;
            Some(Clause { span, ..clause })
        };
        clauses.filter_map(trimmed).collect()
    }

    /// "Proficient in Maya" without its first two words. None for "Expert". "Advanced Excel" stays whole.
    fn without_lead(&self, clause: Span) -> Option<Span> {
        let words = self.page.words(clause.clone());
        let is_filler = |span: &Span| {
            let word = &self.page.text[span.clone()];
            self.field.fillers.make_up(word) || !word.contains(char::is_alphabetic)
        };
        let lead = words.iter().take_while(|word| word.kind == Kind::Link || is_filler(&word.span)).count();
        words.get(lead)?;
        let first = words[..lead].iter().rposition(|word| word.kind == Kind::Link).map_or(0, |link| link + 1);
        let last = words.iter().rfind(|word| word.kind != Kind::Link)?;
        Some(words[first].span.start..last.span.end)
    }

    /// Whether the lines of a section have a category in their first cell and a list in the second.
    fn is_table(&self, at: usize) -> bool {
        let page = self.page;
        let mut rows = self.neighbours(at).filter_map(|row| page.text[page.units[row].span.clone()].split_once('\t'));
        rows.any(|(category, items)| !category.contains(',') && items.contains(',') && !items.contains('\t'))
    }

    fn neighbours(&self, at: usize) -> impl Iterator<Item = usize> {
        /// So many lines on either side show how a list is laid out.
        const REACH: usize = 8;
        let units = &self.page.units;
        let around = at.saturating_sub(REACH)..units.len().min(at + REACH);
        around.filter(move |other| units[*other].part == units[at].part && !units[*other].is_heading)
    }

    /// Whether items take several lines, as a certificate does with its issuer and date.
    fn has_long_items(&self, at: usize) -> bool {
        let page = self.page;
        let is_date = |line: usize| page.units[line].period.is_some() && page.clauses(line).is_empty();
        let is_row = |line: usize| page.clauses(line).len() >= MIN_TAGS;
        let has_entries =
            self.neighbours(at).any(|line| page.units[line].rank > 0 || (is_date(line) && page.units[line].opens_line));
        has_entries && !is_row(at) && self.neighbours(at).any(|line| self.opens_long_item(line))
    }

    fn opens_long_item(&self, at: usize) -> bool {
        let units = &self.page.units;
        let follows_date = at > 0 && units[at - 1].period.is_some() && self.page.clauses(at - 1).is_empty();
        let is_ranked = self.neighbours(at).any(|line| units[line].rank > 0);
        if is_ranked {
            units[at].rank > 0
        } else {
            at == 0 || units[at].after_gap || units[at - 1].is_heading || follows_date
        }
    }

    /// Whether a line with one clause names the group of items below it.
    fn is_category(&self, at: usize) -> bool {
        let units = &self.page.units;
        let count_items = |unit: usize| self.clauses_with_items(unit, 0).len();
        let next_with_items = |line: usize| self.neighbours(line).find(|next| *next > line && count_items(*next) > 0);
        let Some(next) = next_with_items(at) else { return false };
        let (unit, below) = (&units[at], &units[next]);
        let outranks = (unit.rank > 0 && below.rank == 0)
            || (!unit.is_bullet && below.is_bullet && !self.page.content(next).contains(':'))
            || (unit.is_bullet && below.indent > unit.indent);
        let heads_row = |line: usize| {
            count_items(line) == 1
                && !units[line].is_bullet
                && next_with_items(line).is_some_and(|row| count_items(row) > 1)
        };
        let first = self.page.heading_of(at).map_or(at, |heading| heading + 1);
        let is_described = below.is_sentence && count_items(next) < MIN_TAGS;
        !is_described && (outranks || self.page.look(at).has_colon || (heads_row(at) && heads_row(first)))
    }

    fn listed_words(&self, clause: Span) -> impl Iterator<Item = Span> {
        let text = self.page.text;
        let words = WORD.find_iter(&text[clause.clone()]);
        let listed = words.filter(|word| self.field.only.has(&fold(word.as_str())));
        listed.map(move |word| clause.start + word.start()..clause.start + word.end())
    }

    /// Each word of a row such as "AWS EC2 RDS Azure", alone or with the next. A short row may also be one name.
    fn tags(&self, clause: Span) -> Option<Vec<Readings>> {
        let words = self.page.words(clause.clone());
        let is_name = |span: &Span| self.page.text[span.clone()].contains(|c: char| c.is_uppercase() || c.is_numeric());
        let is_odd = |span: &Span| self.page.text[span.clone()].chars().skip(1).any(|c| !c.is_lowercase());
        let is_row = words.iter().all(|word| is_name(&word.span)) && words.iter().any(|word| is_odd(&word.span));
        if words.len() < MIN_TAGS || !is_row || !self.list.listed {
            return None;
        }
        let readings = (0..words.len()).map(|at| {
            let pair = words.get(at + 1).map(|next| words[at].span.start..next.span.end);
            let whole = (at == 0 && words.len() <= MAX_ITEM_WORDS).then(|| clause.clone());
            let longer =
                pair.into_iter().chain(whole).map(|span| (span, weights::ITEM_OPENS_LINE * weights::LONGER_TAG));
            [(words[at].span.clone(), weights::ITEM_OPENS_LINE)].into_iter().chain(longer).collect()
        });
        Some(readings.collect())
    }

    /// A short clause whole, or else its phrases.
    fn phrases(&self, clause: Span, unit: usize, odds: f32) -> Readings {
        let in_sentence = self.is_prose(unit);
        let words = self.page.words(clause.clone());
        let fits = self.page.text[clause.clone()].chars().count() <= self.field.max_chars;
        let has_link = words.iter().any(|word| word.kind == Kind::Link);
        let is_short = match in_sentence {
            true => words.len() <= MAX_ITEM_WORDS_IN_SENTENCE && !has_link,
            false => words.len() <= MAX_ITEM_WORDS || !self.list.listed,
        };
        if fits && is_short {
            return vec![(clause, odds)];
        }
        let quotes = self.page.quotes(clause, in_sentence, self.field.max_chars);
        let phrases = quotes.into_iter().filter(|quote| quote.is_phrase());
        let is_item = |span: &Span| self.without_lead(span.clone()).is_some_and(|trimmed| trimmed == *span);
        let odds = if in_sentence { odds.min(weights::ITEM_IN_LINE) } else { odds };
        phrases.filter(|quote| is_item(&quote.span)).map(|quote| (quote.span.clone(), odds * quote.weight())).collect()
    }
}
