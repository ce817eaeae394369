//! Strings, integers and listed values.

use super::{Severity, Shape, reader::Reader};
use crate::{
    contract::{OutputSchema, canonical},
    profile::{
        json::{Json, Keywords},
        keywords::{self, MAX_BOUND, MAX_LENGTH, MAX_LONE_MINIMUM, Place},
        pattern::{self, Pattern},
    },
};

/// How long a string without a bound is counted.
const ASSUMED_CHARS: usize = 40;
/// The grammar gives an integer without a maximum 16 digits.
const LARGEST_UNBOUNDED: i128 = 9_999_999_999_999_999;

impl Reader<'_> {
    /// The engine writes any of the values, whatever else the schema says.
    pub(super) fn listed(&mut self, values: &[Json], keywords: &Keywords, place: &Place) -> Shape {
        let mut beside = keywords.clone();
        beside.shift_remove(if keywords.contains_key("const") { "const" } else { "enum" });
        let beside = OutputSchema::compile("", &Json::Object(beside).to_value().to_string()).ok();
        let values: Vec<_> = values.iter().map(Json::to_value).collect();
        for text in values.iter().map(ToString::to_string) {
            if canonical::parse(text.as_bytes()).is_err() {
                self.fault(place, format!("canonical JSON cannot hold {text}"), "write it as a string");
            } else if beside.as_ref().is_some_and(|schema| schema.canonicalise(text.as_bytes()).is_err()) {
                self.fault(place, format!("{text} breaks the keywords beside it"), "remove the one or the other");
            }
        }
        if values.is_empty() {
            return self.fault(place, "`enum` is empty", "list its values");
        }
        Shape::Listed(values)
    }

    pub(super) fn string(&mut self, keywords: &Keywords, place: &Place) -> Shape {
        if let Some(pattern) = keywords::text(keywords, "pattern") {
            return self.pattern(pattern, keywords, place);
        }
        if let Some(format) = keywords::text(keywords, "format") {
            if let Some(examples @ [shortest, longest]) = keywords::format_examples(format) {
                if format == "date-time" {
                    self.use_date_time(place);
                }
                self.implied_lengths("format", (shortest.len(), Some(longest.len())), keywords, place);
                return Shape::Formatted(examples);
            }
            let problem =
                format!("the engine knows the formats date, time, date-time and uuid, and ignores `{format}`");
            self.fault(place, problem, "remove it, or give a pattern");
        }
        let max_chars = self.bound(["minLength", "maxLength"], keywords, MAX_LENGTH, ASSUMED_CHARS, place);
        Shape::Text { min_chars: keywords::count(keywords, "minLength").unwrap_or(0), max_chars }
    }

    fn pattern(&mut self, text: &str, keywords: &Keywords, place: &Place) -> Shape {
        let parsed = Pattern::parse(text);
        if let Some(obstacle) = pattern::obstacle(text).or_else(|| parsed.clone().err()) {
            let rewritten =
                parsed.as_ref().ok().and_then(Pattern::portable).filter(|new| pattern::obstacle(new).is_none());
            let remedy = match rewritten {
                Some(rewritten) => format!("write {}", serde_json::Value::from(rewritten)),
                None => "simplify it, or check it on the result".into(),
            };
            self.fault(place, format!("in its pattern, {obstacle}"), remedy);
        }
        let Ok(pattern) = parsed else { return Shape::UNKNOWN };
        self.implied_lengths("pattern", (pattern.min_chars(), pattern.max_chars()), keywords, place);
        if pattern.max_chars().is_none() {
            let problem =
                format!("its pattern has no longest match, and is counted with {} characters", pattern.example_chars());
            self.note(Severity::Note, place, problem, "{1,20} in place of + bounds it");
        }
        Shape::Pattern(pattern)
    }

    /// Beside a pattern or a format the engine ignores lengths, so they must follow from it.
    fn implied_lengths(&mut self, chief: &str, (min, max): (usize, Option<usize>), keywords: &Keywords, place: &Place) {
        let can_be_shorter = keywords::count(keywords, "minLength").is_some_and(|bound| min < bound);
        let can_be_longer =
            keywords::count(keywords, "maxLength").is_some_and(|bound| max.is_none_or(|max| max > bound));
        for (keyword, _) in [("minLength", can_be_shorter), ("maxLength", can_be_longer)].iter().filter(|(_, can)| *can)
        {
            let remedy = "remove it, or state the length in a pattern, as in {2,20}";
            self.fault(place, format!("the engine ignores `{keyword}` beside a {chief}"), remedy);
        }
    }

    pub(super) fn integer(&mut self, keywords: &Keywords, place: &Place) -> Shape {
        for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            if keywords.contains_key(inclusive) && keywords.contains_key(exclusive) {
                self.fault(place, format!("the engine ignores `{exclusive}` beside `{inclusive}`"), "keep one of them");
            }
            for keyword in [inclusive, exclusive] {
                if keywords::number(keywords, keyword).is_some_and(|bound| bound.fract() != 0.0) {
                    self.fault(place, format!("builds of the engine round `{keyword}` differently"), "make it whole");
                }
            }
        }
        let (min, max) = keywords::integer_range(keywords);
        let Some(min) = min.filter(|min| *min >= 0) else {
            let remedy = r#"set "minimum": 0, or use a string with a pattern such as ^-?[0-9]{1,9}$"#;
            return self.fault(place, "canonical JSON has no negative numbers", remedy);
        };
        if max.is_none() && min > MAX_LONE_MINIMUM {
            return self.fault(
                place,
                format!("the engine misreads a minimum over {MAX_LONE_MINIMUM} on its own"),
                "add a maximum",
            );
        }
        match max.unwrap_or(LARGEST_UNBOUNDED) {
            max if max < min => self.fault(place, "its minimum is over its maximum", "correct them"),
            max if max > MAX_BOUND => {
                self.fault(place, format!("the engine misreads a maximum over {MAX_BOUND}"), "lower it")
            }
            max => Shape::Integer { min: min as u64, max: max as u64 },
        }
    }
}
