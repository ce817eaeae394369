//! What a piece of text is, judged by its signs and digits alone, so that no language is favoured.

use std::sync::LazyLock;

use regex::Regex;

pub const BULLET: char = '•';
const BULLETS: &str = "•◦▪▫●○■□‣⁃∙·⋅➢➣➤➔►▶▸▹▷✓✔☑❖◆◇♦⬥⬩⚫⚬∘⦁❏❑→⇒★";
/// Bullets only at the start of a line, and before a space.
const TYPED_BULLETS: &str = "-–—−*»›";
const DASHES: [char; 5] = ['-', '–', '—', '−', '‑'];
/// Where Symbol and Wingdings keep the bullets that Word offers, and Font Awesome its circles and arrowheads.
const SYMBOL_BULLETS: &str =
    "\u{f0b7}\u{f0a7}\u{f0a8}\u{f0d8}\u{f076}\u{f0fc}\u{f06e}\u{f06c}\u{f09f}\u{f111}\u{f10c}\u{f105}\u{f0da}";
/// Enough for two long names of months and a word between them.
const MAX_DATE_LETTERS: usize = 24;
const MAX_DATE_WORDS: usize = 4;

static YEAR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[^0-9])(19[5-9][0-9]|20[0-4][0-9])($|[^0-9])|(^|[^0-9])[01][0-9]/[0-9]{2}($|[^0-9])|['’][0-9]{2}")
        .expect("the pattern is valid")
});

pub fn has_year(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_digit()) && YEAR.is_match(text)
}

/// A date or a period, and little else.
pub fn is_date(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    let letters: usize = words.clone().map(|word| word.chars().count()).sum();
    letters <= MAX_DATE_LETTERS && words.count() <= MAX_DATE_WORDS && has_year(text)
}

/// The main cell of a row is the heaviest. Dates, and the places that stand with them, weigh little.
pub fn cell_weight(lines: &[impl AsRef<str>]) -> usize {
    let (dates, others): (Vec<_>, Vec<_>) = lines.iter().map(AsRef::as_ref).partition(|line| is_date(line));
    let letters: usize = others.iter().map(|line| line.len()).sum();
    if dates.is_empty() { 2 * letters } else { letters }
}

/// A period that breaks off after its dash.
pub fn is_open_period(text: &str) -> bool {
    text.ends_with(DASHES) && is_date(text)
}

/// Whether the words alone show that `next` is the rest of `text`.
pub fn continues(text: &str, next: &str) -> bool {
    let ends_in_year = text.split_whitespace().last().is_some_and(has_year);
    let starts_with_year = next.split_whitespace().next().is_some_and(has_year);
    let lone_word = text.chars().all(|letter| letter.is_alphabetic() || letter == '.');
    let is_period_of_months = next.contains(char::is_alphabetic) && next.ends_with(char::is_numeric);
    let month_apart = starts_with_year && !ends_in_year && (is_date(text) || lone_word && is_period_of_months);
    let rest_of_period = is_date(text) && next.starts_with(DASHES) && next.chars().count() <= MAX_DATE_LETTERS;
    text.ends_with(DASHES) || text.ends_with([',', '&', '/']) || month_apart || rest_of_period
}

pub fn stands_for_bullet(symbol: char) -> bool {
    SYMBOL_BULLETS.contains(symbol)
}

/// A bullet with no text after it.
pub fn is_marker(text: &str) -> bool {
    let mut letters = text.chars();
    letters.next().is_some_and(|first| BULLETS.contains(first) || TYPED_BULLETS.contains(first))
        && letters.next().is_none()
}

/// The text after a bullet, if it starts with one.
pub fn after_bullet(text: &str, starts_line: bool) -> Option<&str> {
    let drawn = text.strip_prefix(|first| BULLETS.contains(first));
    let typed = text.strip_prefix(|first| TYPED_BULLETS.contains(first)).filter(|rest| rest.starts_with(' '));
    drawn.or(typed.filter(|_| starts_line)).map(str::trim_start)
}

/// Without the dots or stars that give a score, and the bars that part cells.
pub fn without_score(text: &str) -> &str {
    text.trim_matches(|sign| BULLETS.contains(sign) || " ☆|".contains(sign))
}

/// Whether a dash between two cells ties them, as in a period whose ends are set in columns.
pub fn tied_by_dash(text: &str, next: &str) -> bool {
    is_open_period(text) && is_date(next) || is_date(text) && next.starts_with(DASHES)
}

/// Pictures that fonts hold as letters.
pub fn is_icon(letter: char) -> bool {
    matches!(letter, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'.. | '\u{1f300}'..='\u{1faff}' | '\u{fe0f}' | '☎' | '✉' | '✆')
}
