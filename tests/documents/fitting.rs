//! Texts over the limit of a profile that skims descriptions.

use std::path::Path;

use mbongo_worker::{
    client::PREFERRED_PROFILE,
    documents::{Fitted, fit},
    profile,
};

const LIMIT: usize = 2_500;

fn fitted(text: &str, name: &str) -> Fitted {
    fit(text, Some(&profile::load(name, Path::new("unused")).unwrap()), |text| text.len() <= LIMIT)
}

fn bullets(about: &str, count: usize) -> String {
    let bullet = |number| {
        format!("- {about} {number}: reviewed the returns process together with finance\n  And its auditors.\n")
    };
    (0..count).map(bullet).collect()
}

#[test]
fn the_longest_descriptions_go_first_and_entries_education_and_skills_stay() {
    for mark in ["## ", ""] {
        let end = format!("{mark}Education\nBSc Logistics, Hull\n2005 - 2008\n{mark}Skills\n{}", bullets("Skill", 12));
        let listed_job = "- Clerk of the counting house at Waffle Mills (2008 - 2010)\n";
        let (long, short) = (bullets("Long", 40), bullets("Short", 2));
        let text =
            format!("{mark}Experience\nDirector\t2015 - 2024\n{long}Planner\t2010 - 2015\n{short}{listed_job}{end}");

        let Fitted { text: shortened, descriptions_cut } = fitted(&text, PREFERRED_PROFILE);
        assert_eq!(shortened, text.replace(&long, &bullets("Long", 40 - descriptions_cut)));
        assert!((LIMIT - bullets("Long", 1).len() - 1..=LIMIT).contains(&shortened.len()));
    }
}

#[test]
fn a_title_with_the_word_of_a_heading_does_not_shield_its_description() {
    let text = format!("Experience\nSkills Coach\n2015 - 2024\n{}", bullets("Duty", 40));
    assert!(fitted(&text, PREFERRED_PROFILE).text.len() <= LIMIT);
}

#[test]
fn a_long_list_of_publications_is_shortened_before_any_entry() {
    let papers: String = (1990..2024)
        .map(|year| format!("- Lee, A. ({year}). Memory of drought in glacial aquifers. Water 9, 1-20.\n"))
        .collect();
    let (start, end) =
        (format!("## Experience\nProfessor\t2015 - 2024\n{}", bullets("Duty", 3)), "## Skills\nR, GIS\n");
    let shortened = fitted(&format!("{start}## Publications\n{papers}{end}"), PREFERRED_PROFILE).text;
    assert!(shortened.len() <= LIMIT && shortened.starts_with(&start) && shortened.ends_with(end), "{shortened}");
}

#[test]
fn nothing_is_cut_from_a_text_that_fits_or_under_a_profile_that_reads_it_all() {
    let cv = |count| format!("Director\t2015 - 2024\n{}", bullets("Duty", count));
    assert_eq!(fitted(&cv(5), PREFERRED_PROFILE).text, cv(5));
    let unskimmed = fitted(&cv(40), "profiles/support-ticket-v1");
    assert_eq!((unskimmed.descriptions_cut, unskimmed.text.matches("Duty").count()), (0, 40));
}
