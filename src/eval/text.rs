//! When two pieces of text count as the same. Case, accents and punctuation never matter.

use regex::Regex;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Lowercase words without accents, one space apart.
pub fn fold(text: &str) -> String {
    let bare = text.nfkd().filter(|&c| !is_combining_mark(c)).collect::<String>().to_lowercase();
    bare.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The same words in any order, so `03/2021` equals `2021-03`.
pub fn equal(a: &str, b: &str) -> bool {
    let words = |text| {
        let mut words: Vec<_> = fold(text).split(' ').map(str::to_owned).collect();
        words.sort();
        words
    };
    words(a) == words(b)
}

/// One holds the other and is at most twice as long, which forgives a dropped `Ltd` or a cut at a bound.
pub fn similar(a: &str, b: &str) -> bool {
    let (a, b) = (fold(a), fold(b));
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    long.contains(&short) && long.len() <= 2 * short.len()
}

/// Whether `text` holds `secret`, however it is spaced. In a script with case, part of a longer word does not count.
pub fn mentions(text: &str, secret: &str) -> bool {
    let characters: Vec<_> = fold(secret).chars().filter(|&c| c != ' ').map(String::from).collect();
    let pattern = format!(r"(^|\P{{Ll}}){}($|\P{{Ll}})", characters.join(" ?"));
    // A secret too long for the regex engine is too long for a result.
    !characters.is_empty() && Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(&fold(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_equal_in_either_order_but_not_at_another_precision() {
        assert!(equal("03/2021", "2021-03") && equal("Present", "present") && equal("", ""));
        assert!(!equal("2021", "2021-03") && !equal("aujourd", "present") && !equal("", "2021"));
    }

    #[test]
    fn a_name_is_similar_to_most_of_itself_only() {
        assert!(similar("Pêcheries du Cap-Vert SA", "PECHERIES DU CAP VERT"));
        assert!(!similar("Bank", "Marlowe Savings Bank") && !similar("", "Marlowe"));
    }

    #[test]
    fn a_secret_is_seen_through_spacing_but_not_inside_a_word() {
        assert!(mentions("call +447700900141", "+44 7700 900141") && mentions("虚小构是产品总监", "虚小构"));
        assert!(mentions("ANA's team", "Ana") && !mentions("Analyst", "Ana") && !mentions("- x -", "+"));
    }
}
