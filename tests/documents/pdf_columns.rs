//! Columns, margins and tables on PDF pages, in the different orders in which programs draw them.

use crate::{at, column, lines_of_pages, set};

const SIDE: [&str; 8] = ["Skills", "SAP", "Excel", "Routing", "Languages", "Dutch", "Interests", "Chess"];
const MAIN: [&str; 12] = [
    "Experience",
    "Planner, Harrowgate Freight",
    "March 2021 - Present",
    "• Planned loads.",
    "Controller, Pellam Foods",
    "June 2017 - February 2021",
    "• Ran the counts.",
    "Clerk, Waffle Mills",
    "2015 - 2017",
    "Education",
    "BSc Logistics, Hull",
    "2012 - 2015",
];

fn marked(lines: &[&[&str]]) -> Vec<String> {
    lines.concat().iter().map(|line| line.replace('•', "-")).collect()
}

#[test]
fn columns_come_whole_in_whatever_order_they_are_drawn() {
    let (main, side) = (column(50, 100, &MAIN), column(400, 100, &SIDE));
    let mut side_lines = side.split_inclusive('\n');
    let row_by_row: String =
        main.split_inclusive('\n').flat_map(|line| [line, side_lines.next().unwrap_or("")]).collect();
    for page in [format!("{main}{side}"), format!("{side}{main}"), row_by_row] {
        assert_eq!(lines_of_pages(&[&[page]]), marked(&[&MAIN, &SIDE]));
    }
}

#[test]
fn a_column_goes_on_over_the_next_page_before_the_other_starts() {
    let (first, more) = ([column(50, 100, &MAIN), column(400, 100, &SIDE)], ["Diploma, York", "2010 - 2012"]);
    assert_eq!(lines_of_pages(&[&first, &[column(50, 100, &more)]]), marked(&[&MAIN, &more, &SIDE]));
}

#[test]
fn dates_that_are_drawn_last_stand_beside_their_entries() {
    let entries = (0..6).map(|number| column(50, 100 + 40 * number, &[&format!("Post {number}"), "• Did the work."]));
    let dates = (0..6).map(|number| at(450, 100 + 40 * number, &format!("201{number}")));
    let seen = (0..6).flat_map(|number| [format!("Post {number}⇥201{number}"), "- Did the work.".into()]);
    assert_eq!(lines_of_pages(&[&entries.chain(dates).collect::<Vec<_>>()]), seen.collect::<Vec<_>>());
}

#[test]
fn a_margins_lines_move_up_to_the_entrys_first() {
    let page = [
        column(50, 100, &["Planner, Harrowgate", "• Planned loads.", "• Ran the counts."]),
        column(450, 100, &["Zurich", "2021 - 2024", "3 years"]),
    ];
    let seen = ["Planner, Harrowgate⇥Zurich⇥2021 - 2024⇥3 years", "- Planned loads.", "- Ran the counts."];
    assert_eq!(lines_of_pages(&[&page]), seen);
}

#[test]
fn a_period_that_wraps_or_is_centred_in_the_margin_comes_whole_before_its_entry() {
    let entry = column(150, 100, &["Manager, Ashcombe", "Signed off batches.", "Led four analysts."]);
    let row_by_row = [
        at(50, 100, "June 2022 -"),
        at(150, 100, "Manager, Ashcombe"),
        at(50, 112, "Present"),
        column(150, 112, &["Signed off batches.", "Led four analysts."]),
    ];
    for page in [
        column(50, 100, &["June 2022 -", "Present"]) + &entry,
        column(50, 100, &["June 2022", "- Present"]) + &entry,
        column(108, 100, &["June", "2022 -", "Present"]) + &entry,
        at(40, 112, "June 2022 - Present") + &entry,
        row_by_row.concat(),
    ] {
        let seen = ["June 2022 - Present⇥Manager, Ashcombe", "Signed off batches.", "Led four analysts."];
        assert_eq!(lines_of_pages(&[&[page]]), seen);
    }
}

#[test]
fn a_table_row_is_one_line_though_a_cell_wraps() {
    let row =
        |y: u32, employer: &[&str], year: &str| column(50, y, employer) + &at(130, y, "Planner") + &at(250, y, year);
    let page = [row(100, &["Harrowgate", "Freight"], "2021"), row(130, &["Pellam"], "2017")];
    assert_eq!(lines_of_pages(&[&page]), ["Harrowgate Freight⇥Planner⇥2021", "Pellam⇥Planner⇥2017"]);
}

#[test]
fn cells_that_are_centred_in_their_row_make_one_line() {
    let page = [
        column(60, 100, &["March 2018", "- August", "2021"]),
        column(130, 106, &["Harrowgate", "Freight"]),
        at(200, 112, "Planner"),
    ];
    assert_eq!(lines_of_pages(&[&page]), ["March 2018 - August 2021⇥Harrowgate Freight⇥Planner"]);
}

#[test]
fn a_section_heading_in_the_margin_gets_a_line_of_its_own() {
    let section = |y: u32, name: &str, lines: &[&str]| set("B 13", 50, y, name) + &column(150, y, lines);
    let page = [section(100, "Work", &MAIN[1..3]), section(150, "Study", &MAIN[10..])];
    assert_eq!(lines_of_pages(&[&page]), marked(&[&["## Work"], &MAIN[1..3], &["## Study"], &MAIN[10..]]));
}
