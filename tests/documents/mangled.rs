//! Whatever happens to a file, reading it gives tidy text or an error.

use mbongo_worker::documents::extract_unconfined;
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use crate::{files, formats::SAVED};

fn reads_or_is_refused(file: &[u8]) -> Result<(), TestCaseError> {
    if let Ok(text) = extract_unconfined(file, None) {
        prop_assert!(text.ends_with('\n') && !text.contains(" \n") && !text.contains("\t\n"), "{text:?}");
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..ProptestConfig::default()
    })]

    #[test]
    fn with_bytes_changed(format in 0..4usize, changes in vec(any::<(Index, u8)>(), 1..40)) {
        let mut file = SAVED[format].to_vec();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file) = byte);
        reads_or_is_refused(&file)?;
    }

    #[test]
    fn with_any_markup(
        rtf in vec(r"\\(par|cell|row|nestcell|nestrow|intbl|itap-?[0-9]{1,9}|u-?[0-9]{1,5}|fs0|tab|'[a-g]{2}) |\{\\(header|shptxt) a\}|[a•-]", 0..30),
        html in vec("</?(table|tr|td|li|h2|br|b|div style=display:(flex|grid))>|2019 -|[a •]", 0..30),
    ) {
        reads_or_is_refused(format!("{{\\rtf1 {}}}", rtf.concat()).as_bytes())?;
        reads_or_is_refused(format!("<html>{}", html.concat()).as_bytes())?;
    }

    #[test]
    fn with_text_anywhere_on_a_page_no_word_is_lost(places in vec((0..8u32, 0..40u32, 0..4usize), 1..60)) {
        let mut places = places;
        places.sort_unstable_by_key(|(x, y, _)| (*y * 7 % 5, *x, *y));
        places.dedup_by_key(|(x, y, _)| (*x, *y));
        let draw = |&(x, y, kind): &(u32, u32, usize)| {
            crate::at(20 + 70 * x, 150 + 12 * y, ["Q", "• Q", "Q 2019 -", "q, Q"][kind])
        };
        let page: String = places.iter().map(draw).collect();
        let text = extract_unconfined(&files::pdf(0, &[page.as_bytes()]), None).unwrap();
        prop_assert_eq!(text.matches('Q').count(), places.len(), "{}", text);
    }
}
