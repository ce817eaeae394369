//! DOCX files with one trait each.

use crate::{files::zip, lines_of};

const STYLES: &str = r#"<styles>
    <style styleId="List"><pPr><numPr><numId val="3"/></numPr></pPr></style>
    <style styleId="Points"><basedOn val="List"/></style>
    <style styleId="berschrift1"><name val="heading 1"/></style>
    <style styleId="Ring"><basedOn val="Ring"/></style></styles>"#;
const RELATIONS: &str = r#"<Relationships>
    <Relationship Id="a" Target="header1.xml"/><Relationship Id="b" Target="header2.xml"/></Relationships>"#;

fn word(body: &str) -> Vec<String> {
    lines_of(&zip(&[
        ("word/document.xml", &format!("<document><body>{body}</body></document>")),
        ("word/_rels/document.xml.rels", RELATIONS),
        ("word/styles.xml", STYLES),
        ("word/header1.xml", &format!("<hdr>{}</hdr>", p("Usual header"))),
        ("word/header2.xml", &format!("<hdr>{}</hdr>", p("Title page header"))),
    ]))
}

fn run(properties: &str, text: &str) -> String {
    format!("<r><rPr>{properties}</rPr><t>{text}</t></r>")
}

fn p(text: &str) -> String {
    format!("<p>{}</p>", run("", text))
}

fn styled(style: &str, text: &str) -> String {
    format!(r#"<p><pPr><pStyle val="{style}"/></pPr>{}</p>"#, run("", text))
}

fn row(cells: &[&[&str]]) -> String {
    let cell = |lines: &&[&str]| format!("<tc>{}</tc>", lines.iter().map(|line| p(line)).collect::<String>());
    format!("<tbl><tr>{}</tr></tbl>", cells.iter().map(cell).collect::<String>())
}

/// Its place and size are in points.
fn text_box(place: [u32; 4], text: &str) -> String {
    let [left, top, width, height] = place.map(|points| points * 12_700);
    let content = format!("<txbxContent>{}</txbxContent>", p(text));
    format!(
        r#"<p><r><AlternateContent><Choice><anchor>
        <positionH relativeFrom="page"><posOffset>{left}</posOffset></positionH>
        <positionV relativeFrom="page"><posOffset>{top}</posOffset></positionV>
        <extent cx="{width}" cy="{height}"/>{content}</anchor></Choice><Fallback>{content}</Fallback>
        </AlternateContent></r></p>"#
    )
}

#[test]
fn only_what_a_reader_sees_is_read() {
    let unseen =
        [run("<vanish/>", "hidden"), run(r#"<color val="FFFFFF"/>"#, "white"), run(r#"<sz val="2"/>"#, "tiny")];
    let on_black = run(r#"<color val="FFFFFF"/><shd val="clear" fill="000000"/>"#, "café");
    let changes = "<del><r><delText>struck</delText></r></del><r><instrText>PAGE</instrText></r>";
    let body = format!("<p><ins>{}</ins>{}{changes}{on_black}</p>", run("", "R&amp;D"), unseen.concat());
    assert_eq!(word(&body), ["R&D⇥café"]);
}

#[test]
fn white_text_is_read_only_if_a_picture_may_lie_behind_it() {
    let white = run(r#"<color val="FFFFFF"/>"#, " white");
    let beside = |wrap: &str| {
        word(&format!("<p><r><drawing><anchor><{wrap}/><pic/></anchor></drawing></r>{}{white}</p>", run("", "Seen")))
    };
    assert_eq!(beside("wrapSquare"), ["Seen"]);
    assert_eq!(beside("wrapNone"), ["Seen white"]);
}

#[test]
fn a_header_that_is_switched_off_is_not_read() {
    let headers = r#"<headerReference type="default" id="a"/><headerReference type="first" id="b"/>"#;
    assert_eq!(word(&format!("{}<sectPr>{headers}</sectPr>", p("Body"))), ["Usual header", "Body"]);
    assert_eq!(word(&format!("{}<sectPr>{headers}<titlePg/></sectPr>", p("Body"))), ["Title page header", "Body"]);
}

#[test]
fn bullets_come_from_lists_styles_and_symbol_fonts() {
    let symbol = format!("<p>{}<r><tab/></r>{}</p>", run(r#"<rFonts ascii="Wingdings"/>"#, "§"), run("", "Symbol"));
    let unlisted = r#"<p><pPr><pStyle val="List"/><numPr><numId val="0"/></numPr></pPr><r><t>Plain</t></r></p>"#;
    let body = [styled("Points", "Styled"), symbol, p("\u{f0b7} Typed"), unlisted.into(), styled("Ring", "Also")];
    assert_eq!(word(&body.concat()), ["- Styled", "- Symbol", "- Typed", "Plain", "Also"]);
}

#[test]
fn headings_come_from_styles_in_any_language_and_from_spaced_capitals() {
    let sections = |heading: fn(&str) -> String, names: [&str; 2]| {
        word(&[heading(names[0]), p("One"), heading(names[1]), p("Two")].concat())
    };
    assert_eq!(
        sections(|name| styled("berschrift1", name), ["Beruf", "Studium"]),
        ["## Beruf", "One", "## Studium", "Two"]
    );
    assert_eq!(sections(p, ["M Y  W O R K", "S T U D I E S"]), ["## MY WORK", "One", "## STUDIES", "Two"]);
}

#[test]
fn a_table_holds_data_or_dates_or_a_whole_page() {
    assert_eq!(word(&row(&[&["Clerk"], &["Mills"], &["2019"]])), ["Clerk⇥Mills⇥2019"]);
    assert_eq!(
        word(&row(&[&["Clerk", "Mills"], &["Leeds", "May 2019 -", "now"]])),
        ["Clerk⇥Leeds⇥May 2019 - now", "Mills"]
    );
    assert_eq!(word(&row(&[&["2019", "2016"], &["MSc", "BSc"]])), ["2019⇥MSc", "2016⇥BSc"]);
    let (side, main) = (
        ["Skills", "SAP", "Excel", "Word", "Sage"],
        ["Work", "Clerk", "Mills", "2019 - 2021", "Filed all the invoices"],
    );
    assert_eq!(word(&row(&[&side, &main])), [side, main].concat());
}

#[test]
fn text_boxes_are_read_once_by_column_and_a_date_stays_with_its_entry() {
    let boxes = [
        text_box([200, 200, 300, 40], "Main, second"),
        text_box([40, 200, 140, 40], "Side, second"),
        text_box([200, 100, 300, 40], "Main, first"),
        text_box([40, 100, 140, 40], "Side, first"),
        text_box([40, 30, 460, 40], "Name"),
    ];
    assert_eq!(word(&boxes.concat()), ["Name", "Side, first", "Side, second", "Main, first", "Main, second"]);
    let boxes = [
        text_box([40, 200, 100, 20], "2015 - 2019"),
        text_box([40, 100, 100, 20], "2019 - 2024"),
        text_box([150, 100, 300, 60], "Manager"),
        text_box([150, 200, 300, 60], "Clerk"),
    ];
    assert_eq!(word(&boxes.concat()), ["2019 - 2024⇥Manager", "2015 - 2019⇥Clerk"]);
}
