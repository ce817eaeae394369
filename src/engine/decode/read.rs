//! Answers under a policy. The model reads the input a piece at a time, and after each dated entry
//! writes a note in the margin, such as `=> job {"title": "…"}`: a small model is far surer of the
//! lines that it has just read than of a whole document. The other properties follow as its answer.

use std::{cmp::Reverse, ops::Range};

use serde_json::{Map, Value};

use super::{
    Stop, Task,
    pen::{Choice, Pen},
    walk::{self, Scope, Walker},
};
use crate::engine::{
    Fault,
    document::{Entry, Outline, Period, Quote, Quoter, Section, Span, matches},
    schema::{Node, Policy, Property, Secret, Text},
};

const NOTE: &str = "=>";
/// The note on an entry that belongs to no list.
const NO_LIST: &str = "other";
/// Of more entries than this, the newest are read.
const MAX_ENTRIES: usize = 40;
/// The secret is looked for in so many units at the start of the text, and failing that at its end.
const SECRET_UNITS: usize = 32;
const SIGNATURE_UNITS: usize = 6;
const MAX_SECRET_CHARS: usize = 60;

/// Weights that tilt the model's choices by what the layout says. Its probabilities are multiplied by them.
const LIKELY: f32 = 1.0;
const DOUBTFUL: f32 = 0.2;
const UNLIKELY: f32 = 0.01;
const HINTED: f32 = 8.0;

pub struct Reader<'a> {
    walker: Walker<'a>,
    properties: &'a [Property],
    policy: &'a Policy,
    task: &'a Task<'a>,
    outline: Outline,
    /// How many units the model has been shown.
    shown: usize,
}

/// An item of the dated list `property`.
struct Record {
    property: usize,
    period: Period,
    item: Value,
    quoted: Vec<Span>,
    /// How many units before its date named it, or named an earlier record whose name it shares.
    lead: usize,
}

impl<'a> Reader<'a> {
    pub fn new(pen: Pen<'a>, properties: &'a [Property], policy: &'a Policy, task: &'a Task<'a>) -> Self {
        let mut walker = Walker::new(pen, task.spaced);
        walker.source = Some((task.text, Quoter::new(task.text, policy)));
        let mut outline = Outline::new(task.text, properties, policy);
        if properties.iter().all(|property| property.dated().is_none()) {
            outline.entries.clear();
        }
        Self { walker, properties, policy, task, outline, shown: 0 }
    }

    pub async fn answer(mut self) -> Result<Value, Fault> {
        let units = self.outline.units.len();
        let secret_known = self.secret_is_stated() || self.ask_secret(0..self.opening().min(SECRET_UNITS)).await?;
        let records = self.note_entries().await?;
        if !secret_known {
            self.ask_secret(units.saturating_sub(SIGNATURE_UNITS).max(self.shown)..units).await?;
        }
        self.show(units).await?;
        self.walker.pen.read(self.task.suffix).await?;
        let mut answer = Value::Object(self.finish(records).await?);
        if let Some((_, quoter)) = &self.walker.source {
            self.walker.left_out |= super::fit::censor(&mut answer, self.properties, quoter);
        }
        super::fit::flag(&mut answer, self.properties, self.policy, self.walker.left_out);
        Ok(answer)
    }

    /// Feeds the units before `end`.
    async fn show(&mut self, end: usize) -> Result<(), Fault> {
        let units = (self.shown..end).filter(|at| !self.is_skimmed(*at));
        let text: String = units.map(|at| &self.task.text[self.outline.units[at].span.clone()]).collect();
        self.shown = self.shown.max(end);
        if text.is_empty() {
            return Ok(());
        }
        self.walker.pen.read_text(&format!("{}\n", text.trim_end())).await
    }

    /// Whether a unit describes a dated entry. Nothing is quoted from those, so they need not be read.
    fn is_skimmed(&self, at: usize) -> bool {
        let (unit, entries) = (&self.outline.units[at], &self.outline.entries);
        (self.policy.skim && unit.is_detail() && unit.section.is_dated(self.properties))
            && entries.iter().any(|entry| entry.section == unit.section)
            && !entries.iter().any(|entry| entry.head.contains(&at))
    }

    /// The number of units before the first entry.
    fn opening(&self) -> usize {
        let mut entries = self.outline.entries.iter();
        let first = entries.find(|entry| entry.period.end.is_some() || entry.section != Section::Unknown);
        first.map_or(self.outline.units.len(), |entry| entry.at)
    }

    fn secret_is_stated(&mut self) -> bool {
        let (pattern, opening) =
            (self.policy.secret.as_ref().and_then(|secret| secret.stated.as_ref()), self.opening());
        let (Some(pattern), Some((text, quoter))) = (pattern, &mut self.walker.source) else { return false };
        let end = self.outline.units.get(opening).map_or(text.len(), |unit| unit.span.start);
        matches(&pattern.0, &text[..end]).map(|span| quoter.keep_secret(&text[span])).count() > 0
    }

    /// Whether the secret was found among these units. The first candidate at the top of a text is never
    /// quoted whatever the model says, since withholding too much is the smaller harm.
    async fn ask_secret(&mut self, units: Range<usize>) -> Result<bool, Fault> {
        let Some(secret) = &self.policy.secret else { return Ok(true) };
        let (text, candidates) = (self.task.text, self.candidates(secret, units.clone()));
        let Some(first) = candidates.first().cloned() else { return Ok(false) };
        let at_top = units.start == 0;
        let weighted =
            candidates.into_iter().map(|span| (&text[span.clone()], if span == first { LIKELY } else { DOUBTFUL }));
        self.show(units.end).await?;
        self.walker.pen.write(&format!("{NOTE} {} ", secret.label));
        let nobody = ("", if at_top { UNLIKELY } else { LIKELY });
        let found = match self.walker.one_of(weighted.chain([nobody]), &["\n".to_owned()]).await {
            Ok((found, _)) => found.as_str().unwrap_or_default().to_owned(),
            Err(Stop::Spent) => text[first.clone()].to_owned(),
            Err(Stop::Fault(fault)) => return Err(fault),
        };
        self.walker.pen.write("\n");
        if let Some((_, quoter)) = &mut self.walker.source {
            quoter.keep_secret(&found);
            match (at_top, found.is_empty()) {
                (true, true) => quoter.close(first),
                (true, false) => quoter.keep_secret(&text[first]),
                (false, _) => {}
            }
        }
        Ok(!found.is_empty())
    }

    /// The phrases that have the secret's shape: in the text's order, the longest of each first.
    fn candidates(&self, Secret { shape, never, .. }: &Secret, units: Range<usize>) -> Vec<Span> {
        let Some((text, quoter)) = &self.walker.source else { return Vec::new() };
        let unlisted = self.outline.units[units].iter().filter(|unit| !unit.section.is_dated(self.properties));
        let quotes = unlisted.flat_map(|unit| quoter.quotes(unit.content.clone(), &[], MAX_SECRET_CHARS));
        let mut spans: Vec<_> = quotes.filter(Quote::is_phrase).map(|quote| quote.span).collect();
        spans.retain(|span| shape.0.is_match(&text[span.clone()]) && !never.occur_in(&text[span.clone()]));
        let in_list = |span: &Span| {
            let section =
                self.outline.units.iter().find(|unit| unit.span.contains(&span.start)).map(|unit| &unit.section);
            (0..self.properties.len()).any(|index| {
                self.properties[index].list().is_some() && section.is_some_and(|section| section.is_of(index))
            })
        };
        spans.sort_by_cached_key(|span| (in_list(span), span.start, Reverse(span.end)));
        spans
    }

    async fn note_entries(&mut self) -> Result<Vec<Record>, Fault> {
        let mut entries = self.outline.entries.clone();
        entries.sort_by_key(|entry| newest_first(&entry.period));
        self.walker.left_out |= entries.len() > MAX_ENTRIES;
        entries.truncate(MAX_ENTRIES);
        entries.sort_by_key(|entry| entry.head.start);

        let Task { prefix, text_tokens, suffix, context, max_tokens, .. } = *self.task;
        let spare = context.saturating_sub(prefix.len() + text_tokens.len() + suffix.len() + max_tokens);
        self.walker.pen.allowance = max_tokens * 3 / 4;
        let mut records = Vec::new();
        for entry in &entries {
            self.show(entry.head.end).await?;
            let mark = self.walker.pen.mark();
            let note = self.note(entry, records.last()).await;
            // Earlier notes show the model this text's layout, so they stay while the context has room.
            if note.is_err() || self.walker.pen.written() > spare {
                self.walker.pen.rewind(mark);
            }
            match note {
                Ok(record) => records.extend(record),
                Err(Stop::Spent) => self.walker.left_out = true,
                Err(Stop::Fault(fault)) => return Err(fault),
            }
        }
        Ok(records)
    }

    async fn note(&mut self, entry: &Entry, previous: Option<&Record>) -> Result<Option<Record>, Stop> {
        let dated = |(index, property): (usize, &'a Property)| Some((index, property.dated()?, property.list()?));
        let lists: Vec<_> = self.properties.iter().enumerate().filter_map(dated).collect();
        let mut choices: Vec<_> = lists
            .iter()
            .map(|(index, word, list)| Choice {
                text: format!(" {word} "),
                weight: self.odds(entry, *index) * self.hinted(entry, &list.item),
            })
            .collect();
        choices.push(Choice { text: format!(" {NO_LIST}\n"), weight: self.odds_of_none(entry) });
        self.walker.pen.write(NOTE);
        let chosen = self.walker.pen.choose(&choices).await?;
        self.walker.pen.write(&choices[chosen].text);
        let Some(&(property, _, list)) = lists.get(chosen) else { return Ok(None) };

        let previous = previous.filter(|previous| previous.property == property);
        self.walker.scope = self.entry_scope(entry, previous);
        let (item, _) = self.walker.item(&list.item, &["\n".to_owned()]).await?;
        self.walker.pen.write("\n");
        let (quoted, own_lead) = (self.walker.scope.used.split_off(1), entry.at - entry.head.start);
        let from_above = quoted.last().is_some_and(|span| span.start < self.outline.units[entry.head.start].span.start);
        let lead = if from_above { previous.map_or(0, |previous| previous.lead).max(own_lead + 1) } else { own_lead };
        Ok((!walk::is_blank(&item, &list.item)).then(|| Record {
            property,
            period: entry.period.clone(),
            item,
            quoted,
            lead,
        }))
    }

    /// How likely the layout makes it that `entry` belongs to the list `property`.
    fn odds(&self, entry: &Entry, property: usize) -> f32 {
        match &entry.section {
            section if section.is_of(property) => LIKELY,
            section if section.is_dated(self.properties) => UNLIKELY,
            _ if self.outline.has_section(property) => {
                if entry.period.end.is_some() {
                    DOUBTFUL
                } else {
                    UNLIKELY * UNLIKELY
                }
            }
            _ => LIKELY,
        }
    }

    fn odds_of_none(&self, entry: &Entry) -> f32 {
        let hinted = self.policy.other_hints.occur_in(&self.task.text[self.outline.units[entry.at].span.clone()]);
        match (entry.section.is_dated(self.properties), entry.period.end) {
            _ if hinted || entry.section == Section::Other => LIKELY / UNLIKELY,
            (true, Some(_)) => UNLIKELY,
            (true, None) | (false, Some(_)) => DOUBTFUL,
            (false, None) => LIKELY,
        }
    }

    /// Hints in an entry's lines speak for a list, those of the item's first field twice over.
    fn hinted(&self, entry: &Entry, item: &Node) -> f32 {
        let (Node::Object(fields), units) = (item, &self.outline.units[entry.head.clone()]) else { return 1.0 };
        let holds =
            |field: &&Text| units.iter().any(|unit| field.hints.occur_in(&self.task.text[unit.content.clone()]));
        HINTED.powi(fields.iter().chain(fields.first()).filter_map(Property::text).filter(holds).count() as i32)
    }

    /// An entry is named by its own lines or, less likely, by a line above that several entries share.
    fn entry_scope(&self, entry: &Entry, previous: Option<&Record>) -> Scope {
        let units = &self.outline.units;
        // Where lines lead up to the date, those after it more often give a place or a description.
        let weight = |at: usize| if at > entry.at && entry.head.start < entry.at { DOUBTFUL } else { LIKELY };
        let head = entry.head.clone().map(|at| Quote { span: units[at].content.clone(), weight: weight(at) });
        let free = self.outline.entries.iter().map(|other| other.head.end).filter(|end| *end <= entry.head.start).max();
        let above = units[free.unwrap_or(0)..entry.head.start].iter().rev().filter(|unit| !unit.is_blank()).take(2);
        let above =
            above.filter(|unit| !unit.is_detail() && unit.section == entry.section).map(|unit| unit.content.clone());
        let above = above.map(|span| Quote { span, weight: DOUBTFUL });
        // An entry with fewer lines than the one before it lacks the line that they share.
        let shared = previous.and_then(|previous| {
            let weight = if entry.at - entry.head.start < previous.lead { LIKELY } else { UNLIKELY };
            Some(Quote { span: previous.quoted.last()?.clone(), weight })
        });
        let regions = head.chain(above).chain(shared).collect();
        Scope {
            regions,
            used: vec![entry.period.span.clone()],
            empty: UNLIKELY,
            promised: false,
            period: Some(entry.period.clone()),
        }
    }

    /// Asks for the properties that the notes did not settle.
    async fn finish(&mut self, mut records: Vec<Record>) -> Result<Map<String, Value>, Fault> {
        records.sort_by_key(|record| newest_first(&record.period));
        let (mut answer, mut open) = (Map::new(), Vec::new());
        for (index, property) in self.properties.iter().enumerate() {
            let mut items = Vec::new();
            for record in records.iter().filter(|record| record.property == index) {
                items.extend((!walk::repeats(&record.item, &items)).then(|| record.item.clone()));
            }
            // Entries without dates are asked for like any other list, if a heading promises some.
            match property.list() {
                Some(list) if list.dated.is_some() && (!items.is_empty() || !self.outline.has_section(index)) => {
                    self.walker.left_out |= items.len() > list.max_items;
                    items.truncate(list.max_items);
                    answer.insert(property.name.clone(), items.into());
                }
                _ if property.name == self.policy.left_out => {}
                _ => open.push((index, property)),
            }
        }
        let quoted: Vec<_> = records.into_iter().flat_map(|record| record.quoted).collect();
        self.walker.pen.write("{");
        for (asked, &(index, property)) in open.iter().enumerate() {
            // Half of the budget is held back in equal shares, so that no property can starve a later one.
            let later = open.len() - 1 - asked;
            self.walker.pen.allowance =
                self.task.max_tokens - later * self.task.max_tokens / (2 * self.properties.len());
            self.walker.scope = self.section_scope(index, &quoted);
            self.walker.key(&property.name, asked);
            let closer = if later == 0 { "}" } else { "," };
            let value = match self.walker.value(&property.node, &[], &[closer.to_owned()]).await {
                Ok((value, _)) => value,
                Err(Stop::Spent) => walk::blank(&property.node),
                Err(Stop::Fault(fault)) => return Err(fault),
            };
            answer.insert(property.name.clone(), value);
        }
        Ok(answer)
    }

    /// A property is quoted from its own section. Beyond that, a single value may come from text under no
    /// known heading. A list without a section may come from a line that mentions it ("My strengths are …"),
    /// or from anywhere outside the entries if its words are listed.
    fn section_scope(&self, index: usize, quoted: &[Span]) -> Scope {
        let (property, promised) = (&self.properties[index], self.outline.has_section(index));
        let in_entry =
            |at| self.outline.entries.iter().any(|entry| entry.head.contains(&at) && entry.period.end.is_some());
        let listed = |item: &Node| matches!(item.first(), Node::Text(text) if !text.only.is_empty());
        let regions = self.outline.units.iter().enumerate().filter_map(|(at, unit)| {
            let mentioned = || property.headings.occur_in(&self.task.text[unit.content.clone()]);
            let weight = match property.list() {
                _ if unit.section.is_of(index) => LIKELY,
                _ if in_entry(at) => return None,
                None if unit.section == Section::Unknown && at < self.opening() => {
                    if promised {
                        DOUBTFUL
                    } else {
                        LIKELY
                    }
                }
                Some(list) if !promised && !self.is_skimmed(at) && (listed(&list.item) || mentioned()) => LIKELY,
                _ => return None,
            };
            Some(Quote { span: unit.content.clone(), weight })
        });
        let empty = if property.list().is_some() { 0.0 } else { LIKELY };
        Scope { regions: regions.collect(), used: quoted.to_vec(), empty, promised, period: None }
    }
}

fn newest_first(period: &Period) -> impl Ord + use<> {
    Reverse((period.last(), period.start))
}
