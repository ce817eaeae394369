use proptest::{prelude::*, test_runner::RngSeed};
use regex::Regex;

use super::*;

fn portable(pattern: &str) -> Option<String> {
    Pattern::parse(pattern).ok()?.portable()
}

#[test]
fn what_the_engine_reads_has_no_obstacle() {
    let patterns =
        [r"^[A-Z]{2,4}-[0-9]+$", r"^(?:ab|c)?\.[+-]$", r"^[^\x00-\x1F\x22\x5C]{0,1999}$", "^(é)?[é]+$", "^$"];
    for pattern in patterns {
        assert_eq!(obstacle(pattern), None, "{pattern}");
    }
}

#[test]
fn each_obstacle_is_named() {
    let cases = [
        ("[a-z]+", "start with ^"),
        (r"^\d+$", r"`\d`"),
        (r"^[a\-z]$", r"`\-`"),
        (r"^a\/b$", r"`\/`"),
        ("^a$|^b$", "`$`"),
        ("^a+?$", "`a+?`"),
        ("^aé?$", "`é?`"),
        (r"^ab\.?$", "repeat more than"),
        ("^(?=a)a$", "look-around"),
        ("^.+$", "breaks the JSON"),
        ("^[^,]+$", "breaks the JSON"),
        ("^a\"$", "breaks the JSON"),
        ("^(a*)*$", "can be empty"),
        ("^a{0,2000}$", "more than 1999"),
        ("^(a{0,1000}b{0,1000})?$", "more than 1999"),
    ];
    for (pattern, reason) in cases {
        assert!(obstacle(pattern).is_some_and(|found| found.contains(reason)), "{pattern}: {:?}", obstacle(pattern));
    }
}

#[test]
fn a_pattern_is_rewritten_in_what_the_engine_reads() {
    assert_eq!(portable(r"^\d{5}(-\d{4})?$").unwrap(), "^[0-9]{5}(-[0-9]{4})?$");
    assert_eq!(portable(r"^ab\.?[\w\-]+?$").unwrap(), r"^ab[.]?[\x2D0-9A-Z_a-z]+$");
    assert_eq!(portable("^SKU").unwrap(), r"^SKU[^\x00-\x1F\x22\x5C]*$");
    assert_eq!(portable("^SKU.*"), portable("^SKU"));
    assert_eq!((portable(r"^a\b$"), portable("^\"$")), (None, None));
}

#[test]
fn lengths_count_characters() {
    let pattern = Pattern::parse("^é(ab|[0-9]{3})?$").unwrap();
    assert_eq!((pattern.min_chars(), pattern.max_chars(), &*pattern.longest("x")), (1, Some(4), "é777"));
    let open = Pattern::parse("^[a-z]+$").unwrap();
    assert_eq!(open.max_chars(), None);
    assert_eq!(open.with_lengths(2, 9).unwrap().portable().unwrap(), "^[a-z]{2,9}$");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_rewritten_pattern_has_no_obstacle_and_its_examples_match_the_original(
        original in r"\^?((\\d|\\S|\.|é|\\\.|\\\^|-|\[\^a\]|\(x\|yz\))(\?|\+|\*\?|\{2\})?){1,4}\$?"
    ) {
        let rewritten = portable(&original).unwrap();
        prop_assert_eq!(obstacle(&rewritten), None);
        let (rewritten, original) = (Pattern::parse(&rewritten).unwrap(), Regex::new(&original).unwrap());
        prop_assert!(original.is_match(&rewritten.longest("a \"b")) && original.is_match(&rewritten.shortest()));
    }
}
