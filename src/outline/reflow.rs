//! Undoes what saving a file does to a text, so that its line breaks mean what the writer meant.

use std::sync::LazyLock;

use regex::Regex;

use super::dates;
use crate::profile::schema::{Policy, fold};

/// A shorter line was not ended by wrapping.
const MIN_WRAPPED_CHARS: usize = 55;

/// The "(s)" of a form's "Language(s)".
static OPTIONAL_ENDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\p{L})\(\p{L}\)").expect("a valid pattern"));

/// The text with plain spaces and line feeds, without double spacing, and with wrapped lines joined.
pub fn reflow(text: &str, policy: &Policy) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{a0}', '\u{202f}'], " ");
    let text = OPTIONAL_ENDING.replace_all(&text, "$1");
    let unwrapped = join_continuations(&text, policy);
    let mut lines: Vec<_> = unwrapped.iter().map(String::as_str).collect();
    // Word processors export each paragraph, and so each line of a list, with a blank line after it.
    if lines.array_windows().all(|[a, b]| a.is_empty() || b.is_empty()) {
        lines.retain(|line| !line.is_empty());
    }
    let mut reflowed = String::new();
    for paragraph in lines.chunk_by(|line, next| may_wrap(line, next) || ends_period(line, next, policy)) {
        let sure = |[line, next]: &[&str; 2]| ends_period(line, next, policy) || surely_wraps(line, next, policy);
        let is_prose = 2 * paragraph.array_windows().filter(|pair| sure(pair)).count() >= paragraph.len();
        reflowed.push_str(paragraph[0]);
        for pair @ [_, next] in paragraph.array_windows() {
            reflowed.extend(if is_prose || sure(pair) { [" ", next.trim_start()] } else { ["\n", next] });
        }
        reflowed.push('\n');
    }
    reflowed
}

/// Joins each line that starts with two spaces to the one before, as a client marks a wrapped line.
fn join_continuations(text: &str, policy: &Policy) -> Vec<String> {
    // Plain text may indent for other reasons, so there the words must show the wrap too.
    let is_laid_out = text.lines().any(|line| line.starts_with('#'));
    let mut lines = Vec::<String>::new();
    for line in text.lines().map(str::trim_end) {
        let is_indented = |rest: &&str| !rest.starts_with([' ', '\t', '-', '*', '•', '+']) && !rest.contains('\t');
        match (line.strip_prefix("  ").filter(is_indented), lines.last_mut()) {
            (Some(rest), Some(above)) if !above.is_empty() && (is_laid_out || shows_wrap(above, rest, policy)) => {
                append_to_widest_cell(above, rest);
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

fn shows_wrap(line: &str, next: &str, policy: &Policy) -> bool {
    let is_full = line.chars().count() >= MIN_WRAPPED_CHARS && !line.contains("  ");
    let is_bullet = line.starts_with(['-', '•']);
    line.ends_with([',', '&']) || surely_wraps(line, next, policy) || (is_full && is_bullet)
}

/// A date beside an entry stays on its first line, so it is the longest cell that goes on.
fn append_to_widest_cell(line: &mut String, rest: &str) {
    let mut cells: Vec<String> = line.split('\t').map(str::to_owned).collect();
    if let Some(widest) = cells.iter_mut().max_by_key(|cell| cell.len()) {
        let is_inside_word = widest.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphabetic));
        widest.extend([if is_inside_word { "" } else { " " }, rest]);
    }
    *line = cells.join("\t");
}

fn may_wrap(line: &str, next: &str) -> bool {
    let (line, next) = (line.trim_start(), next.trim_start());
    let has_columns = line.contains('\t') || line.contains("   ") || next.contains('\t') || line.starts_with('#');
    let unfinished = line.ends_with(|c: char| c.is_alphanumeric() || matches!(c, ',' | '&'));
    line.chars().count() >= MIN_WRAPPED_CHARS && unfinished && !has_columns && next.starts_with(char::is_alphanumeric)
}

fn surely_wraps(line: &str, next: &str, Policy { links, calendar, .. }: &Policy) -> bool {
    let last = line.split_whitespace().next_back().unwrap_or_default();
    let dangles = [links, &calendar.until, &calendar.since].iter().any(|words| words.has(last));
    // A line that opens with a small letter may still be an entry's own, as "janv. 2020" is.
    let first = fold(next.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default());
    let opens_date = calendar.months.iter().chain([&calendar.since]).any(|words| words.has(&first));
    let closes_name = last.starts_with(|c: char| c.is_uppercase() || c.is_numeric()) && !line.contains(". ");
    dangles || (next.trim_start().starts_with(char::is_lowercase) && !opens_date && !closes_name)
}

/// A form's "To: 2021", or the end of a period that wrapped in a table's cell.
fn ends_period(line: &str, next: &str, policy: &Policy) -> bool {
    let is_lone_date = || matches!(&dates::periods(next, 0..next.len(), &policy.calendar)[..], [date] if date.end.is_none() && date.span.len() == next.trim().len());
    let label = next.split_once(':').and_then(|(label, _)| label.split_whitespace().next());
    label.is_some_and(|word| policy.calendar.until.has(&fold(word)))
        || (line.ends_with(['-', '–', '—']) && is_lone_date())
}
