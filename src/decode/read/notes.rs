//! The note on each entry, such as `=> job {"title": "…"}`: which list it belongs to, and the words that name it.

use std::{cmp::Reverse, collections::HashMap};

use serde_json::Value;

use super::{NO_PROPERTY, Reader, unless_spent};
use crate::{
    decode::{
        ModelError, Stop,
        choice::Choice,
        fit::Draft,
        walk::{self, Walker},
    },
    outline::{self, Entry, EntryFields, Precedent},
};

/// So many entries are read for a list beyond those that it has room for, since the model may refuse some.
const SPARE_ENTRIES: usize = 4;

/// An item of the dated list `property`.
struct Record {
    entry: usize,
    property: usize,
    item: Value,
    was_cut: bool,
    precedent: Option<Precedent>,
}

impl Reader<'_> {
    /// Fills the dated lists, newest first.
    pub(super) async fn read_entries(&self, draft: &mut Draft) -> Result<(), ModelError> {
        let entries = outline::entries(&self.page);
        let mut records = Vec::<Record>::new();
        for index in self.entries_worth_reading(&entries, draft) {
            let precedent = records.last().and_then(|record| record.precedent.as_ref());
            match unless_spent(self.note(&entries, index, precedent).await)? {
                Some(record) => records.extend(record),
                None => self.leave_out(self.likeliest_list(&entries[index]), draft),
            }
        }
        records.sort_by_key(|record| newest_first(&entries[record.entry]));
        for (index, property) in self.page.properties.iter().enumerate() {
            let Some(list) = property.list().filter(|list| list.dated.is_some()) else { continue };
            let mut items = Vec::new();
            for record in records.iter().filter(|record| record.property == index) {
                if !walk::repeats(&record.item, &items) {
                    items.push(record.item.clone());
                }
                if record.was_cut || items.len() > list.max_items {
                    self.leave_out(Some(index), draft);
                }
            }
            items.truncate(list.max_items);
            draft.values.insert(property.name.clone(), items.into());
        }
        Ok(())
    }

    fn leave_out(&self, list: Option<usize>, draft: &mut Draft) {
        draft.cut.extend(list.map(|list| self.page.properties[list].name.clone()));
    }

    fn likeliest_list(&self, entry: &Entry) -> Option<usize> {
        let weights = outline::list_weights(&self.page, entry).into_iter().rev();
        weights.max_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(list, _)| list)
    }

    /// The newest entries of each list, in the text's order. This bounds the time that any input can take.
    fn entries_worth_reading(&self, entries: &[Entry], draft: &mut Draft) -> Vec<usize> {
        let mut newest: Vec<usize> = (0..entries.len()).collect();
        newest.sort_by_key(|index| newest_first(&entries[*index]));
        let mut counts = HashMap::<Option<usize>, usize>::new();
        newest.retain(|index| {
            let list = self.likeliest_list(&entries[*index]);
            let room =
                list.and_then(|list| self.page.properties[list].list()).map_or(SPARE_ENTRIES, |list| list.max_items);
            let count = counts.entry(list).or_default();
            *count += 1;
            let is_read = *count <= room + SPARE_ENTRIES;
            if !is_read {
                self.leave_out(list, draft);
            }
            is_read
        });
        newest.sort_unstable();
        newest
    }

    async fn note(
        &self,
        entries: &[Entry],
        index: usize,
        precedent: Option<&Precedent>,
    ) -> Result<Option<Record>, Stop> {
        let (page, entry) = (&self.page, &entries[index]);
        let lists = outline::list_weights(page, entry);
        let choice = |(list, weight): &(Option<usize>, f32)| {
            let word = list.and_then(|list| page.properties[list].dated());
            Choice { text: word.map_or(format!(" {NO_PROPERTY}\n"), |word| format!(" {word} ")), weight: *weight }
        };
        let mut transcript = self.note_on(&EntryFields::units_to_show(page, entry, precedent)).await?;
        let chosen = transcript.decide(&lists.iter().map(choice).collect::<Vec<_>>()).await?;
        let Some(property) = lists[chosen].0 else { return Ok(None) };
        let Some(list) = page.properties[property].list() else { return Ok(None) };

        let mut fields = EntryFields::new(page, entries, index, property, precedent);
        let mut walker = Walker::new(&mut transcript, &mut fields);
        let item = walker.item(&list.item).await?;
        let was_cut = walker.was_cut;
        let record = Record { entry: index, property, item, was_cut, precedent: fields.into_precedent() };
        Ok(Some(record).filter(|record| !walk::is_blank(&record.item, &list.item)))
    }
}

/// An entry without a date comes last.
fn newest_first(entry: &Entry) -> impl Ord + use<> {
    Reverse(entry.period.as_ref().map(|period| (period.last(), period.start)))
}
