use serde_json::json;

use super::*;
use crate::{
    contract::Code,
    eval::{Labels, Scoring},
};

const RULES: &str = r#"
    format = 1
    quoted = ["port", "calls.ship"]
    recalled = ["port", "flags"]
    exact = ["dues"]
    list = { field = "calls", similar = ["ship"], equal = ["month"], equal_name = "months", first = 2 }
"#;

fn call(ship: &str, month: &str) -> Value {
    json!({ "ship": ship, "month": month })
}

fn log() -> Case {
    let calls = [call("Étoile", "2024-03"), call("Petrel", "2024-02"), call("Skua", "2024-01")];
    let expected = json!({ "port": "Brest", "flags": ["Malta"], "dues": "-12.50", "calls": calls });
    let labels = json!({ "expected": expected, "forbidden": ["Yann"], "optional_calls": [call("Tern", "2023")] });
    Case {
        file: "log.txt".into(),
        text: "Brest, pilot Yann: Étoile (Malta) in March, Petrel in February, Skua in January 2024".into(),
        labels: Labels::parse(&labels.to_string()).unwrap(),
        scoring: Scoring::parse(RULES).unwrap(),
    }
}

/// The shares of a result under the built-in rules for CVs.
fn cv_shares(expected: Value, result: Value) -> Shares {
    let scoring = Scoring::find("/no/such/cv.pdf".as_ref(), &json!({ "experience": [] })).unwrap();
    let labels = Labels::parse(&json!({ "expected": expected }).to_string()).unwrap();
    score(&Case { labels, scoring, ..log() }, Some(&result)).shares
}

fn share(count: usize, of: usize) -> Share {
    Share { count, of }
}

#[test]
fn an_item_past_those_asked_for_is_right_but_not_found() {
    let score = score(&log(), Some(&json!({ "calls": [call("Skua", "2024-01"), call("ETOILE", "03/2024")] })));
    assert_eq!((score.shares.found, score.shares.right), (share(1, 2), share(2, 2)));
    assert_eq!(score.missed[0], format!("calls: {}", call("Petrel", "2024-02")));
}

#[test]
fn a_repeat_and_a_near_miss_are_wrong_and_only_the_near_miss_has_a_wrong_date() {
    let calls = [call("Petrel", "2024-02"), call("Petrel", "2024-02"), call("Étoile", "2024")];
    let score = score(&log(), Some(&json!({ "calls": calls })));
    assert_eq!(score.wrong, [format!("calls: {}", calls[1]), format!("calls: {}", calls[2])]);
    assert_eq!(score.shares.measures["months"], share(1, 2));
}

#[test]
fn an_optional_item_counts_neither_for_nor_against_but_its_repeat_does() {
    let right = |calls: Value| score(&log(), Some(&json!({ "calls": calls }))).shares.right;
    assert_eq!(right(json!([call("Tern", "2023")])), share(0, 0));
    assert_eq!(right(json!([call("Tern", "2023"), call("Tern", "2023")])), share(0, 1));
}

#[test]
fn a_wrong_scalar_is_named_beside_its_label() {
    let mut result = log().labels.expected;
    result["dues"] = "12.50".into();
    let score = score(&log(), Some(&result));
    assert_eq!(score.missed, [r#"dues: "-12.50""#]);
    assert_eq!(score.wrong, [r#"dues: "12.50""#]);
}

#[test]
fn inventions_and_leaks_are_named() {
    let result = json!({ "port": "Paris", "calls": [call("", "")], "notes": [{ "by": "pilot yann" }] });
    let score = score(&log(), Some(&result));
    assert_eq!(score.invented, ["port: Paris"]);
    assert_eq!(score.leaked, ["Yann"]);
}

#[test]
fn a_value_is_recalled_from_inside_an_object() {
    let recalled = score(&log(), Some(&json!({ "flags": [{ "state": "Malta" }] }))).shares.recalled;
    assert_eq!((recalled["flags"].count, recalled["port"].count), (1, 0));
}

#[test]
fn a_refusal_counts_against_what_was_asked_for() {
    let case = log();
    let good = Answer { result: Some(case.labels.expected.clone()), inference_ms: 10, ..Answer::default() };
    let refused = Answer { failure_code: Some(Code::InputTooLarge), inference_ms: 90, ..Answer::default() };
    let totals = Totals::of(&[&refused, &good].map(|answer| (answer, score(&case, answer.result.as_ref()))));
    assert_eq!([totals.valid, totals.shares.found, totals.shares.right], [share(1, 2), share(2, 4), share(3, 3)]);
    assert_eq!((totals.refused, totals.inference_ms, totals.p95_ms), (1, 100, 90));
}

#[test]
fn a_position_is_right_only_with_its_title() {
    let cv = |title| json!({ "experience": [{ "title": title, "organization": "Inn", "start": "2020", "end": "" }] });
    assert_eq!(cv_shares(cv("Cook"), cv("COOK")).right, share(1, 1));
    assert_eq!(cv_shares(cv("Cook"), cv("Waiter")).right, share(0, 1));
}

#[test]
fn a_field_without_a_label_is_not_compared_but_an_empty_label_is() {
    let result = json!({ "location": "Hull", "education": [{ "degree": "BSc", "institution": "Hull College" }] });
    let absent = cv_shares(json!({ "education": [{ "institution": "Hull College" }] }), result.clone());
    assert_eq!((absent.measures["degrees found"], absent.measures.get("location right")), (share(1, 1), None));
    let labels = json!({ "location": "", "education": [{ "degree": "", "institution": "Hull College" }] });
    let empty = cv_shares(labels, result);
    assert_eq!((empty.measures["degrees found"], empty.measures["location right"]), (share(0, 1), share(0, 1)));
}

#[test]
fn any_twenty_skills_are_enough_and_one_value_answers_one_label() {
    let skills: Vec<_> = (0..30).map(|number| format!("skill {number}")).collect();
    let shares = cv_shares(json!({ "skills": skills }), json!({ "skills": skills[12..] }));
    assert_eq!((shares.measures["skills found"], shares.recalled["skills"]), (share(18, 20), share(18, 30)));
    let shares = cv_shares(json!({ "skills": ["React.js", "React"] }), json!({ "skills": ["React"] }));
    assert_eq!(shares.measures["skills found"], share(1, 2));
}
