//! The note after each dated entry: which list it belongs to, and the words that name it.

use std::cmp::Reverse;

use serde_json::Value;

use super::{DOUBTFUL, LIKELY, NOTE, Reader, Stop, Task, UNLIKELY};
use crate::{
    decode::{
        ModelError,
        transcript::Choice,
        walk::{self, Scope},
    },
    outline::{Entry, Period, Quote, Section, Span},
    profile::schema::{Node, Property, Text},
};

/// The note on an entry that belongs to no list.
const NO_LIST: &str = "other";
/// Of more entries than this, the newest are read.
const MAX_ENTRIES: usize = 40;
const HINTED: f32 = 8.0;

/// An item of the dated list `property`.
pub struct Record {
    pub property: usize,
    period: Period,
    pub item: Value,
    pub quoted: Vec<Span>,
    /// How many units above the date its last quotation stands, or stood for the first record that had it.
    lead: usize,
}

impl<'a> Reader<'a> {
    /// The records, newest first.
    pub(super) async fn note_entries(&mut self) -> Result<Vec<Record>, ModelError> {
        let mut entries = self.outline.entries.clone();
        // Where the lists have headings of their own, other headings can be trusted too.
        if self.outline.units.iter().any(|unit| unit.section.is_dated(self.properties)) {
            entries.retain(|entry| entry.section != Section::Other);
        }
        entries.sort_by_key(|entry| newest_first(&entry.period));
        self.walker.left_out |= entries.len() > MAX_ENTRIES;
        entries.truncate(MAX_ENTRIES);
        entries.sort_by_key(|entry| entry.head.start);

        let Task { prefix, text_tokens, suffix, context, max_tokens, .. } = *self.task;
        let spare = context.saturating_sub(prefix.len() + text_tokens.len() + suffix.len() + max_tokens);
        self.walker.transcript.allowance = max_tokens * 3 / 4;
        let mut records = Vec::<Record>::new();
        for entry in &entries {
            self.show(entry.head.end).await?;
            let mark = self.walker.transcript.mark();
            let note = self.note(entry, records.last()).await;
            // Earlier notes show the model this text's layout, so they stay while the context has room.
            if note.is_err() || self.walker.transcript.written() > spare {
                self.walker.transcript.rewind(mark);
            }
            match note {
                Ok(record) => records.extend(record),
                Err(Stop::Spent) => self.walker.left_out = true,
                Err(Stop::Failed(fault)) => return Err(fault),
            }
        }
        records.sort_by_key(|record| newest_first(&record.period));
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
        self.walker.transcript.write(NOTE);
        let chosen = self.walker.transcript.choose(&choices).await?;
        self.walker.transcript.write(&choices[chosen].text);
        let Some(&(property, _, list)) = lists.get(chosen) else { return Ok(None) };

        let previous = previous.filter(|previous| previous.property == property);
        self.walker.scope = self.entry_scope(entry, previous);
        let (item, _) = self.walker.item(&list.item, &["\n".to_owned()]).await?;
        self.walker.transcript.write("\n");
        let quoted = self.walker.scope.used.split_off(1);
        let above = self.outline.units[..entry.at].iter().rev();
        let lead = above.take_while(|unit| quoted.last().is_some_and(|last| last.start < unit.span.end)).count();
        let inherited = previous.filter(|previous| previous.quoted.last() == quoted.last());
        let lead = inherited.map_or(lead, |previous| previous.lead);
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
            _ if !self.outline.has_section(property) => LIKELY,
            _ if self.is_passing_date(entry) => UNLIKELY,
            _ => DOUBTFUL,
        }
    }

    /// A lone date in a sentence or before the first entry, such as a date of birth.
    fn is_passing_date(&self, entry: &Entry) -> bool {
        entry.period.end.is_none() && (self.outline.units[entry.at].is_detail() || entry.at < self.opening())
    }

    fn odds_of_none(&self, entry: &Entry) -> f32 {
        let hinted = self.policy.other_hints.occur_in(&self.task.text[self.outline.units[entry.at].span.clone()]);
        match (entry.section.is_dated(self.properties), entry.period.end) {
            _ if hinted || entry.section == Section::Other => LIKELY / (UNLIKELY * UNLIKELY),
            (true, Some(_)) => UNLIKELY,
            (true, None) | (false, Some(_)) => DOUBTFUL,
            (false, None) if self.is_passing_date(entry) => LIKELY / UNLIKELY,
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
        let shared = previous.filter(|previous| entry.at - entry.head.start < previous.lead);
        let shared = shared.and_then(|previous| Some(Quote { span: previous.quoted.last()?.clone(), weight: LIKELY }));
        let regions = head.chain(above).chain(shared).collect();
        Scope {
            regions,
            used: vec![entry.period.span.clone()],
            empty: UNLIKELY,
            promised: false,
            period: Some(entry.period.clone()),
        }
    }
}

fn newest_first(period: &Period) -> impl Ord + use<> {
    Reverse((period.last(), period.start))
}
