//! Lints a profile before it is frozen: its schema, its context and its token budget.
//! A bound counts characters and a budget counts tokens, so both are measured in several scripts.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::{
    contract::canonical,
    engine::{Fault, Session},
    profile::{
        Profile,
        schema::{Node, Property, Schema, Source},
    },
};

/// Text to fill strings and inputs with. The first is ordinary prose, which must always fit.
pub const SCRIPTS: [(&str, &str); 4] = [
    ("prose", "Regional office for planning and public transport in the northern district "),
    ("arabic", "المكتب الإقليمي للتخطيط والنقل العام في المنطقة الشمالية "),
    ("chinese", "北部地区规划与公共交通办公室负责线路设计"),
    ("amharic", "የሰሜን ወረዳ የዕቅድና የሕዝብ ትራንስፖርት ጽሕፈት ቤት "),
];

/// Nested bounds multiply. No answer near this size can fit a budget, so a larger one is not built.
const MAX_BUILT_CHARS: usize = 200_000;

/// Tokens in each of [`SCRIPTS`].
pub type Tokens = [usize; SCRIPTS.len()];

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Each field of the largest valid answer, counted alone with its name.
    pub fields: IndexMap<String, Tokens>,
    pub largest_answer: Option<Tokens>,
    pub largest_input: Tokens,
    /// Any of these fails the profile.
    pub problems: Vec<String>,
    pub notes: Vec<String>,
}

pub async fn check(session: &Session, profile: &Profile) -> Result<Report, Fault> {
    let mut report = Report::default();
    report.check_context(session, profile).await?;
    match Schema::parse(&profile.schema) {
        Ok(schema) => report.check_budget(session, profile, &schema).await?,
        Err(error) => report.problems.push(error.to_string()),
    }
    Ok(report)
}

impl Report {
    async fn check_context(&mut self, session: &Session, profile: &Profile) -> Result<(), Fault> {
        let spec = &profile.job.spec;
        let bytes = (spec.limits.max_input_bytes as usize).saturating_sub(profile.job.input.envelope("").len());
        let input = |sample: &str| {
            let text = sample.repeat(bytes.div_ceil(sample.len()));
            text[..text.floor_char_boundary(bytes)].to_owned()
        };
        self.largest_input = count(session, input).await?;
        let reserved = session.prompt_tokens(profile).await? + spec.generation.max_tokens as usize;
        let room = session.context_tokens().saturating_sub(reserved);
        let consequence = "such an input is refused as INPUT_TOO_LARGE";
        self.compare("input", self.largest_input, room, consequence);
        Ok(())
    }

    async fn check_budget(&mut self, session: &Session, profile: &Profile, schema: &Schema) -> Result<(), Fault> {
        let (spec, properties) = (&profile.job.spec, &schema.properties[..]);
        let (budget, max_bytes) = (spec.generation.max_tokens as usize, spec.limits.max_output_bytes as usize);
        if object_chars(properties) > MAX_BUILT_CHARS {
            self.problems.push(format!("the bounds multiply to over {MAX_BUILT_CHARS} characters; lower them"));
            return Ok(());
        }
        for field in properties.chunks(1) {
            let tokens = count(session, |sample| answer(field, Some(sample))).await?;
            self.fields.insert(field[0].name.clone(), tokens);
        }
        let largest = count(session, |sample| answer(properties, Some(sample))).await?;
        self.largest_answer = Some(largest);

        // A policy can give up everything but the blank answer. Without one, nothing can be given up.
        let must_fit = answer(properties, schema.policy.is_none().then_some(SCRIPTS[0].1));
        if must_fit.len() > max_bytes {
            self.problems.push(format!("an answer can have {} bytes and the limit is {max_bytes}", must_fit.len()));
        }
        if schema.policy.is_none() {
            let consequence = "such an answer is cut off and earns nothing, so tighten the bounds or pin x-decoding";
            self.compare("answer", largest, budget, consequence);
            return Ok(());
        }
        let minimum = session.count_tokens(&must_fit).await?;
        let findings = if minimum <= budget { &mut self.notes } else { &mut self.problems };
        findings.push(format!(
            "the schema pins a closing policy, so only the blank answer must fit: it has {minimum} tokens of {budget}"
        ));
        Ok(())
    }

    /// An excess in prose is a problem; one in denser scripts alone is a note.
    fn compare(&mut self, what: &str, tokens: Tokens, room: usize, consequence: &str) {
        let Some(script) = tokens.iter().position(|&count| count > room) else { return };
        let findings = if script == 0 { &mut self.problems } else { &mut self.notes };
        let (name, count) = (SCRIPTS[script].0, tokens[script]);
        findings.push(format!(
            "the largest {what} has {count} tokens in {name} and there is room for {room}: {consequence}"
        ));
    }
}

async fn count(session: &Session, write: impl Fn(&str) -> String) -> Result<Tokens, Fault> {
    let mut tokens = Tokens::default();
    for (count, (_, sample)) in tokens.iter_mut().zip(SCRIPTS) {
        *count = session.count_tokens(&write(sample)).await?;
    }
    Ok(tokens)
}

/// The canonical answer with every bound reached in `sample`'s script, or the blank one.
fn answer(properties: &[Property], sample: Option<&str>) -> String {
    canonical::write(&object(properties, sample))
}

fn object(properties: &[Property], sample: Option<&str>) -> Value {
    properties.iter().map(|property| (property.name.as_str(), value(&property.node, sample))).collect()
}

fn value(node: &Node, sample: Option<&str>) -> Value {
    match (node, sample) {
        (Node::Object(properties), _) => object(properties, sample),
        (Node::Choice(choices), _) => choices.iter().max_by_key(|choice| choice.len()).cloned().into(),
        (Node::List(_), None) => Value::Array(Vec::new()),
        (Node::List(list), _) => (0..list.max_items).map(|_| value(&list.item, sample)).collect(),
        (Node::Text(_), None) => "".into(),
        (Node::Text(text), Some(sample)) => match text.source {
            Source::Start | Source::End => "2019-11".into(),
            Source::Year => "2019".into(),
            _ => sample.chars().cycle().take(text.max_chars).collect::<String>().into(),
        },
    }
}

/// About how many characters the largest value has.
fn object_chars(properties: &[Property]) -> usize {
    properties
        .iter()
        .map(|property| chars(&property.node).saturating_add(property.name.len()))
        .fold(0, usize::saturating_add)
}

fn chars(node: &Node) -> usize {
    match node {
        Node::Object(properties) => object_chars(properties),
        Node::Choice(choices) => choices.iter().map(String::len).max().unwrap_or(0),
        Node::List(list) => chars(&list.item).saturating_add(1).saturating_mul(list.max_items),
        Node::Text(text) => text.max_chars,
    }
}
