//! Turns a schema's nodes into writing and deciding. It is handed the candidates for its values.

use serde_json::{Map, Value};

use super::{Stop, choice::Choice, transcript::Transcript};
use crate::{
    outline::{Candidates, Offer},
    profile::schema::{List, Node, Property, Source, Text, fold},
};

pub struct Walker<'w, 'a> {
    transcript: &'w mut Transcript<'a>,
    candidates: &'w mut dyn Candidates,
    /// Whether a bound or the allowance left something out.
    pub was_cut: bool,
    /// Whether an item is open, which running out of tokens gives up as a whole.
    in_item: bool,
    /// The first string of the open item, which is decided and written together with the item's start.
    first_string: Option<String>,
}

impl<'w, 'a> Walker<'w, 'a> {
    pub fn new(transcript: &'w mut Transcript<'a>, candidates: &'w mut dyn Candidates) -> Self {
        Self { transcript, candidates, was_cut: false, in_item: false, first_string: None }
    }

    /// A value outside any item cannot run out: what was finished stands.
    pub async fn value(&mut self, node: &Node) -> Result<Value, Stop> {
        let mark = self.transcript.mark();
        let mut items = Vec::new();
        let written = match node {
            Node::Text(text) => self.string(text).await.map(Value::from),
            Node::Choice(values) => self.one_of(values).await,
            Node::Object(properties) => Box::pin(self.object(properties)).await,
            Node::List(list) => Box::pin(self.list(list, &mut items)).await.map(|()| std::mem::take(&mut items).into()),
        };
        if self.in_item || !matches!(written, Err(Stop::Spent)) {
            return written;
        }
        let value = if items.is_empty() { blank(node) } else { items.into() };
        self.was_cut = true;
        self.transcript.rewind(mark);
        self.transcript.write(&value.to_string());
        Ok(value)
    }

    /// One item of a list, which is finished or not there.
    pub async fn item(&mut self, node: &Node) -> Result<Value, Stop> {
        let outer = std::mem::replace(&mut self.in_item, true);
        let written = self.value(node).await;
        self.in_item = outer;
        written
    }

    async fn object(&mut self, properties: &[Property]) -> Result<Value, Stop> {
        let mut fields = Map::new();
        let mut separator = "{";
        for property in properties {
            let settled = self.candidates.settled(property);
            // The model has nothing to learn from a date, which is long in tokens.
            let is_shown = settled.is_none() || !property.text().is_some_and(|text| text.source.is_date());
            if is_shown && self.first_string.is_none() {
                self.transcript.write(&format!("{separator}{}", key(property)));
            }
            let value = match settled.map(Value::from) {
                Some(value) if is_shown => {
                    self.transcript.write(&value.to_string());
                    value
                }
                Some(value) => value,
                None => self.value(&property.node).await?,
            };
            separator = if is_shown { ", " } else { separator };
            fields.insert(property.name.clone(), value);
        }
        self.transcript.write("}");
        Ok(fields.into())
    }

    async fn list(&mut self, list: &List, items: &mut Vec<Value>) -> Result<(), Stop> {
        self.transcript.write("[");
        // The model may ask for one item too many, which shows that something was left out.
        for count in 0..=list.max_items {
            let mark = self.transcript.mark();
            if !self.opens_item(&list.item, if count == 0 { "" } else { ", " }).await? {
                break;
            }
            if count == list.max_items {
                (self.was_cut, self.first_string) = (true, None);
                self.transcript.rewind(mark);
                self.transcript.write("]");
                break;
            }
            let item = self.item(&list.item).await?;
            if !is_blank(&item, &list.item) && !repeats(&item, items) {
                items.push(item);
            }
        }
        Ok(())
    }

    /// Decides between the end of a list and another item. Where an item starts with a quotation, the same steps
    /// decide which.
    async fn opens_item(&mut self, item: &Node, separator: &str) -> Result<bool, Stop> {
        let end = |weight| Choice { text: "]".into(), weight };
        let field = match item.first() {
            Node::Text(field) if field.source == Source::Quote => field,
            _ => {
                let mark = self.transcript.mark();
                let more = Choice { text: format!("{separator}{}", first_mark(item)), weight: 1.0 };
                let goes_on = self.transcript.decide(&[end(1.0), more]).await? > 0;
                if goes_on {
                    self.transcript.rewind(mark);
                    self.transcript.write(separator);
                }
                return Ok(goes_on);
            }
        };
        let mut offers = self.candidates.offers(field);
        offers.retain(|offer| !offer.text.is_empty());
        let lead = format!("{separator}{}", lead_to_first_string(item));
        let choices: Vec<_> = quoted(&lead, &offers).chain([end(self.candidates.end_weight(field))]).collect();
        let Some(offer) = offers.get(self.transcript.decide(&choices).await?) else { return Ok(false) };
        self.candidates.take(offer);
        self.first_string = Some(offer.text.clone());
        Ok(true)
    }

    async fn string(&mut self, field: &Text) -> Result<String, Stop> {
        if let Some(string) = self.first_string.take() {
            return Ok(string);
        }
        if field.source == Source::Model {
            return self.own_words(field).await;
        }
        let offers = self.candidates.offers(field);
        if offers.is_empty() {
            self.transcript.write("\"\"");
            return Ok(String::new());
        }
        let offer = &offers[self.transcript.decide(&quoted("", &offers).collect::<Vec<_>>()).await?];
        self.candidates.take(offer);
        Ok(offer.text.clone())
    }

    async fn own_words(&mut self, field: &Text) -> Result<String, Stop> {
        let mut string = self.transcript.compose(field.max_chars).await?;
        self.transcript.write(&Value::from(string.as_str()).to_string());
        if string.chars().count() == field.max_chars && string.ends_with(char::is_alphanumeric) {
            // The bound may have ended it inside a word.
            let whole_words = string.trim_end_matches(char::is_alphanumeric).trim_end();
            string.truncate(whole_words.len());
            self.was_cut = true;
        }
        Ok(string)
    }

    async fn one_of(&mut self, values: &[String]) -> Result<Value, Stop> {
        let choice = |value: &String| Choice { text: Value::from(value.as_str()).to_string(), weight: 1.0 };
        let chosen = self.transcript.decide(&values.iter().map(choice).collect::<Vec<_>>()).await?;
        Ok(values[chosen].as_str().into())
    }
}

/// Each offer as a JSON string after `lead`.
pub fn quoted<'o>(lead: &'o str, offers: &'o [Offer]) -> impl Iterator<Item = Choice> + 'o {
    offers
        .iter()
        .map(move |offer| Choice { text: format!("{lead}{}", Value::from(offer.text.as_str())), weight: offer.weight })
}

pub fn key(property: &Property) -> String {
    format!("{}: ", Value::from(property.name.as_str()))
}

fn lead_to_first_string(node: &Node) -> String {
    match node {
        Node::Object(fields) => format!("{{{}{}", key(&fields[0]), lead_to_first_string(&fields[0].node)),
        _ => String::new(),
    }
}

fn first_mark(node: &Node) -> &'static str {
    match node {
        Node::Text(_) | Node::Choice(_) => "\"",
        Node::Object(_) => "{\"",
        Node::List(_) => "[",
    }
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
