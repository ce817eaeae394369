//! The properties that are no dated lists. The model reads the lines that they may be quoted from, and answers in JSON.

use serde_json::Value;

use super::{Reader, unless_spent};
use crate::{
    decode::{
        ModelError,
        fit::Draft,
        transcript::Transcript,
        walk::{self, Walker},
    },
    outline::{self, Passage},
    profile::schema::{Node, Property, Source},
};

/// A property, or some items of a list, with what it may draw on.
struct Question<'p> {
    property: &'p Property,
    passage: Passage<'p>,
}

impl Reader<'_> {
    pub(super) async fn read_other_properties(&self, draft: &mut Draft) -> Result<(), ModelError> {
        let is_open = |property: &Property| property.dated().is_none() && property.name != self.page.policy.left_out;
        let open = self.page.properties.iter().enumerate().filter(|(_, property)| is_open(property));
        let questions = open.flat_map(|(index, property)| self.questions(index, property));
        // What the text settles is kept out of the model's context, where it would only cost time.
        let (settled, asked): (Vec<_>, Vec<_>) = questions.partition(|question| question.passage.units.is_empty());
        self.answer_together(settled, draft).await?;
        self.answer_together(asked, draft).await
    }

    fn questions<'p>(&'p self, index: usize, property: &'p Property) -> Vec<Question<'p>> {
        let page = &self.page;
        let passages = match (&property.node, property.first_text()) {
            _ if property.headings.is_empty() => vec![Passage::whole(page)],
            (Node::Text(field), _) if field.source == Source::Quote => vec![outline::value_passage(page, index, field)],
            (Node::List(list), Some(field)) if field.source == Source::Quote => {
                outline::list_passages(page, index, list, field).into()
            }
            _ => vec![Passage::whole(page)],
        };
        passages.into_iter().map(|passage| Question { property, passage }).collect()
    }

    async fn answer_together(&self, questions: Vec<Question<'_>>, draft: &mut Draft) -> Result<(), ModelError> {
        let mut units: Vec<_> = questions.iter().flat_map(|question| question.passage.units.clone()).collect();
        units.sort_unstable();
        units.dedup();
        let excerpt = self.page.excerpt(&units);
        let mut transcript = Transcript::new(self.model, self.guide, self.task, &excerpt, self.task.suffix).await?;
        // Half of the budget is held back in equal shares, so that no property can starve a later one.
        let share = self.task.max_tokens / (2 * questions.len().max(1));
        let mut later = questions.len();
        let mut separator = "{";
        for Question { property, mut passage } in questions {
            later -= 1;
            transcript.allowance = self.task.max_tokens - later * share;
            transcript.write(&format!("{separator}{}", walk::key(property)));
            separator = ", ";
            let mut walker = Walker::new(&mut transcript, &mut passage);
            let value = unless_spent(walker.value(&property.node).await)?;
            if walker.was_cut || passage.was_cut {
                draft.cut.insert(property.name.clone());
            }
            add(draft, property, value.unwrap_or_else(|| walk::blank(&property.node)));
        }
        Ok(())
    }
}

/// Items join those that their list has already.
fn add(draft: &mut Draft, property: &Property, value: Value) {
    match (draft.values.get_mut(&property.name), value, property.list()) {
        (Some(Value::Array(items)), Value::Array(more), Some(list)) => {
            for item in more {
                if !walk::repeats(&item, items) {
                    items.push(item);
                }
            }
            if items.len() > list.max_items {
                items.truncate(list.max_items);
                draft.cut.insert(property.name.clone());
            }
        }
        (_, value, _) => _ = draft.values.insert(property.name.clone(), value),
    }
}
