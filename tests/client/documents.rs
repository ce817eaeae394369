//! The readers, on files that LibreOffice Writer and Chromium made and on files built to break them.

use std::io::Write;

use crate::{
    files::{pdf, zip},
    user::{Ran, User},
};
use flate2::{Compression, write::ZlibEncoder};
use mbongo_worker::{
    client::{Oversize, Terms},
    documents,
    ids::Address,
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

const COLUMNS_PDF: &[u8] = include_bytes!("fixtures/columns-writer.pdf");
const COLUMNS_DOCX: &[u8] = include_bytes!("fixtures/columns-writer.docx");
const COLUMNS: &str = "Sample Candidate, office manager SKILLS Workflow design Staff training Financial reporting \
    LANGUAGES French, fluent EXPERIENCE Office manager, Griffin Freight, 2019-2024 Ran the affiliate office of fifteen \
    staff and made the filing of certificates twice as efficient as before, in the first year. Clerk, Waffle Mills, \
    2015-2019 EDUCATION Diploma in finance, 2015";
const SCAN: &[u8] = b"q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q";
const RIGHT_TO_LEFT: &str = "السيرة الذاتية\nمهندس اتصالات في شركة Acme منذ 2019\n\
    الخبرة: إدارة المشاريع (خمس سنوات)\nמהנדסת תוכנה בחברת Acme משנת 2020\n";

async fn dry_run(bytes: &[u8]) -> Ran {
    let user = User::offline();
    user.write("the-file", bytes);
    user.run("submit --dry-run the-file").await
}

fn words(text: &str) -> String {
    text.split_whitespace().filter(|word| !word.starts_with('#')).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_scanned_page_is_named_while_a_blank_one_and_a_picture_beside_text_pass() {
    let text = b"BT /F 10 Tf 50 700 Td (Words) Tj ET ";
    dry_run(&pdf(0, &[text, SCAN, text])).await.exits(3).says("page 2 has a picture and no text");
    assert_eq!(dry_run(&pdf(0, &[&[text, SCAN].concat(), b"q Q", text])).await.exits(0).stdout, "Words\nWords\n");
}

#[tokio::test]
async fn two_columns_are_read_one_after_the_other_with_ligatures_spelled_out() {
    for file in [COLUMNS_PDF, include_bytes!("fixtures/columns-chromium.pdf"), COLUMNS_DOCX] {
        assert_eq!(words(&dry_run(file).await.exits(0).stdout), COLUMNS);
    }
}

#[tokio::test]
async fn right_to_left_text_comes_out_in_reading_order() {
    for file in [&include_bytes!("fixtures/rtl-writer.pdf")[..], include_bytes!("fixtures/rtl-chromium.pdf")] {
        assert_eq!(words(&dry_run(file).await.exits(0).stdout), words(RIGHT_TO_LEFT));
    }
}

#[tokio::test]
async fn gaps_become_spaces_and_overprinted_or_turned_text_is_read_once() {
    let page = b"BT /F 10 Tf 50 700 Td [(Ke)30(rned)-250(words)] TJ 0.3 0 Td [(Ke)30(rned)] TJ \
                 0 1 -1 0 20 300 Tm (Up the side) Tj ET";
    assert_eq!(dry_run(&pdf(0, &[page])).await.exits(0).stdout, "Kerned words\n\nUp the side\n");
}

#[tokio::test]
async fn a_file_without_usable_text_is_named_with_the_cause() {
    let scan = pdf(0, &[SCAN]);
    let no_mark: Vec<_> = "A note".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (&scan[..], "OCR"),
        (b"%PDF-1.7\nand no more", "damaged PDF"),
        (&COLUMNS_DOCX[..2_000], "damaged Word"),
        (&zip(&[("content.xml", "<p/>")]), "no text document"),
        (&zip(&[("word/document.xml", &" ".repeat(33 << 20))]), "more than 32 MiB"),
        (&vec![b'a'; 33 << 20], "more than 32 MiB"),
        (&zip(&[("content.xml", &" ".repeat(33 << 20))]), "more than 32 MiB"),
        (&zip(&[("META-INF/manifest.xml", "<m><encryption-data/></m>")]), "needs a password"),
        (&include_bytes!("../documents/fixtures/layout.doc")[..6_000], "damaged Word"),
        (format!("{{\\rtf1 {}", "{".repeat(100_000)).as_bytes(), "nested more than 200 deep"),
        (format!("<html>{}", "<span>".repeat(1_000)).as_bytes(), "nested more than 200 deep"),
        (&zip(&[("word/document.xml", &format!("{}{}", "<a>".repeat(300), "</a>".repeat(300)))]), "nested"),
        (b"Caf\xe9", "--encoding"),
        (&no_mark, "NUL bytes"),
        (include_bytes!("fixtures/password-writer.pdf"), "needs a password"),
        (b"{\\rtf1 A note", "damaged RTF"),
        (b" \n", "empty"),
        (b"A \x07 note", "control character"),
    ] {
        dry_run(bytes).await.exits(3).says("the-file").says(cause);
    }
}

#[tokio::test]
async fn a_pdf_that_unpacks_to_gigabytes_costs_only_itself() {
    // After a full flush a packed block stands on its own, so it can be repeated without packing it again.
    let mut packer = flate2::Compress::new(Compression::best(), false);
    let mut block = Vec::with_capacity(1 << 16);
    packer.compress_vec(&[b' '; 1 << 20], &mut block, flate2::FlushCompress::Full).unwrap();
    let mut outer = ZlibEncoder::new(Vec::new(), Compression::fast());
    outer.write_all(&[&[0x78, 0x9c][..], &block.repeat(4_096), &[3, 0]].concat()).unwrap();
    let user = User::offline();
    user.write("bomb.pdf", pdf(2, &[&outer.finish().unwrap()]));
    user.write("good.pdf", COLUMNS_PDF);
    user.run("submit --dry-run bomb.pdf good.pdf").await.exits(3).says("bomb.pdf: not sent").says("Waffle Mills");
}

#[tokio::test]
async fn a_named_encoding_is_for_the_text_and_html_that_is_not_utf8() {
    let user = User::offline();
    user.write("cvs/a.txt", b"\xc1\xf3\xf5\xe3\xe0\xeb\xf2\xe5\xf0");
    user.write("cvs/b.html", b"<html><p>\xca\xe0\xf1\xe8\xf0</p>");
    user.write("cvs/c.txt", "Інженер");
    let ran = user.run("submit --dry-run --encoding windows-1251 cvs").await.exits(0);
    assert_eq!(ran.stdout, "Бухгалтер\nКасир\nІнженер\n");
    user.run("submit --dry-run --encoding klingon cvs").await.exits(2).says("no such encoding");
}

#[tokio::test]
async fn a_long_cv_is_shortened_by_default_and_the_client_says_so() {
    let bullet = format!("- {}\n", "Did a thing. ".repeat(8));
    let job = format!("Planner, Harrowgate Freight\n2019 - 2021\n{}", bullet.repeat(20));
    let user = User::offline();
    user.write("cv.txt", format!("Experience\n{}Skills\nSAP, Excel\n", job.repeat(6)));
    let ran = user.run("submit --dry-run --json cv.txt").await.exits(0).says("cv.txt: shortened to fit");
    assert!(ran.field("text").ends_with("Skills\nSAP, Excel\n"));
    assert_eq!(ran.lines()[0]["truncated"], false);
    assert!(ran.lines()[0]["descriptions_cut"].as_u64() > Some(20));
}

#[test]
fn layout_is_given_up_before_a_text_is_refused() {
    let input = Terms::mbongo(Address::default()).input(&"a     b\n\n\n".repeat(1_000), Oversize::Refuse).unwrap();
    assert_eq!((input.text, input.truncated), ("a b\n".repeat(1_000), false));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn however_a_text_is_saved_it_reads_the_same(lines in vec("([a-zé中😀][a-z \t\"]{0,20}[a-z])?", 0..8), at in 0..9usize) {
        let clean = format!("First\n{}Last\n", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        let marked = format!("\u{feff}{clean}");
        let (before, after) = clean.split_at(clean.match_indices('\n').nth(at.min(lines.len())).unwrap().0 + 1);
        for saved in [
            clean.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
            clean.replace('\n', "\r").replace(' ', "\u{a0}").into_bytes(),
            clean.replace('é', "e\u{301}").trim_end().into(),
            format!("{before}\x0c{after}\x0c").into_bytes(),
        ] {
            prop_assert_eq!(&documents::extract(&saved, None).unwrap(), &clean);
        }
    }

    #[test]
    fn reading_a_text_again_changes_nothing(text in "[a-c \t\r\n\x0b\x0c\u{feff}\u{301}\u{2028}]{0,40}") {
        let once = documents::extract(text.as_bytes(), None).unwrap();
        prop_assert_eq!(documents::extract(once.as_bytes(), None).unwrap(), once);
    }

    #[test]
    fn a_truncated_text_fills_the_limit_and_says_so(word in "[a-zé中😀\"\\\\]{1,9}", limit in 120..400u64) {
        let mut terms = Terms::mbongo(Address::default());
        terms.spec.limits.max_input_bytes = limit;
        let text = format!("{word}\n").repeat(100);
        let input = terms.input(&text, Oversize::Truncate).unwrap();
        prop_assert!(terms.input(&text, Oversize::Refuse).is_err() && input.truncated);
        prop_assert!(text.starts_with(input.text.strip_suffix("\n[truncated]\n").unwrap()));
        prop_assert!((limit - 10..=limit).contains(&(input.bytes().len() as u64)));
    }

}
