//! Words, cells, bullets and headings on PDF pages, and what is not seen on them.

use crate::{at, column, lines_of_pages, set};

#[test]
fn what_cannot_be_seen_is_dropped() {
    let page = [
        at(50, 100, "Seen"),
        format!("q 1 g {}Q ", at(50, 120, "White")),
        format!("q 3 Tr {}Q ", at(50, 140, "No ink")),
        set("F 1", 50, 160, "Tiny"),
        at(900, 180, "Off the page"),
        format!("q 0 0 1 1 re W n {}Q ", at(50, 200, "Clipped")),
        format!("{}q 1 g 40 615 200 20 re f Q ", at(50, 220, "Painted over")),
        format!("q 40 595 200 20 re f {}Q ", at(50, 240, "Black on black")),
        format!("q 40 575 200 20 re f 1 g {}Q ", at(50, 260, "White on black")),
        format!("q 40 562 200 2 re f 40 564 200 2 re f 40 566 200 2 re f 1 g {}Q ", at(50, 280, "On strips")),
        format!("{}40 544 200 2 re f ", at(50, 300, "Struck")),
    ];
    assert_eq!(lines_of_pages(&[&page]), ["Seen", "White on black", "On strips", "Struck"]);
}

#[test]
fn recognised_text_over_a_scan_is_read() {
    let scan = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q ".to_owned();
    let page = [scan, format!("q 3 Tr {}Q ", at(50, 140, "Recognised")), at(50, 400, "Stamp")];
    assert_eq!(lines_of_pages(&[&page]), ["Recognised", "Stamp"]);
}

#[test]
fn letter_spacing_is_undone() {
    let page =
        [format!("q 4 Tc {}Q ", at(50, 100, "Nora Quill")), at(50, 130, "W o r k  d o n e"), at(50, 160, "C or R")];
    assert_eq!(lines_of_pages(&[&page]), ["Nora Quill", "Work done", "C or R"]);
}

#[test]
fn a_small_line_close_under_a_large_one_stays_apart() {
    let page = [set("F 36", 50, 100, "Nora Quill"), at(50, 113, "Planner of routes and loads")];
    assert_eq!(lines_of_pages(&[&page]), ["# Nora Quill", "Planner of routes and loads"]);
}

#[test]
fn an_accent_that_is_drawn_apart_joins_its_letter() {
    assert_eq!(lines_of_pages(&[&[r"BT /F 10 Tf 50 700 Td [(Z\250)440(urich)] TJ ET".into()]]), ["Zürich"]);
}

#[test]
fn a_word_that_tex_broke_is_mended_and_a_hyphen_elsewhere_stays() {
    let tex = "BT /F 10 Tf 50 700 Td [(Triage,)-300(Safe-)] TJ 0 -12 Td [(guarding,)-300(Art)] TJ ET";
    assert_eq!(lines_of_pages(&[&[tex.into()]]), ["Triage, Safeguarding,", "  Art"]);
    let browser = column(50, 100, &["Led a community-", "driven fund"]);
    assert_eq!(lines_of_pages(&[&[browser]]), ["Led a community-", "  driven fund"]);
}

#[test]
fn old_style_digits_are_digits_and_an_icon_is_nothing() {
    let shown = |units: &str, x: u32| format!("/Span <</ActualText <FEFF{units}> >> BDC {} EMC ", at(x, 100, "M"));
    let page = [shown("E123", 30), at(50, 100, "Clerk since"), shown("F732F730F731F739", 200)];
    assert_eq!(lines_of_pages(&[&page]), ["Clerk since⇥2019"]);
}

#[test]
fn tags_on_shapes_of_their_own_are_cells() {
    let page = ["q 0.9 g 48 738 23 14 re f 72 738 44 14 re f Q ".into(), at(50, 100, "SAP"), at(74, 100, "MS Excel")];
    assert_eq!(lines_of_pages(&[&page]), ["SAP⇥MS Excel"]);
}

#[test]
fn headings_are_ranked_and_bullets_and_wrapped_lines_are_marked() {
    let page = [
        set("F 20", 50, 100, "Nora Quill"),
        set("B 13", 50, 130, "Work"),
        set("B 10", 50, 150, "Planner"),
        at(400, 150, "2019 - 2024"),
        at(50, 162, "•"),
        column(65, 162, &["Planned the weekly loads of forty vehicles for depots in", "Leeds and York"]),
        "52 657 3 3 re f ".into(),
        at(65, 186, "Ran the counts"),
        set("B 13", 50, 220, "Skills"),
        column(50, 240, &["Route planning", "Excel"]),
    ];
    let seen = [
        "# Nora Quill",
        "## Work",
        "### Planner⇥2019 - 2024",
        "- Planned the weekly loads of forty vehicles for depots in",
        "  Leeds and York",
        "- Ran the counts",
        "## Skills",
        "Route planning",
        "Excel",
    ];
    assert_eq!(lines_of_pages(&[&page]), seen);
}

#[test]
fn quiet_section_headings_outrank_the_louder_entries_under_them() {
    let section = |y: u32, name: &str, entry: &str| {
        [
            set("B 10", 50, y, name),
            set("B 14", 50, y + 20, entry),
            at(50, y + 35, "From May 2019, at the head office in Leeds"),
        ]
    };
    let lines = lines_of_pages(&[&[section(100, "Work", "Planner"), section(200, "Study", "Diploma")].concat()]);
    let headings: Vec<_> = lines.iter().filter(|line| line.starts_with('#')).collect();
    assert_eq!(headings, ["## Work", "### Planner", "## Study", "### Diploma"]);
}

#[test]
fn running_headers_and_page_numbers_do_not_cut_an_entry() {
    let page = |number: u32, text: &str| {
        [at(50, 40, "Nora Quill, CV"), at(50, 400, text), at(280, 810, &format!("Page {number} of 2"))]
    };
    assert_eq!(
        lines_of_pages(&[&page(1, "Planner"), &page(2, "2019 - 2024")]),
        ["Nora Quill, CV", "Planner", "2019 - 2024"]
    );
}
