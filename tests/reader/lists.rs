//! The ways in which templates set out skills and languages.

use serde_json::{Value, json};

use crate::read;

#[test]
fn categories_and_levels_are_no_skills() {
    for section in [
        "Go, SQL, Route planning",
        "- Go\n- SQL\n- Route planning",
        "Go\tSQL\nRoute planning",
        "Code: Go, SQL\nField work: Route planning",
        "Languages\tGo, SQL\nOther\tRoute planning",
        "### Code\nAdvanced\nGo, SQL\n\n### Field work\nExpert\nRoute planning",
        "Code\nGo\tSQL\tRoute planning",
        "Go\tExpert\nSQL: intermediate\nRoute planning (5 years)",
        "Go | SQL | Route\n  planning",
        "Languages: English, French\nTools: Go, SQL, Route planning\nInterests: Chess",
    ] {
        let result = read(&format!("# Ida Marlow\n## Skills\n{section}\n## Education\nBA, Hull College, 2010\n"));
        assert_eq!(result["skills"], json!(["Go", "SQL", "Route planning"]), "{section}");
    }
}

#[test]
fn a_language_gets_the_level_that_is_stated_for_it() {
    for section in [
        "English (native), French (B1)",
        "Native English, conversational French",
        "English\tNative or bilingual proficiency\nFrench\tB2",
        "### English\nNative\n### French\nIntermediate",
    ] {
        let result = read(&format!("# Ida Marlow\n## Languages\n{section}\n## Skills\nGo\n"));
        let levels: Vec<&Value> = result["languages"].as_array().unwrap().iter().map(|item| &item["level"]).collect();
        assert_eq!(levels, ["native", "intermediate"], "{section}");
    }
}

#[test]
fn a_list_whose_last_lines_the_model_never_reads_is_said_to_be_cut() {
    let sentence =
        "Proficient in joinery, which I learned over many years of patient work on old boats and their fittings.\n";
    assert_eq!(read(&format!("# Nora Quill\n## Skills\n{}", sentence.repeat(12)))["omitted"], json!(["skills"]));
}
