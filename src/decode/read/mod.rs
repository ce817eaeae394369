//! Answers under a policy. The model reads the input a piece at a time, and after each dated entry
//! writes a note in the margin, such as `=> job {"title": "…"}`: a small model is far surer of the
//! lines that it has just read than of a whole document. The other properties follow as its answer.

mod notes;
mod secret;

use serde_json::{Map, Value};

use self::notes::Record;
use super::{
    Stop, Task, fit,
    transcript::Transcript,
    walk::{self, Scope, Walker},
};
use crate::{
    decode::ModelError,
    outline::{Outline, Quote, Quoter, Section, Span},
    profile::schema::{Node, Policy, Property},
};

const NOTE: &str = "=>";

/// Weights that tilt the model's choices by what the layout says. Its probabilities are multiplied by them.
const LIKELY: f32 = 1.0;
const DOUBTFUL: f32 = 0.2;
const UNLIKELY: f32 = 0.01;

pub struct Reader<'a> {
    walker: Walker<'a>,
    properties: &'a [Property],
    policy: &'a Policy,
    task: &'a Task<'a>,
    outline: Outline,
    /// How many units the model has been shown.
    shown: usize,
}

impl<'a> Reader<'a> {
    pub fn new(transcript: Transcript<'a>, properties: &'a [Property], policy: &'a Policy, task: &'a Task<'a>) -> Self {
        let mut walker = Walker::new(transcript);
        walker.source = Some((task.text, Quoter::new(task.text, policy)));
        let mut outline = Outline::new(task.text, properties, policy);
        if properties.iter().all(|property| property.dated().is_none()) {
            outline.entries.clear();
        }
        Self { walker, properties, policy, task, outline, shown: 0 }
    }

    pub async fn answer(mut self) -> Result<Value, ModelError> {
        let secret_known = self.secret_in_opening().await?;
        let records = self.note_entries().await?;
        if !secret_known {
            self.secret_in_signature().await?;
        }
        self.show(self.outline.units.len()).await?;
        self.walker.transcript.read(self.task.suffix).await?;
        let mut answer = Value::Object(self.finish(records).await?);
        if let Some((_, quoter)) = &self.walker.source {
            self.walker.left_out |= fit::censor(&mut answer, self.properties, quoter);
        }
        fit::flag(&mut answer, self.properties, self.policy, self.walker.left_out);
        Ok(answer)
    }

    /// Feeds the units before `end`.
    async fn show(&mut self, end: usize) -> Result<(), ModelError> {
        let units = (self.shown..end).filter(|at| !self.is_skimmed(*at));
        let text: String = units.map(|at| &self.task.text[self.outline.units[at].span.clone()]).collect();
        self.shown = self.shown.max(end);
        if text.is_empty() {
            return Ok(());
        }
        self.walker.transcript.read_text(&format!("{}\n", text.trim_end())).await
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

    /// The dated lists that the notes settle. Without entries, one is left to be asked for like any other
    /// list, if a heading promises items or the text has no dates that the host can read.
    fn dated_lists(&mut self, records: &[Record]) -> Map<String, Value> {
        let mut lists = Map::new();
        for (index, property) in self.properties.iter().enumerate() {
            let Some(list) = property.list().filter(|list| list.dated.is_some()) else { continue };
            let mut items = Vec::new();
            for record in records.iter().filter(|record| record.property == index) {
                items.extend((!walk::repeats(&record.item, &items)).then(|| record.item.clone()));
            }
            self.walker.left_out |= items.len() > list.max_items;
            items.truncate(list.max_items);
            if !items.is_empty() || !(self.outline.has_section(index) || self.outline.entries.is_empty()) {
                lists.insert(property.name.clone(), items.into());
            }
        }
        lists
    }

    /// Asks for the properties that the notes did not settle.
    async fn finish(&mut self, records: Vec<Record>) -> Result<Map<String, Value>, ModelError> {
        let mut answer = self.dated_lists(&records);
        let is_open = |name: &String| !answer.contains_key(name) && *name != self.policy.left_out;
        let open: Vec<_> = self.properties.iter().enumerate().filter(|(_, property)| is_open(&property.name)).collect();
        let mut quoted: Vec<_> =
            records.into_iter().flat_map(|record| record.quoted).chain(self.title_line()).collect();
        self.walker.transcript.write("{");
        for (asked, &(index, property)) in open.iter().enumerate() {
            // Half of the budget is held back in equal shares, so that no property can starve a later one.
            let later = open.len() - 1 - asked;
            self.walker.transcript.allowance =
                self.task.max_tokens - later * self.task.max_tokens / (2 * self.properties.len());
            self.walker.scope = self.section_scope(index, &quoted);
            self.walker.transcript.write(&self.walker.layout.key(property, asked));
            let closer = if later == 0 { "}" } else { "," };
            let value = match self.walker.value(&property.node, &[], &[closer.to_owned()]).await {
                Ok((value, _)) => value,
                Err(Stop::Spent) => walk::blank(&property.node),
                Err(Stop::Failed(fault)) => return Err(fault),
            };
            answer.insert(property.name.clone(), value);
            quoted = std::mem::take(&mut self.walker.scope.used);
        }
        Ok(answer)
    }

    /// A property with headings is quoted from its own section. Beyond that, a single value may come from the opening.
    /// A list without a section may follow a mention of it ("My strengths are …"), from anywhere
    /// if its words are listed, and from any line under no known heading if it is dated and the host found no dates.
    fn section_scope(&self, index: usize, quoted: &[Span]) -> Scope {
        let Outline { units, entries } = &self.outline;
        let (property, promised) = (&self.properties[index], self.outline.has_section(index));
        let in_entry = |at| entries.iter().any(|entry| entry.head.contains(&at) && entry.period.end.is_some());
        let listed = |item: &Node| matches!(item.first(), Node::Text(text) if !text.only.is_empty());

        let unread = property.dated().is_some() && entries.is_empty();
        let regions = units.iter().enumerate().filter_map(|(at, unit)| {
            let (loose, whole) = (unit.section == Section::Unknown, unit.content.clone());
            let (span, weight) = match property.list() {
                _ if unit.section.is_of(index) || property.headings.is_empty() => (whole, LIKELY),
                _ if in_entry(at) || self.is_skimmed(at) => return None,
                None if loose && at < self.opening() => (whole, if promised { DOUBTFUL } else { LIKELY }),
                Some(list) if !promised && (listed(&list.item) || (loose && unread)) => (whole, LIKELY),
                Some(_) if !promised => {
                    let mention = property.headings.end_of_first(&self.task.text[whole.clone()])?;
                    (whole.start + mention..whole.end, LIKELY)
                }
                _ => return None,
            };
            Some(Quote { span, weight })
        });
        let empty = if property.list().is_some() { 0.0 } else { LIKELY };
        Scope { regions: regions.collect(), used: quoted.to_vec(), empty, promised, period: None }
    }
}
