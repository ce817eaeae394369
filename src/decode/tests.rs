use std::sync::LazyLock;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    fake::{Fake, TEMPLATE},
    *,
};
use crate::{
    contract::OutputSchema,
    outline,
    profile::schema::testing::{CAREER_SCHEMA, career, seeded},
};

static CAREER: LazyLock<Schema> = LazyLock::new(career);

const FREE_SCHEMA: &str = r#"{"type": "object", "required": ["city", "notes", "mood", "tags", "cut"], "properties": {
    "city": {"type": "string", "maxLength": 21},
    "notes": {"type": "array", "maxItems": 30, "items": {"type": "object", "required": ["text"],
        "properties": {"text": {"type": "string", "maxLength": 21}}}},
    "mood": {"enum": ["calm", "calmer"]},
    "tags": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 9}},
    "cut": {"enum": ["no", "yes"]}},
    "x-decoding": {"leftOut": "cut", "withhold": ["elm"]}}"#;

/// Decodes with a context that has room for the budget and only `spare` tokens more, and checks the answer.
fn answer_within(
    model: &Fake,
    (schema, source): (&Schema, &str),
    text: &str,
    max_tokens: usize,
    spare: usize,
) -> Value {
    let text_tokens = &model.tokens(text);
    let context = 2 + text_tokens.len() + max_tokens + spare;
    let task = Task { prefix: &TEMPLATE, text, text_tokens, suffix: &TEMPLATE, context, max_tokens, max_bytes: 8000 };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let decoded = runtime.block_on(decode(model, schema, &task)).unwrap();
    assert!(model.prompts.lock().unwrap().iter().all(|prompt| prompt.len() < context));
    assert!(!decoded.cut_off && model.tokens(&decoded.text).len() <= max_tokens);
    let canonical = OutputSchema::compile("test", source).unwrap().canonicalise(decoded.text.as_bytes()).unwrap();
    serde_json::from_str(&canonical).unwrap()
}

fn read_cv(model: &Fake, text: &str) -> Value {
    answer_within(model, (&CAREER, CAREER_SCHEMA), text, 600, 4000)
}

fn answer_freely(model: &Fake, max_tokens: usize) -> Value {
    answer_within(model, (&Schema::parse(FREE_SCHEMA).unwrap(), FREE_SCHEMA), "text", max_tokens, 100)
}

fn long_cv(jobs: usize, skills: usize) -> String {
    let job = |n: usize| format!("{} - {}: Cook, Inn {n}\n", 1950 + n % 70, 1951 + n % 70);
    let jobs: String = (0..jobs).map(job).collect();
    let skills = (0..skills).map(|n| format!("Soup {n}")).collect::<Vec<_>>().join(", ");
    format!("Ida Marlow\nExperience\n{jobs}Education\nBA, Uni, 1949\nSkills: {skills}\nLanguages: French\n")
}

#[test]
fn the_fake_tokenizer_merges_punctuation_and_splits_digits() {
    let model = Fake::default();
    let pieces: Vec<_> =
        model.tokens("a\":\"\",\"1\"}\n\n20").into_iter().map(|token| model.spell(&[token.id])).collect();
    assert_eq!(pieces, ["a", "\":\"\",\"", "1", "\"}\n\n", "2", "0"]);
}

#[test]
fn a_short_budget_keeps_the_newest_entries_and_names_the_lists_that_it_cut() {
    let result = answer_within(&Fake::default(), (&CAREER, CAREER_SCHEMA), &long_cv(12, 2), 220, 4000);
    let starts: Vec<_> = result["experience"].as_array().unwrap().iter().map(|job| job["start"].clone()).collect();
    assert!((3..10).contains(&starts.len()), "{result}");
    assert!(starts.iter().zip((1950..1962).rev()).all(|(start, year)| *start == year.to_string().as_str()), "{result}");
    assert!(["education", "skills", "languages"].iter().all(|later| result[later][0] != Value::Null), "{result}");
    assert_eq!(result["omitted"], json!(["experience"]));
}

#[test]
fn a_list_is_filled_to_its_bound_and_is_named_only_if_it_has_more() {
    for (skills, omitted) in [(20, json!([])), (35, json!(["skills"]))] {
        let result = read_cv(&Fake::default(), &long_cv(2, skills));
        assert_eq!((result["skills"].as_array().unwrap().len(), &result["omitted"]), (20, &omitted));
    }
}

#[test]
fn ten_kilobytes_of_dated_lines_cost_no_more_than_five_ordinary_cvs() {
    let cost = |text: &str| {
        let model = Fake::default();
        read_cv(&model, text);
        (model.evaluated(), model.prompts.lock().unwrap().len())
    };
    let (tokens, steps) = cost(&long_cv(5, 10));
    let dated = long_cv(380, 10);
    assert!(dated.len() > 10_000);
    for text in [&dated, &dated.replace("Experience", ""), &dated.replace('\n', "; ")] {
        let (long_tokens, long_steps) = cost(text);
        assert!(
            long_tokens <= 5 * tokens && long_steps <= 5 * steps,
            "{long_tokens} of {tokens}, {long_steps} of {steps}"
        );
    }
}

#[test]
fn the_model_reads_nothing_that_cannot_be_quoted_or_is_plainly_listed() {
    let model = Fake::default();
    let text = "# Ida Marlow\nida@example.org\tLeeds\n## Experience\nCook, Inn\t2019 - 2021\n- Made the soup of the day.\n\
                ## Publications\nMarlow, I. (2020). On broth.\n## Skills\nPastry, Butchery\n";
    assert_eq!(read_cv(&model, text)["skills"], json!(["Pastry", "Butchery"]));
    let prompts = model.prompts.lock().unwrap().concat();
    let shown = model.spell(&prompts);
    assert!(
        shown.contains("Cook, Inn") && ["soup", "broth", "Pastry", "@"].iter().all(|word| !shown.contains(word)),
        "{shown}"
    );
}

#[test]
fn the_model_decides_which_words_fill_which_field() {
    let text = "Experience\nSilver Lining\nC++ Wrangler\n2019 - 2021\n";
    for (note, title) in [
        ("=> job {\"title\": \"C++ Wrangler\", \"organization\": \"Silver Lining\"}\n", "C++ Wrangler"),
        ("=> job {\"title\": \"Silver Lining\", \"organization\": \"C++ Wrangler\"}\n", "Silver Lining"),
    ] {
        assert_eq!(read_cv(&Fake::scripted(&[("2019", note)]), text)["experience"][0]["title"], title);
    }
}

#[test]
fn the_model_may_leave_a_field_empty_with_a_token_that_runs_past_it() {
    let note = "=> job {\"title\": \"Freelance Translator\", \"organization\": \"\"}\n";
    let result = read_cv(&Fake::scripted(&[("2019", note)]), "Experience\nFreelance Translator, Leeds, 2019 - 2021\n");
    assert_eq!(result["experience"][0]["organization"], "");
}

#[test]
fn a_plain_entry_takes_few_steps_however_long_its_names() {
    let note = "=> job {\"title\": \"Deputy Regional Night Cook\", \"organization\": \"Great Northern Harbour Inn\"}\n";
    let model = Fake::scripted(&[("2019", note)]);
    let result = read_cv(&model, "Experience\nDeputy Regional Night Cook, Great Northern Harbour Inn, 2019 - 2021\n");
    assert_eq!(result["experience"][0]["organization"], "Great Northern Harbour Inn");
    assert!(model.prompts.lock().unwrap().len() <= 4);
}

#[test]
fn the_model_may_refuse_a_whole_text_or_accept_it() {
    let count_jobs = |model: &Fake, text: &str| read_cv(model, text)["experience"].as_array().unwrap().len();
    let invoice = "Invoice 118\n\nHosting, Acme Ltd, 2024 - 2025\n";
    assert_eq!(count_jobs(&Fake::default(), invoice), 1);
    assert_eq!(count_jobs(&Fake::scripted(&[("Invoice", "=> document other\n")]), invoice), 0);

    let story = "For many years I have been a nurse at Ely Hospital.\n";
    let note = "=> job {\"title\": \"nurse\", \"organization\": \"Ely Hospital\"}\n";
    assert_eq!(count_jobs(&Fake::scripted(&[("nurse", "=> document cv\n"), ("nurse", note)]), story), 1);
}

#[test]
fn the_model_sorts_an_unknown_heading() {
    let text = "## Education\nBA, Hull College, 2010\n## Escapades\nPilot, Acme Ltd, 2019 - 2021\n## Skills\nSoup\n";
    let job = ("Pilot", "=> job {\"title\": \"Pilot\", \"organization\": \"Acme Ltd\"}\n");
    let count_jobs = |model: &Fake| read_cv(model, text)["experience"].as_array().unwrap().len();
    assert_eq!(count_jobs(&Fake::scripted(&[("Escapades", "=> section other\n")])), 0);
    let model = Fake::scripted(&[("Escapades", "=> section experience\n"), job]);
    assert_eq!(count_jobs(&model), 1);
    // Where the only jobs of a CV would be lost, the model also judges each of them.
    let result = read_cv(&Fake::scripted(&[("Escapades", "=> section other\n")]), &text.replace("Pilot", "Engineer"));
    assert_eq!(result["experience"][0]["title"], "Engineer");
}

#[test]
fn the_model_refuses_a_date_and_decides_a_doubtful_end() {
    let text = "Experience\nCook, Inn, 2018\n\nDBA, SQL Server 7/2000\n";
    let count_jobs = |model: &Fake| read_cv(model, text)["experience"].as_array().unwrap().len();
    assert_eq!([count_jobs(&Fake::default()), count_jobs(&Fake::scripted(&[("SQL", "=> other\n")]))], [2, 1]);

    let text = "Experience\nMhasibu, Benki Kuu, 2019 - sasa\n";
    let note = "=> job {\"title\": \"Mhasibu\", \"organization\": \"Benki Kuu\", \"end\": \"present\"}\n";
    assert_eq!(read_cv(&Fake::scripted(&[("sasa", note)]), text)["experience"][0]["end"], "present");
    assert_eq!(read_cv(&Fake::default(), text)["experience"][0]["end"], "2019");
}

#[test]
fn the_model_picks_items_out_of_a_sentence() {
    let text = "Skills\nProficient in Maya and Blender, with an eye for detail.\n";
    let model = Fake::scripted(&[("Maya", "{\"skills\": [\"Maya\", \"Blender\"]}")]);
    assert_eq!(read_cv(&model, text)["skills"], json!(["Maya", "Blender"]));
}

#[test]
fn the_models_own_words_are_asked_for_at_its_own_token_boundaries() {
    for script in [
        r#"{"city": "", "notes": [{"text": ""}, {"text": "a \"b\" \n松"}], "mood": "calmer", "tags": ["x", "1999"]}"#,
        r#"{"city": "Ely", "notes": [], "mood": "calm", "tags": []}"#,
    ] {
        let mut wanted: Value = serde_json::from_str(script).unwrap();
        wanted["notes"].as_array_mut().unwrap().retain(|note| note["text"] != "");
        wanted["cut"] = "no".into();
        assert_eq!(answer_freely(&Fake::scripted(&[("text", script)]), 300), wanted);
    }
}

#[test]
fn a_model_that_ignores_its_rule_is_at_fault() {
    let (model, schema) = (Fake::scripted(&[("text", r#"{"city": "a\q","#)]), Schema::parse(FREE_SCHEMA).unwrap());
    let task =
        Task { prefix: &[], text: "text", text_tokens: &[], suffix: &[], context: 200, max_tokens: 99, max_bytes: 999 };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert!(runtime.block_on(decode(&model, &schema, &task)).is_err_and(|ModelError(cause)| cause.contains("grammar")));
}

const CV_LINE: &str = "(## )?(Experience|Education|Skills:|Languages:|Certificates|Escapades)||\
    (- |### )?(Cook|مهندس موقع|工程师|Marlow Ltd|\"Q\" \\\\ Co)(, | at | - |\t)[A-Z][a-z]{2,9} \\(20[01][0-9] - (202[0-5]|now)\\)|\
    French, Arabic, ida@example\\.org|Tel \\+44 7700 900141, MARLOW, soup|\\PC{0,30}";

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_cv_gets_a_valid_and_anonymous_answer_within_any_budget(
        seed: u64, lines in prop::collection::vec(CV_LINE, 0..24), max_tokens in 60..600usize, spare in 0..400usize,
    ) {
        let text = format!("Ida Marlow\n{}", lines.join("\n"));
        let result = answer_within(&Fake::whimsical(seed), (&CAREER, CAREER_SCHEMA), &text, max_tokens, spare);
        for private in ["marlow", "example.org", "7700"] {
            prop_assert!(!result.to_string().to_lowercase().contains(private), "{result}");
        }
        let jobs = result["experience"].as_array().unwrap().iter().flat_map(|job| [&job["title"], &job["organization"]]);
        let text = outline::reflow(&text, &CAREER.policy);
        for quoted in jobs.chain(result["skills"].as_array().unwrap()).chain([&result["location"]]) {
            prop_assert!(text.contains(quoted.as_str().unwrap()), "{quoted}");
        }
    }

    #[test]
    fn the_models_own_words_stay_whole_and_clean(seed: u64, max_tokens in 25..300usize) {
        let result = answer_freely(&Fake::whimsical(seed), max_tokens);
        let notes = result["notes"].as_array().unwrap().iter().map(|note| &note["text"]);
        for string in notes.chain(result["tags"].as_array().unwrap()).chain([&result["city"]]) {
            let mut words = string.as_str().unwrap().split(' ');
            prop_assert!(words.all(|word| ["", "oak", "aspen", "松"].contains(&word)), "{string}");
        }
    }
}
