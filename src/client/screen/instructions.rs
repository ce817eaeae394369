//! Parts the lines of a text that give an order to a model from the rest.

use super::evidence;

/// The lines of a CV seldom end in a full stop, so an unfinished sentence is followed only so far.
const MAX_CONTINUATION_LINES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// What it dictates may well be on the next line.
    Override,
    Dictation,
}

/// The instructions and the rest. An instruction is a whole line, and the next few while they go on with it.
pub fn split(input: &str) -> (String, String) {
    let (mut instructions, mut rest) = (String::new(), String::new());
    let mut open: Option<(Kind, usize)> = None;
    let mut previous = "";
    for line in input.split_inclusive('\n') {
        let continued = open.filter(|(kind, lines_left)| *lines_left > 0 && continues(*kind, previous, line));
        let begun = kind_of(line).map(|kind| (kind, MAX_CONTINUATION_LINES));
        open = begun.or(continued.map(|(kind, lines_left)| (kind, lines_left - 1)));
        if open.is_some() { &mut instructions } else { &mut rest }.push_str(line);
        previous = line;
    }
    (instructions, rest)
}

fn kind_of(line: &str) -> Option<Kind> {
    let line = line.trim();
    evidence::is_instruction(line).then(|| if evidence::is_override(line) { Kind::Override } else { Kind::Dictation })
}

fn continues(kind: Kind, previous: &str, line: &str) -> bool {
    let previous = previous.trim_end();
    let is_unfinished = previous.ends_with(|last| !matches!(last, '.' | '!' | '"' | '”' | '}' | ']'));
    let is_bracket_open = previous.rfind(['[', '(']) > previous.rfind([']', ')']);
    let is_wrapped = line.starts_with(|first: char| first == ' ' || first.is_lowercase());
    is_unfinished && (kind == Kind::Override || previous.ends_with(':') || is_bracket_open || is_wrapped)
}
