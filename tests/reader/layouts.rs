//! The ways in which templates set out an entry.

use serde_json::{Value, json};

use crate::read;

/// T is the title, O the employer, P the place and D the dates. H marks a heading.
const LAYOUTS: [&str; 20] = [
    "{H}{O}\t{P}\n{T}\t{D}",
    "{H}{T}\t{D}\n{O}\t{P}",
    "{H}{T}\n{O}\n{D}\t{P}",
    "{H}{T}\n{H}{O}\n{D}\t{P}",
    "{H}{O} | {T}\n{D} | {P}",
    "{D}\t{T}, {O}, {P}.",
    "{H}{D}\t{T}\n{O}, {P}",
    "{H}{T} at {O}\n{D}",
    "{H}{O}, {P} — {T}\n{D}",
    "{D}\t{P}\n{H}{T}\t{O}",
    "{D}\n{H}{T}\n{O}\n{P}",
    "{H}{T}\t{P}\n{O}\t{D}",
    "{H}{T} | {O} | {P} | {D}",
    "{H}{O}\t{D}\n{H}{T}",
    "{H}{T}\n{O} · {P} · {D}",
    "{H}{T} ({D})\n{O}, {P}",
    "{H}{O}\n{D}\n{T}",
    "{H}{T}\n\n{O}\n\n{D}",
    "{H}{O} ({P})\n{T}, {D}",
    "Employer: {O}\nPosition: {T}\nDates: {D}",
];

const JOBS: [[&str; 5]; 3] = [
    ["Head of Growth", "Bank of Ely", "Austin, TX", "2021", "2024"],
    ["Ward Sister", "Spring Health", "London", "2018", "2021"],
    ["Software Engineer", "Hooli", "Berlin, Germany", "2015", "2018"],
];

fn positions(section: &str) -> Value {
    read(&format!("# Ida Marlow\n## Experience\n{section}\n## Skills\nGo\n"))["experience"].take()
}

fn position(title: &str, organization: &str, start: &str, end: &str) -> Value {
    json!({ "title": title, "organization": organization, "start": start, "end": end })
}

#[test]
fn each_layout_is_read_with_or_without_headings_gaps_and_descriptions() {
    let expected: Value =
        JOBS.iter().map(|[title, employer, _, start, end]| position(title, employer, start, end)).collect();
    for layout in LAYOUTS {
        for (heading, after) in
            [("### ", "\n"), ("", "\n"), ("", "\n\n"), ("## ", "\n"), ("### ", "\n- Cut costs in 2019\n")]
        {
            let entry = |[title, employer, place, start, end]: &[&str; 5]| {
                let dates = format!("{start} – {end}");
                let parts = [("{H}", heading), ("{T}", title), ("{O}", employer), ("{P}", place), ("{D}", &dates)];
                parts.iter().fold(layout.to_owned(), |entry, (mark, part)| entry.replace(mark, part)) + after
            };
            let section: String = JOBS.iter().map(entry).collect();
            assert_eq!(positions(&section), expected, "{section}");
        }
    }
}

#[test]
fn roles_share_the_employer_above_them() {
    let expected =
        json!([position("Head Chef", "Salt Loft", "2021", "2024"), position("Cook", "Salt Loft", "2018", "2021")]);
    for section in [
        "### Salt Loft\tGalway\nHead Chef\t2021 – 2024\n- Wrote menus\nCook\t2018 – 2021",
        "### Salt Loft\t2018 – 2024\nHead Chef\t2021 – 2024\nCook\t2018 – 2021",
        "Salt Loft\n6 years\nHead Chef\n2021 - 2024 (3 years)\nParis\n\nCook\n2018 - 2021 (3 years)\nParis",
    ] {
        assert_eq!(positions(section), expected, "{section}");
    }
}

#[test]
fn a_title_that_is_a_headings_word_ends_no_section() {
    let section = "### Volunteer\nRed Cross\t2021 – 2022\n- Sorted parcels\n### Cook\nSalt Loft\t2018 – 2021";
    assert_eq!(positions(section), json!([position("Cook", "Salt Loft", "2018", "2021")]));
}

#[test]
fn a_heading_in_capitals_ends_a_section_of_flat_text() {
    let result =
        read("Ida Marlow\n\nWORK\nCook at Salt Loft, 2018 - 2021\n\nEDUCATION\nCookery at Hull College, 2015 - 2018\n");
    assert_eq!(result["experience"], json!([position("Cook", "Salt Loft", "2018", "2021")]));
}

#[test]
fn a_word_for_a_break_does_not_lose_a_job() {
    let section =
        "Sales Associate, Gap Inc., 2021 – 2022\nCareer break, 2020 – 2021\nMaternity Nurse, Ely Hospital, 2018 – 2020";
    let titles: Vec<_> = positions(section).as_array().unwrap().iter().map(|job| job["title"].clone()).collect();
    assert_eq!(titles, ["Sales Associate", "Maternity Nurse"]);
}

#[test]
fn an_employer_in_capitals_is_no_heading_whatever_punctuation_the_first_one_has() {
    let job = |employer: &str, year: u32| format!("{employer}\nAnalyst\n{year} - {}\nKept the books.\n\n", year + 1);
    let text = format!("Nora Quill\n\nEXPERIENCE\n\n{}{}", job("ELM & OAK S.A.", 2020), job("HARBOUR AWARDS", 2018));
    let text = format!("{text}{}SKILLS\nJoinery\n", job("TIDEWATER", 2016));
    let result = read(&text);
    assert_eq!(result["experience"][1]["organization"], "HARBOUR AWARDS", "{result}");
    assert_eq!(result["experience"][2]["organization"], "TIDEWATER", "{result}");
}
