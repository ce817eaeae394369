//! Pairs what was reported with its labels, one to one, so that a repeat is wrong.

use serde_json::Value;

use super::{Labels, ListRule, Share, fields, text};

pub type SameText = fn(&str, &str) -> bool;

/// Labels and reported items, of which some have been paired.
pub struct Pairs<'a, T> {
    /// `None` where a label has its pair.
    labels: Vec<Option<&'a T>>,
    pub unpaired: Vec<&'a T>,
}

impl<'a, T> Pairs<'a, T> {
    pub fn new(labels: impl IntoIterator<Item = &'a T>, reported: impl IntoIterator<Item = &'a T>) -> Self {
        Self { labels: labels.into_iter().map(Some).collect(), unpaired: reported.into_iter().collect() }
    }

    /// Pairs what is left and agrees, and returns the number of new pairs.
    pub fn pair(&mut self, agree: impl Fn(&T, &T) -> bool) -> usize {
        let before = self.unpaired.len();
        for slot in &mut self.labels {
            let Some(label) = *slot else { continue };
            if let Some(index) = self.unpaired.iter().position(|item| agree(label, item)) {
                self.unpaired.remove(index);
                *slot = None;
            }
        }
        before - self.unpaired.len()
    }

    /// The labels without a pair, among the first so many.
    pub fn missed(&self, first: usize) -> Vec<&'a T> {
        self.labels.iter().take(first).flatten().copied().collect()
    }
}

/// How one list of a result compares with its labels.
pub struct ListScore<'a> {
    /// Of the items that are asked for, those that were reported.
    pub found: Share,
    /// Of the reported items, those that match a label.
    pub right: Share,
    /// Of the reported items that match a label's `similar` fields, those that match its `equal` fields too.
    pub equal: Share,
    pub missed: Vec<&'a Value>,
    pub wrong: Vec<&'a Value>,
}

pub fn score_list<'a>(rule: &ListRule, labels: &'a Labels, result: &'a Value) -> ListScore<'a> {
    let items = |root| fields::at(root, &rule.field).into_iter().filter(|item| item.as_str() != Some(""));
    let has_similar_fields = |label: &Value, item: &Value, same: SameText| {
        if rule.similar.is_empty() && rule.equal.is_empty() {
            return same(&fields::leaves(label).join(" "), &fields::leaves(item).join(" "));
        }
        fields_agree(&rule.similar, label, item, same)
    };
    let mut pairs = Pairs::new(items(&labels.expected), items(result));
    let mut right = 0;
    // Equal items go first, so that none loses its label to an item that is only similar.
    for same in [text::equal as SameText, text::similar] {
        right += pairs.pair(|label, item| {
            has_similar_fields(label, item, same) && fields_agree(&rule.equal, label, item, text::equal)
        });
    }
    let is_namesake = |label: &Value, item: &Value| has_similar_fields(label, item, text::similar);
    let mut optional = Pairs::new(labels.optional(&rule.field), pairs.unpaired);
    optional.pair(|label, item| {
        is_namesake(label, item) && (!rule.similar.is_empty() || fields_agree(&rule.equal, label, item, text::equal))
    });
    let wrong = optional.unpaired;
    pairs.unpaired = wrong.clone();

    let asked = rule.first.unwrap_or(usize::MAX).min(pairs.labels.len());
    let enough = rule.any.unwrap_or(usize::MAX).min(asked);
    let missed = pairs.missed(asked);
    let found = Share { count: (asked - missed.len()).min(enough), of: enough };
    ListScore {
        found,
        right: Share { count: right, of: right + wrong.len() },
        equal: Share { count: right, of: right + pairs.pair(is_namesake) },
        missed: if found.count < found.of { missed } else { Vec::new() },
        wrong,
    }
}

/// A field that the label lacks is not compared. One that it gives as empty must be empty.
fn fields_agree(paths: &[String], label: &Value, item: &Value, same: SameText) -> bool {
    let text = |value, path| fields::leaves_at(value, path).join(" ");
    let mut labelled = paths.iter().filter(|path| fields::has(label, path));
    labelled.all(|path| same(&text(label, path), &text(item, path)))
}
