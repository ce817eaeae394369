//! Strings, numbers and listed values.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Converter,
    compose::{either, schema},
};
use crate::profile::{
    json::{Json, Keywords},
    keywords::{self, MAX_BOUND, MAX_LENGTH, MAX_LONE_MINIMUM, Place},
    pattern::{self, Pattern},
};

/// For a string without a bound: a name or a title, and about a dozen tokens of prose.
const DEFAULT_MAX_CHARS: usize = 60;
/// Pydantic's bound for a URL, which is a browser's limit and no wish of the author's.
const URL_MAX_CHARS: usize = 2083;
/// Before the point, in a number without a bound. Each digit can cost a token.
const WHOLE_DIGITS: usize = 12;
const DECIMALS: usize = 4;
/// A signed range of up to so many integers is listed, which keeps its bounds exactly.
const MAX_LISTED_INTEGERS: i128 = 50;
/// JavaScript's greatest exact integer, which Zod gives as the bound of every integer.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

impl Converter<'_> {
    pub(super) fn listed(&mut self, values: &[Json], place: &Place) -> Result<Option<Keywords>> {
        let given: Vec<_> = values.iter().map(Json::to_value).collect();
        let written: Vec<_> = given.iter().map(canonical_form).collect();
        let pairs = given.iter().zip(&written).filter(|(old, new)| old != new);
        let changes: Vec<_> = pairs.map(|(old, new)| format!("{old} is {new}")).collect();
        if !changes.is_empty() {
            self.changed(place, changes.join(", "));
        }
        if given.contains(&Value::Null) {
            self.nullable.insert(place.to_string());
        }
        for (old, new) in given.iter().zip(&written) {
            self.guide.hint(place, if old.is_null() { r#""" if there is none"#.into() } else { new.to_string() });
        }
        Ok(either(vec![Some(schema([("enum", json!(written))]))]))
    }

    pub(super) fn string(&mut self, keywords: &Keywords, place: &Place) -> Keywords {
        let format = keywords::text(keywords, "format");
        if let Some(pattern) = self.pattern(keywords, place) {
            let own_form = || format!("text of the form {}", keywords::text(keywords, "pattern").unwrap_or_default());
            self.guide.hint(place, format.map_or_else(own_form, format_hint));
            return matching(&pattern);
        }
        self.guide.hint(place, format.map_or("text".into(), format_hint));
        if let Some(format) = format.filter(|format| keywords::format_examples(format).is_some()) {
            self.drop_lengths("format", keywords, place);
            return schema([("type", json!("string")), ("format", json!(format))]);
        }
        let mut keywords = keywords.clone();
        if let Some(format) = format {
            self.changed(place, format!("the format `{format}` is dropped, since the engine does not enforce it"));
            keywords.retain(|keyword, value| keyword != "maxLength" || value.to_value() != URL_MAX_CHARS);
        }
        let min_chars = keywords::count(&keywords, "minLength").unwrap_or(0);
        let max_chars = self.upper_bound("maxLength", &keywords, DEFAULT_MAX_CHARS.max(min_chars), MAX_LENGTH, place);
        let mut text = schema([("type", json!("string")), ("maxLength", json!(max_chars))]);
        if min_chars > 0 {
            text.insert("minLength".into(), json!(min_chars).into());
        }
        text
    }

    /// The schema's pattern as the engine can enforce it, if it can.
    fn pattern(&mut self, keywords: &Keywords, place: &Place) -> Option<String> {
        let given = keywords::text(keywords, "pattern")?;
        let parsed = Pattern::parse(given).ok();
        let (min_chars, max_chars) = (keywords::count(keywords, "minLength"), keywords::count(keywords, "maxLength"));
        let bounded = parsed.as_ref().filter(|_| min_chars.or(max_chars).is_some()).and_then(|pattern| {
            let own_bound = pattern.max_chars().unwrap_or(DEFAULT_MAX_CHARS.max(min_chars.unwrap_or(0)));
            pattern.with_lengths(min_chars.unwrap_or(0), max_chars.unwrap_or(own_bound).min(MAX_LENGTH))
        });
        let written = match &bounded {
            None if pattern::obstacle(given).is_none() => Some(given.to_owned()),
            _ => bounded.as_ref().or(parsed.as_ref()).and_then(Pattern::portable),
        };
        let Some(written) = written.filter(|written| pattern::obstacle(written).is_none()) else {
            self.changed(place, "the pattern is dropped, since the engine cannot enforce it");
            return None;
        };
        if written != given {
            self.changed(place, format!("the pattern is written as the engine reads it: {written}"));
        }
        if bounded.is_none() {
            self.drop_lengths("pattern", keywords, place);
        }
        Some(written)
    }

    fn drop_lengths(&mut self, chief: &str, keywords: &Keywords, place: &Place) {
        for keyword in ["minLength", "maxLength"].iter().filter(|keyword| keywords.contains_key(**keyword)) {
            self.changed(place, format!("`{keyword}` is dropped, since the engine ignores it beside a {chief}"));
        }
    }

    pub(super) fn integer(&mut self, keywords: &Keywords, place: &Place) -> Keywords {
        match keywords::integer_range(keywords) {
            (Some(min), max) if min >= 0 => {
                let max = max.or((min > MAX_LONE_MINIMUM).then_some(MAX_BOUND)).map(|max| max.min(MAX_BOUND));
                self.guide.hint(place, "a whole number");
                let mut integer = schema([("type", json!("integer")), ("minimum", json!(min.min(MAX_BOUND) as u64))]);
                integer.extend(max.map(|max| ("maximum".into(), json!(max.max(i64::MIN.into()) as i64).into())));
                integer
            }
            (Some(min), Some(max)) if max.saturating_sub(min) < MAX_LISTED_INTEGERS => {
                self.changed(place, format!(r#"a signed integer is a string from "{min}" to "{max}""#));
                self.guide.hint(place, format!(r#"a whole number from "{min}" to "{max}", in quotes"#));
                schema([("enum", (min..=max).map(|number| number.to_string()).collect())])
            }
            _ => {
                let digits = self.whole_digits(keywords, place);
                self.changed(place, format!(r#"a signed integer is a string of up to {digits} digits, as in "-12""#));
                self.guide.hint(place, "a whole number in quotes, with its sign if it is negative");
                matching(&format!("^(0|-?[1-9][0-9]{{0,{}}})$", digits - 1))
            }
        }
    }

    pub(super) fn decimal(&mut self, keywords: &Keywords, place: &Place) -> Keywords {
        let fraction = format!("([.][0-9]{{1,{DECIMALS}}})?");
        if (keywords::number(keywords, "minimum"), keywords::number(keywords, "maximum")) == (Some(0.0), Some(1.0)) {
            self.changed(place, r#"a number is a string from "0" to "1", as in "0.75""#);
            self.guide.hint(place, r#"a number from "0" to "1", in quotes"#);
            return matching(&format!("^(0{fraction}|1([.]0)?)$"));
        }
        let digits = self.whole_digits(keywords, place);
        let is_unsigned = lower_bound(keywords).is_some_and(|bound| bound >= 0.0);
        let (sign, example) = if is_unsigned { ("", "2.50") } else { ("-?", "-2.50") };
        let change =
            format!(r#"a number is a string of up to {digits} digits and {DECIMALS} decimals, as in "{example}""#);
        self.changed(place, change);
        self.guide.hint(place, "a number in quotes, with a point before any decimals");
        matching(&format!("^{sign}(0|[1-9][0-9]{{0,{}}}){fraction}$", digits - 1))
    }

    /// How many digits a number's bounds allow before the point. That and its sign are all that a pattern keeps.
    fn whole_digits(&mut self, keywords: &Keywords, place: &Place) -> usize {
        let upper = keywords::number(keywords, "maximum").or_else(|| keywords::number(keywords, "exclusiveMaximum"));
        let [lower, upper] = [lower_bound(keywords), upper].map(|bound| bound.filter(|n| n.abs() < MAX_SAFE_INTEGER));
        let is_only_a_sign = upper.is_none() && keywords::number(keywords, "minimum") == Some(0.0);
        if lower.or(upper).is_some() && !is_only_a_sign {
            self.changed(place, "its bounds are not enforced exactly; check them on the result");
        }
        let digits = |bound: f64| (bound.abs() as u64).to_string().len();
        match (lower, upper) {
            (Some(lower), Some(upper)) => digits(lower).max(digits(upper)),
            _ => lower.or(upper).map_or(0, digits).max(WHOLE_DIGITS),
        }
    }
}

/// Gives no example, which a small model would copy.
fn format_hint(format: &str) -> String {
    match format {
        "date" => "a date as YYYY-MM-DD".into(),
        "time" => "a time as hh:mm:ssZ".into(),
        "date-time" => "a date and time as YYYY-MM-DDThh:mm:ssZ".into(),
        other => format!("text ({other})"),
    }
}

fn lower_bound(keywords: &Keywords) -> Option<f64> {
    keywords::number(keywords, "minimum").or_else(|| keywords::number(keywords, "exclusiveMinimum"))
}

fn matching(pattern: &str) -> Keywords {
    schema([("type", json!("string")), ("pattern", json!(pattern))])
}

/// The value with a string in place of each part that canonical JSON lacks.
fn canonical_form(value: &Value) -> Value {
    match value {
        Value::Null => "".into(),
        Value::Array(items) => items.iter().map(canonical_form).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.as_str(), canonical_form(field))).collect(),
        _ if value.is_string() || value.is_u64() => value.clone(),
        _ => value.to_string().into(),
    }
}
