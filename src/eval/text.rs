//! When two pieces of text count as the same. Case, accents and the punctuation between words never matter.
//! A number's sign and separators do, and so does the order of words.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A word (`C++` and `C#` are not `C`) or a number. A dash after a letter or digit joins, and is no sign.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"(?<word>\p{Alphabetic}+(?:\+\+|#)?)";
    let number = r"(?<sign>\B[-−–]\p{Sc}?)?(?<digits>(?:\B\.)?\d+(?:[.,]\d+)*)";
    Regex::new(&format!("{word}|{number}")).expect("the pattern is well formed")
});

static MONTH_THEN_YEAR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(0[1-9]|1[0-2])[-/.]((?:19|20)\d\d)$").expect("the pattern is well formed"));

/// A text as it is compared.
#[derive(Debug, Default, PartialEq)]
pub struct Terms {
    /// Words and numbers, one space apart.
    text: String,
    numbers: Vec<String>,
}

impl Terms {
    pub fn of(text: &str) -> Self {
        let (mut all, mut numbers) = (Vec::new(), Vec::new());
        for term in TERM.captures_iter(&without_case_or_accents(text)) {
            if let Some(word) = term.name("word") {
                all.push(word.as_str().to_owned());
                continue;
            }
            let sign = if term.name("sign").is_some() { "-" } else { "" };
            let number = format!("{sign}{}", &term["digits"]);
            all.push(number.clone());
            numbers.push(number);
        }
        Self { text: all.join(" "), numbers }
    }

    /// Whether `value` stands in this text, with each of its numbers whole.
    pub fn holds(&self, value: &str) -> bool {
        let value = Self::of(value);
        // A dash before a number may be a bullet, which a quotation leaves behind.
        let is_whole = |number: &String| {
            self.numbers.iter().any(|own| own == number || own.strip_prefix('-') == Some(number.as_str()))
        };
        self.text.contains(&value.text) && value.numbers.iter().all(is_whole)
    }
}

fn without_case_or_accents(text: &str) -> String {
    text.nfkd().filter(|&c| !is_combining_mark(c)).collect::<String>().to_lowercase()
}

/// The same words and numbers in the same order. A month may stand before its year, so `03/2021` equals `2021-03`.
pub fn equal(a: &str, b: &str) -> bool {
    let terms = |text: &str| Terms::of(&MONTH_THEN_YEAR.replace(text.trim(), "$2-$1"));
    terms(a) == terms(b)
}

/// One holds the other as whole words, has the same numbers, and is at most twice as long.
/// This forgives a dropped `Ltd` or a cut at a bound.
pub fn similar(a: &str, b: &str) -> bool {
    if equal(a, b) {
        return true;
    }
    let (a, b) = (Terms::of(a), Terms::of(b));
    let (short, long) = if a.text.len() <= b.text.len() { (&a.text, &b.text) } else { (&b.text, &a.text) };
    a.numbers == b.numbers && long.len() <= 2 * short.len() && has_whole_words(long, short)
}

/// Scripts without case join words to their neighbours, so there any place may be a word's edge.
fn has_whole_words(text: &str, words: &str) -> bool {
    let continues_word = |c: char| c.is_lowercase() || matches!(c, '+' | '#');
    text.match_indices(words).any(|(start, _)| {
        !text[..start].ends_with(continues_word) && !text[start + words.len()..].starts_with(continues_word)
    })
}

/// Whether `text` holds `secret`, however it is spaced. In a script with case, part of a longer word does not count.
pub fn mentions(text: &str, secret: &str) -> bool {
    let secret: String = without_case_or_accents(secret).chars().filter(|c| c.is_alphanumeric()).collect();
    let text = without_case_or_accents(text);
    let starts_at = |start: usize| {
        let mut rest = text[start..].chars();
        let is_spelled = secret.chars().all(|wanted| rest.find(|c| c.is_alphanumeric()) == Some(wanted));
        is_spelled && !text[..start].ends_with(char::is_lowercase) && !rest.as_str().starts_with(char::is_lowercase)
    };
    secret.chars().next().is_some_and(|first| text.match_indices(first).any(|(start, _)| starts_at(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_month_is_equal_on_either_side_of_its_year_but_not_at_another_precision() {
        assert!(equal("03/2021", "2021-03") && equal("03.2021", "2021-03") && equal("Present", "present"));
        assert!(equal("", "") && !equal("2021", "2021-03") && !equal("aujourd", "present") && !equal("", "2021"));
    }

    #[test]
    fn signs_decimals_and_order_count() {
        let different = [
            ("-12.50", "12.50"),
            ("-$12.50", "$12.50"),
            ("50.136", "136.50"),
            ("12.50", "12"),
            ("112.50", "12.50"),
            ("1,250", "1.250"),
            (".50", "50"),
            ("12 500", "500"),
            ("2024-03-04", "2024-04-03"),
            ("INV-1042", "INV-104"),
        ];
        for (a, b) in different {
            assert!(!equal(a, b) && !similar(a, b), "{a} passes for {b}");
        }
        assert!(equal("−12.50", "-12.50") && equal("$12.50", "12.50") && equal("INV-1042", "inv 1042"));
    }

    #[test]
    fn a_name_is_similar_to_most_of_its_whole_words_only() {
        assert!(
            similar("Pêcheries du Cap-Vert SA", "PECHERIES DU CAP VERT") && similar("星河科技有限公司", "星河科技")
        );
        for (a, b) in [("Bank", "Marlowe Savings Bank"), ("", "Marlowe"), ("SQL", "MySQL"), ("C", "C#"), ("C#", "C++")]
        {
            assert!(!similar(a, b), "{a} passes for {b}");
        }
    }

    #[test]
    fn part_of_a_number_does_not_stand_in_a_text() {
        let text = Terms::of("Total: 112.50, refund -3.20\n-3D modelling");
        assert!(text.holds("total 112.50") && text.holds("-3.20") && text.holds("3D modelling") && text.holds(""));
        assert!(!text.holds("12.50") && !text.holds("-112.50") && !text.holds("112"));
    }

    #[test]
    fn a_secret_is_seen_through_spacing_but_not_inside_a_word() {
        assert!(mentions("call +447700900141", "+44 7700 900141") && mentions("虚小构是产品总监", "虚小构"));
        assert!(mentions("N O R A", "Nora") && mentions("nora_quill.dev", "Nora Quill"));
        assert!(mentions("ANA's team", "Ana") && !mentions("Analyst", "Ana") && !mentions("- x -", "+"));
    }
}
