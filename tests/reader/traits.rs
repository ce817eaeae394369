//! Small files with one trait each that has misled a reader. Their labels are model-labelled.

use mbongo_worker::eval::{Case, score};
use serde_json::Value;

use crate::{cases, read, read_under, samples, schema};

fn languages(result: &Value) -> Vec<&Value> {
    result["languages"].as_array().unwrap().iter().map(|item| &item["language"]).collect()
}

#[test]
fn every_trait_is_read_right() {
    let cases = cases("tests/reader/traits");
    assert_eq!(cases.len(), 13);
    for case in cases {
        let result = read(&case.text);
        let score = score(&case, Some(&result));
        let faults = [score.missed, score.wrong, score.invented, score.leaked].concat();
        // The labels give no level of a language.
        let faults: Vec<_> = faults.iter().filter(|fault| !fault.starts_with("languages")).collect();
        assert!(faults.is_empty(), "{}: {faults:?}", case.file.display());
        assert_eq!(languages(&result), languages(&case.labels.expected), "{}", case.file.display());
    }
}

#[test]
fn a_letter_with_a_date_and_an_address_gives_empty_lists() {
    let letter = "Jane Whitlow\n\n14 March 2025\n\nHiring Manager\nAcme Ltd\n\nI apply for the post of Data Analyst.\n";
    assert_eq!(read(letter), read(include_str!("traits/cover-note.txt")));
}

#[test]
fn the_earlier_profiles_run_on_the_same_reader() {
    let text = include_str!("traits/short-years.txt");
    for name in ["cv-career:v2", "cv-brief:v1"] {
        let result = read_under(&schema(name), text);
        assert_eq!(result["experience"], read(text)["experience"], "{name}");
        assert_eq!((&result["skills"], &result["omitted"]), (&read(text)["skills"], &"nothing".into()), "{name}");
    }
}

#[test]
#[ignore = "needs other projects' sample CVs, at $MBONGO_CV_SAMPLES"]
fn no_published_sample_leaks() {
    let leaked = |case: &Case| score(case, Some(&read(&case.text))).leaked;
    assert_eq!(samples().iter().flat_map(leaked).collect::<Vec<_>>(), [""; 0]);
}
