use std::sync::LazyLock;

use proptest::prelude::*;

use super::{
    fake::{Fake, tokens},
    transcript::Choice,
    *,
};
use crate::{
    contract::OutputSchema,
    profile::schema::testing::{CAREER_SCHEMA, career, seeded},
};

const FREE_SCHEMA: &str = r#"{"type": "object", "required": ["notes", "mood", "tags", "cut"], "properties": {
    "notes": {"type": "array", "maxItems": 30, "items": {"type": "object", "required": ["text"],
        "properties": {"text": {"type": "string", "maxLength": 21}}}},
    "mood": {"enum": ["calm", "calmer"]},
    "tags": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 9}},
    "cut": {"enum": ["no", "yes"]}}}"#;

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

/// Decodes with a context that has room for the budget and only `spare` tokens more.
fn answer(model: &Fake, schema: &Schema, text: &str, max_tokens: usize, spare: usize) -> Decoded {
    let text_tokens = &tokens(text);
    let context = 2 + text_tokens.len() + max_tokens + spare;
    let task = Task { prefix: &[1], text, text_tokens, suffix: &[2], context, max_tokens, max_bytes: 8000 };
    let decoded = block_on(decode(model, schema, &task)).unwrap();
    assert!(model.prompts.lock().unwrap().iter().all(|prompt| prompt.len() < context));
    decoded
}

fn valid(schema: &str, decoded: &Decoded) -> Value {
    let canonical = OutputSchema::compile("test", schema).unwrap().canonicalise(decoded.text.as_bytes()).unwrap();
    serde_json::from_str(&canonical).unwrap()
}

fn with_policy(schema: &str) -> String {
    schema.replacen('{', r#"{"x-decoding": {"leftOut": "cut", "withhold": ["elm"]}, "#, 1)
}

fn long_cv(jobs: usize) -> String {
    let jobs: String = (0..jobs).map(|n| format!("{} - {}: Cook, Inn {n}\n", 1990 + n, 1991 + n)).collect();
    format!("Ida Marlow\nExperience\n{jobs}Education\nBA, Uni, 1989\nSkills: soup, stew, pie\nLanguages: French\n")
}

static CAREER: LazyLock<Schema> = LazyLock::new(career);

#[test]
fn a_short_budget_keeps_the_newest_entries_and_something_of_each_later_section() {
    let model = Fake { eager: true, ..Fake::default() };
    let result = valid(CAREER_SCHEMA, &answer(&model, &CAREER, &long_cv(20), 600, 4000));
    let starts: Vec<_> = result["experience"].as_array().unwrap().iter().map(|job| job["start"].clone()).collect();
    assert!((3..20).contains(&starts.len()), "{result}");
    assert!(
        starts.iter().zip((1990..2010).rev()).all(|(start, year)| start.as_str() == Some(&year.to_string())),
        "{result}"
    );
    assert!(["education", "skills", "languages"].iter().all(|later| result[later][0] != Value::Null), "{result}");
    assert_eq!(result["omitted"], "some");
}

#[test]
fn an_answer_that_fits_says_that_nothing_was_left_out() {
    let model = Fake { eager: true, ..Fake::default() };
    let result = valid(CAREER_SCHEMA, &answer(&model, &CAREER, &long_cv(2), 600, 4000));
    assert_eq!((result["experience"].as_array().unwrap().len(), &result["omitted"]), (2, &"nothing".into()));
}

#[test]
fn a_wordy_list_does_not_starve_the_next() {
    let (model, schema) = (
        Fake { eager: true, ..Fake::default() },
        FREE_SCHEMA.replacen('{', r#"{"x-decoding": {"leftOut": "cut"}, "#, 1),
    );
    let result = valid(&schema, &answer(&model, &Schema::parse(&schema).unwrap(), "text", 200, 4000));
    assert!(result["notes"][0].is_object() && result["tags"][0].is_string(), "{result}");
    assert_eq!(result["cut"], "yes");
}

#[test]
fn without_a_policy_an_answer_over_the_budget_is_cut_off() {
    let model = Fake { eager: true, ..Fake::default() };
    let decoded = answer(&model, &Schema::parse(FREE_SCHEMA).unwrap(), "text", 200, 4000);
    assert!(decoded.cut_off && serde_json::from_str::<Value>(&decoded.text).is_err());
}

#[test]
fn a_choice_is_asked_where_the_tokenizer_would_split() {
    let model = Fake::default();
    let mut transcript = Transcript::new(&model, 100, 10);
    transcript.write("{\"a\": ");
    assert!(block_on(transcript.choose(&["[],", "[\""].map(|text| Choice::even(text.into())))).is_ok());
    // The space belongs to the token that decides, so it is not fed.
    assert_eq!(model.prompts.lock().unwrap()[0], ids(&tokens("{\"a\":")));
}

const JOBS_SCHEMA: &str = r#"{"type": "object", "required": ["city", "jobs", "tags"], "properties": {
    "city": {"type": "string", "maxLength": 20},
    "jobs": {"type": "array", "maxItems": 3, "items": {"type": "object", "required": ["year", "note"],
        "properties": {"year": {"type": "string", "maxLength": 4}, "note": {"type": "string", "maxLength": 99}}}},
    "tags": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 9}}}}"#;

/// The model fails the test if it is shown anything but the start of its script. Returns its steps.
fn steps_to_write(script: &'static str, text: &str) -> usize {
    let model = Fake { script: Some(script), ..Fake::default() };
    let decoded = answer(&model, &Schema::parse(JOBS_SCHEMA).unwrap(), text, 300, 300);
    assert_eq!(valid(JOBS_SCHEMA, &decoded), serde_json::from_str::<Value>(script).unwrap());
    model.steps.into_inner().unwrap()
}

#[test]
fn a_model_keeps_the_layout_that_it_starts_with() {
    for script in [
        r#"{"city":"","jobs":[{"year":"1999","note":"a \"b\",\n松"},{"year":"","note":""}],"tags":["x"]}"#,
        r#"{"city": "Ely", "jobs": [{"year": "99", "note": "Cook."}], "tags": []}"#,
        "{\n  \"city\":\"Ely\",\n  \"jobs\": [\n    {\n      \"year\":\"1999\",\n      \"note\":\"\"\n    }\n  ],\
         \n  \"tags\": [\n    \"ninechars\",\n    \"y\"\n  ]\n}",
        r#"{"city":"\nEly","jobs":[{"year":"","note":"\"\\"}],"tags":[]}"#,
    ] {
        assert!(steps_to_write(script, "text") < tokens(script).len() * 3 / 4, "{script}");
    }
}

#[test]
fn the_end_of_a_word_of_the_input_costs_no_steps() {
    let script = r#"{"city":"Port Kinshasa","jobs":[],"tags":[]}"#;
    assert_eq!(steps_to_write(script, "Port Kinshasa") + "shasa".len(), steps_to_write(script, "Port Goma"));
}

#[test]
fn a_string_that_is_full_needs_no_step_to_end() {
    let full = r#"{"city":"","jobs":[{"year":"1999","note":""}],"tags":[]}"#;
    let shorter = r#"{"city":"","jobs":[{"year":"199","note":""}],"tags":[]}"#;
    assert_eq!(steps_to_write(full, "text"), steps_to_write(shorter, "text"));
}

#[test]
fn a_model_that_ignores_its_rule_is_at_fault() {
    for script in [r#"{"a": "x"]"#, r#"{"a": "\q","#] {
        let model = Fake { script: Some(script), ..Fake::default() };
        let mut transcript = Transcript::new(&model, 100, 50);
        transcript.write("{\"a\": ");
        let composed = block_on(transcript.compose(12, &[",".into()], false, &Endings::default()));
        assert!(matches!(composed, Err(Stop::Failed(ModelError(cause))) if cause.contains("grammar")), "{script}");
    }
}

const CV_LINE: &str = "Experience|Education|Skills:|Languages:|Certificates|\
    (Cook|مهندس موقع|工程师|Marlow Ltd|\"Q\" \\\\ Co)(, | at | - )[A-Z][a-z]{2,9} \\(20[01][0-9] - (202[0-5]|now)\\)|\
    French, Arabic, ida@example\\.org|Tel \\+44 7700 900141, MARLOW, soup|\\PC{0,30}";

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_cv_gets_a_valid_and_anonymous_answer_within_any_budget(
        seed: u64, narrow: bool, lines in prop::collection::vec(CV_LINE, 0..24), max_tokens in 130..600usize, spare in 0..400usize,
    ) {
        let text = format!("Ida Marlow\n{}", lines.join("\n"));
        let decoded = answer(&Fake { seed, narrow, ..Fake::default() }, &CAREER, &text, max_tokens, spare);
        let result = valid(CAREER_SCHEMA, &decoded);
        prop_assert!(!decoded.cut_off && tokens(&decoded.text).len() <= max_tokens);
        // A narrow model may overlook the name, and then only the line that states it is withheld.
        for private in [if narrow { "ida marlow" } else { "marlow" }, "example.org", "7700"] {
            prop_assert!(!decoded.text.to_lowercase().contains(private), "{result}");
        }
        let jobs = result["experience"].as_array().unwrap().iter().flat_map(|job| [&job["title"], &job["organization"]]);
        for quoted in jobs.chain(result["skills"].as_array().unwrap()).chain([&result["location"]]) {
            prop_assert!(text.contains(quoted.as_str().unwrap()), "{quoted}");
        }
    }

    #[test]
    fn the_models_own_words_stay_whole_and_clean_under_a_policy(seed: u64, eager: bool, max_tokens in 50..300usize) {
        let schema = with_policy(FREE_SCHEMA);
        let model = Fake { seed, eager, ..Fake::default() };
        let decoded = answer(&model, &Schema::parse(&schema).unwrap(), "text", max_tokens, 0);
        let result = valid(&schema, &decoded);
        prop_assert!(decoded.tokens <= max_tokens);
        let notes = result["notes"].as_array().unwrap().iter().map(|note| &note["text"]);
        for string in notes.chain(result["tags"].as_array().unwrap()) {
            let mut words = string.as_str().unwrap().split([' ', '"']);
            prop_assert!(words.all(|word| ["", "oak", "aspen", "ash", "松"].contains(&word)), "{string}");
        }
    }

    #[test]
    fn without_a_policy_an_answer_is_valid_or_cut_off(seed: u64, max_tokens in 20..300usize) {
        let model = Fake { seed, ..Fake::default() };
        let decoded = answer(&model, &Schema::parse(FREE_SCHEMA).unwrap(), "text", max_tokens, 4000);
        if !decoded.cut_off {
            valid(FREE_SCHEMA, &decoded);
            prop_assert!(decoded.tokens <= max_tokens);
        }
    }
}
