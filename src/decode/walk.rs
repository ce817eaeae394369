//! Turns a schema's nodes into writing and choosing. Each value is given the punctuation that may
//! follow it, its closers, so that one token such as `"},` can end a string and an item at once.

use serde_json::{Map, Value};

use super::{
    Stop,
    copy::Endings,
    layout::Layout,
    transcript::{Choice, Transcript},
};
use crate::{
    outline::{Period, Quote, Quoter, Span},
    profile::schema::{List, Node, Property, Source, Text, fold},
};

/// How much likelier a field is to take a quotation with one of its hints, and less so one with a sibling's.
const HINT: f32 = 25.0;

/// What the values under one property, or of one dated entry, may draw on.
#[derive(Default)]
pub struct Scope {
    /// The parts of the input that may be quoted, each with a weight.
    pub regions: Vec<Quote>,
    /// Nothing is quoted twice.
    pub used: Vec<Span>,
    /// The weight of leaving a quotation empty. At 0 that is done only when nothing can be quoted.
    pub empty: f32,
    /// A heading promises that a list has items.
    pub promised: bool,
    /// Only in a dated entry, which must be named somehow, may a quotation be less than a phrase.
    pub period: Option<Period>,
}

pub struct Walker<'a> {
    pub transcript: Transcript<'a>,
    /// The input, under a policy.
    pub source: Option<(&'a str, Quoter<'a>)>,
    pub scope: Scope,
    pub endings: Endings,
    pub left_out: bool,
    /// At the depth of the open value.
    pub layout: Layout,
    /// Whether an item is open, which running out of tokens gives up as a whole.
    in_item: bool,
    /// Whether the model has asked for an item and written nothing of it yet.
    item_is_new: bool,
}

/// A value and the index of the closer that follows it. The value is written, and the closer is not.
type Written = Result<(Value, usize), Stop>;

impl<'a> Walker<'a> {
    pub fn new(transcript: Transcript<'a>) -> Self {
        let (source, scope, endings, left_out, in_item, item_is_new) = Default::default();
        Self { transcript, source, scope, endings, left_out, layout: Layout::Spaced, in_item, item_is_new }
    }

    /// A whole answer, in the layout with which the model starts it.
    pub async fn root(&mut self, properties: &[Property]) -> Result<Value, Stop> {
        self.layout = Layout::ALL[self.pick(&Layout::ALL.map(|layout| layout.start(&properties[0]))).await?];
        Ok(self.object(properties, &[String::new()]).await?.0)
    }

    /// Under a policy, a value outside any item cannot run out: what was finished stands.
    pub async fn value(&mut self, node: &Node, siblings: &[Property], closers: &[String]) -> Written {
        let mark = self.transcript.mark();
        let opens_item = !matches!(node, Node::Object(_)) && std::mem::take(&mut self.item_is_new);
        let mut items = Vec::new();
        let written = match node {
            Node::Text(text) if text.source == Source::Quote => self.quotation(text, siblings, closers).await,
            Node::Text(text) => self.text(text, closers, opens_item).await,
            Node::Choice(values) => self.one_of(values.iter().map(|value| (value.as_str(), 1.0)), closers).await,
            Node::Object(properties) => Box::pin(self.object(properties, closers)).await,
            Node::List(list) => {
                let closer = Box::pin(self.list(list, closers, &mut items)).await;
                closer.map(|closer| (std::mem::take(&mut items).into(), closer))
            }
        };
        if !matches!(written, Err(Stop::Spent)) || self.source.is_none() || self.in_item {
            return written;
        }
        let value = if items.is_empty() { blank(node) } else { items.into() };
        self.left_out = true;
        self.transcript.rewind(mark);
        self.transcript.write(&value.to_string());
        Ok((value, 0))
    }

    /// One item of a list, which is finished or not there.
    pub async fn item(&mut self, node: &Node, closers: &[String]) -> Written {
        let outer = std::mem::replace(&mut self.in_item, true);
        self.item_is_new = true;
        let written = self.value(node, &[], closers).await;
        self.in_item = outer;
        written
    }

    async fn object(&mut self, properties: &[Property], closers: &[String]) -> Written {
        let (mut fields, mut asked) = (Map::new(), Vec::new());
        for property in properties {
            match self.date(&property.node) {
                Some(date) => _ = fields.insert(property.name.clone(), date.into()),
                None => asked.push(property),
            }
        }
        let (outer, end) = (self.layout, self.layout.close('}'));
        self.layout = outer.inner();
        let (comma, last) = ([",".to_owned()], prefixed(&end, closers));
        let mut closer = 0;
        self.transcript.write("{");
        for (index, property) in asked.iter().enumerate() {
            self.transcript.write(&self.layout.key(property, index));
            let closers = if index + 1 < asked.len() { &comma[..] } else { &last };
            let value;
            (value, closer) = match self.cued(property) {
                Some(values) => self.one_of(values.into_iter().map(|value| (value, 1.0)), closers).await?,
                None => self.value(&property.node, properties, closers).await?,
            };
            fields.insert(property.name.clone(), value);
        }
        self.layout = outer;
        self.transcript.write(&end);
        Ok((fields.into(), closer))
    }

    /// For an enum with cues: the values that the words after the last quotation state, or else its first.
    fn cued<'p>(&self, property: &'p Property) -> Option<Vec<&'p str>> {
        let (Node::Choice(values), Some((text, _))) = (&property.node, &self.source) else { return None };
        let after = &text[self.scope.used.last().filter(|_| !property.cues.is_empty())?.end..];
        let near = after.split(['\n', ',', ';', '،', '፣', '，', '、', '；']).next().unwrap_or_default();
        let stated = property.cues.iter().filter(|(_, cues)| cues.occur_in(near)).map(|(value, _)| value.as_str());
        Some(Some(stated.collect::<Vec<_>>()).filter(|stated| !stated.is_empty()).unwrap_or(vec![&values[0]]))
    }

    /// The value of a field that the entry's period settles.
    fn date(&self, node: &Node) -> Option<String> {
        let Node::Text(text) = node else { return None };
        let period = self.scope.period.as_ref();
        let date = match text.source {
            Source::Model | Source::Quote => return None,
            Source::Start => period.map(|period| period.start.to_string()),
            Source::End => period.map(|period| period.last().to_string()),
            Source::Year => period.and_then(Period::last_year).map(|year| year.to_string()),
        };
        Some(date.filter(|date| date.len() <= text.max_chars).unwrap_or_default())
    }

    async fn list(&mut self, list: &List, closers: &[String], items: &mut Vec<Value>) -> Result<usize, Stop> {
        let (outer, mut end) = (self.layout, "]".to_owned());
        let mut ends = prefixed(&end, closers);
        self.layout = outer.inner();
        self.transcript.write("[");
        let mut closer = match (list.max_items > 0 && self.can_fill(&list.item), self.scope.promised) {
            (true, true) => ends.len(),
            (true, false) => self.pick(&[ends.clone(), outer.first_item(&list.item)].concat()).await?.min(ends.len()),
            (false, _) => self.pick(&ends).await?,
        };
        for count in 1..=list.max_items {
            if closer < ends.len() || !self.can_fill(&list.item) {
                break;
            }
            self.transcript.write(&self.layout.separator(count - 1));
            end = outer.close(']');
            ends = prefixed(&end, closers);
            // Under a policy the model may still ask for more, which shows that something was left out.
            let may_go_on = count < list.max_items || self.source.is_some();
            let next = if may_go_on { [&ends[..], &[",".to_owned()]].concat() } else { ends.clone() };
            let item;
            (item, closer) = self.item(&list.item, &next).await?;
            if self.source.is_none() || !(is_blank(&item, &list.item) || repeats(&item, items)) {
                items.push(item);
            }
        }
        if closer == ends.len() {
            self.left_out |= self.can_fill(&list.item);
            closer = self.pick(&ends).await?;
        }
        self.layout = outer;
        self.transcript.write(&end);
        Ok(closer)
    }

    /// False for an item that starts with a quotation, when there is nothing left to quote.
    fn can_fill(&self, item: &Node) -> bool {
        match item.first() {
            Node::Text(text) if text.source == Source::Quote => !self.quotes(text, &[]).is_empty(),

            _ => true,
        }
    }

    async fn pick(&mut self, texts: &[String]) -> Result<usize, Stop> {
        self.transcript.choose(&texts.iter().cloned().map(Choice::even).collect::<Vec<_>>()).await
    }

    async fn text(&mut self, text: &Text, closers: &[String], expected: bool) -> Written {
        let (mut string, closer) = self.transcript.compose(text.max_chars, closers, expected, &self.endings).await?;
        self.transcript.write(&Value::from(string.as_str()).to_string());
        if self.source.is_some() && string.chars().count() == text.max_chars && string.ends_with(char::is_alphanumeric)
        {
            // The bound may have ended it inside a word.
            string.truncate(string.rfind(|c: char| !c.is_alphanumeric()).map_or(0, |at| string[..at].trim_end().len()));
            self.left_out = true;
        }
        Ok((string.into(), closer))
    }

    async fn quotation(&mut self, field: &Text, siblings: &[Property], closers: &[String]) -> Written {
        let quotes = self.quotes(field, siblings);
        let empty =
            (self.scope.empty > 0.0 || quotes.is_empty()).then_some(("", self.scope.empty.max(f32::MIN_POSITIVE)));
        let (value, closer) =
            self.one_of(quotes.iter().map(|(text, quote)| (*text, quote.weight)).chain(empty), closers).await?;
        let taken = quotes.into_iter().filter(|(text, _)| value == *text).map(|(_, quote)| quote);
        // The same words may stand twice, as a title and in a sentence. The likelier place is used up.
        self.scope.used.extend(taken.rev().max_by(|a, b| a.weight.total_cmp(&b.weight)).map(|quote| quote.span));
        Ok((value, closer))
    }

    fn quotes(&self, field: &Text, siblings: &[Property]) -> Vec<(&'a str, Quote)> {
        let Some((text, quoter)) = &self.source else { return Vec::new() };
        let hinted = |quoted: &str| {
            let is_hinted = |text: &&Text| text.hints.occur_in(quoted);
            let others = siblings.iter().filter_map(Property::text).filter(|other| !std::ptr::eq(*other, field));
            HINT.powi(i32::from(is_hinted(&field)) - others.filter(is_hinted).count() as i32)
        };
        let in_region = |region: &Quote| {
            let (quotes, scale) =
                (quoter.quotes(region.span.clone(), &self.scope.used, field.max_chars), region.weight);
            quotes.into_iter().map(move |quote| (quote, scale))
        };
        let all: Vec<_> = self.scope.regions.iter().flat_map(in_region).collect();
        // With one name to go round, as in "Accountant Acme Ltd", an entry's fields must share it.
        let to_share = self.scope.used.len() == 1 && all.iter().filter(|(quote, _)| quote.weight > 0.0).count() == 1;
        let quotes = all.into_iter().filter_map(|(quote, scale)| {
            let quoted = &text[quote.span.clone()];
            let weight = match (field.only.is_empty(), self.scope.period.is_some()) {
                (false, _) if field.only.make_up(quoted) => 1.0,
                (true, true) if to_share => 1.0,
                (true, in_entry) if in_entry || quote.is_phrase() => quote.weight,
                _ => return None,
            };
            let allowed = weight > 0.0 && !field.never.occur_in(quoted);
            allowed.then(|| (quoted, Quote { weight: weight * scale * hinted(quoted), ..quote }))
        });
        quotes.collect()
    }

    /// Writes the string that the model prefers.
    pub async fn one_of<'v>(&mut self, strings: impl Iterator<Item = (&'v str, f32)>, closers: &[String]) -> Written {
        let strings: Vec<_> = strings.map(|(string, weight)| (Value::from(string), weight)).collect();
        let choices = strings.iter().flat_map(|(string, weight)| {
            closers.iter().map(move |closer| Choice { text: format!("{string}{closer}"), weight: *weight })
        });
        let chosen = self.transcript.choose(&choices.collect::<Vec<_>>()).await?;
        let string = strings[chosen / closers.len()].0.clone();
        self.transcript.write(&string.to_string());
        Ok((string, chosen % closers.len()))
    }
}

fn prefixed(bracket: &str, closers: &[String]) -> Vec<String> {
    closers.iter().map(|closer| format!("{bracket}{closer}")).collect()
}

/// The least that a node allows.
pub fn blank(node: &Node) -> Value {
    match node {
        Node::Text(_) => "".into(),
        Node::Choice(values) => values[0].as_str().into(),
        Node::List(_) => Value::Array(Vec::new()),
        Node::Object(properties) => properties.iter().map(|field| (field.name.clone(), blank(&field.node))).collect(),
    }
}

/// Whether an item has strings for the model to fill, and it filled none.
pub fn is_blank(item: &Value, node: &Node) -> bool {
    let is_open = |node: &Node| matches!(node, Node::Text(text) if !text.source.is_date());
    match node {
        Node::Object(properties) => {
            let mut open = properties.iter().filter(|property| is_open(&property.node)).peekable();
            open.peek().is_some() && open.all(|property| item[&property.name] == "")
        }
        _ => item == "",
    }
}

pub fn repeats(item: &Value, items: &[Value]) -> bool {
    let folded = fold(&item.to_string());
    items.iter().any(|earlier| fold(&earlier.to_string()) == folded)
}
