//! One document as LibreOffice Writer saves it in each format, and what is particular to RTF and DOC.

use crate::lines_of;

pub const SAVED: [&[u8]; 5] = [
    include_bytes!("fixtures/layout.docx"),
    include_bytes!("fixtures/layout.odt"),
    include_bytes!("fixtures/layout.rtf"),
    include_bytes!("fixtures/layout.doc"),
    include_bytes!("fixtures/layout.pdf"),
];

#[test]
fn every_format_gives_the_same_lines() {
    let seen = [
        "# Zoë Łukasik",
        "Київ, R&D",
        "## Experience",
        "### Planner⇥2021 – 2024",
        "Harrowgate Freight",
        "- Planned weekly loads for forty vehicles",
        "- Ran the counts",
        "## Education",
        "### September 2014 – June 2017⇥BSc Logistics",
        "University of Hull",
        "## Skills",
        "Tools⇥SAP⇥Excel",
        "Route planning",
    ];
    for (index, file) in SAVED.iter().enumerate() {
        assert_eq!(lines_of(file), seen, "file {index}");
    }
}

#[test]
fn the_text_boxes_of_a_doc_file_are_read_from_the_top_and_not_as_they_were_made() {
    let lines = lines_of(include_bytes!("fixtures/boxes.doc"));
    assert_eq!(
        lines[..4],
        ["Ottilie Brambleworth", "Exeter | someone@example.org", "Experience", "Laboratory Manager, Ashcombe Dairies"]
    );
    assert_eq!(lines[lines.len() - 2..], ["Skills", "Microbiology, HACCP, Internal auditing"]);
}

#[test]
fn rtf_is_decoded_by_the_code_page_of_each_font() {
    let file = br"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset128 Mincho;}}
        \f0 Caf\'e9 \f1\'ca\'e8\'bf\'e2 \f2\'93\'8c\'8b\'9e \uc1\u321?\u-10174?\u-8265?\{\}\par}";
    assert_eq!(lines_of(file), ["Café Київ 東京 Ł𠮷{}"]);
}

#[test]
fn rtf_gives_the_first_pages_header_and_boxes_by_their_places_and_no_instructions() {
    let shape = |top: u32, text: &str| {
        let place = format!(r"\shpleft0\shptop{top}\shpright9000\shpbottom{}\shpbxpage\shpbypage", top + 400);
        format!(r"{{\shp{{\*\shpinst{place}{{\sp{{\sn a}}{{\sv 1}}}}{{\shptxt {text}\par}}}}{{\shprslt {text}}}}}")
    };
    let (lower, upper) = (shape(3000, "Lower"), shape(1000, "Upper"));
    let file = format!(
        r"{{\rtf1{{\info{{\author Someone}}}}\titlepg{{\header Later\par}}{{\headerf First\par}}{lower}{upper}\par
        {{\field{{\*\fldinst HYPERLINK x}}{{\fldrslt Link}}}}{{\deleted gone}}{{\pict\bin3 }}}}}}}}\par}}"
    );
    assert_eq!(lines_of(file.as_bytes()), ["First", "Upper", "Lower", "Link"]);
}

#[test]
fn plain_text_and_markdown_pass_unchanged() {
    for text in ["Name\n\n  * a   b\tc\n", "<div align=\"center\">\n\n# Name\n\n</div>\n", "A <html> fan\n"] {
        assert_eq!(crate::extract_unconfined(text.as_bytes(), None).unwrap(), text);
    }
}
