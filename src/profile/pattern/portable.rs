//! Writes a pattern in the syntax that every build of llama.cpp reads. All that it matches, the original matches too.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition};

use super::{Pattern, characters, unwritable};

/// These mean themselves outside a class.
const PLAIN_PUNCTUATION: &str = " !#%&',-/:;<=>@_`~";
/// These mean something else inside a class, to the engine or to the validator.
const SPECIAL_IN_CLASS: &str = "\"\\[]^-&~";

/// Whether a part of a pattern is at its start or end, where an anchor may stand.
#[derive(Clone, Copy)]
struct Edges {
    start: bool,
    end: bool,
}

const INSIDE: Edges = Edges { start: false, end: false };

impl Pattern {
    /// `None` for a pattern with a word boundary or an inner anchor, or that only a quote or the like can match.
    pub fn portable(&self) -> Option<String> {
        let properties = self.0.properties();
        let any_text = format!("{}*", class(ClassUnicode::new([ClassUnicodeRange::new('\0', char::MAX)]))?);
        let mut body = write(&self.0, Edges { start: true, end: true })?;
        if !properties.look_set().contains(Look::Start) && !body.starts_with(&any_text) {
            body.insert_str(0, &any_text);
        }
        if !properties.look_set().contains(Look::End) && !body.ends_with(&any_text) {
            body.push_str(&any_text);
        }
        Some(format!("^{body}$"))
    }

    /// A pattern that is one repetition of one class, such as `^[a-z]+$`, held to these lengths too.
    pub fn with_lengths(&self, min_chars: usize, max_chars: usize) -> Option<Self> {
        let HirKind::Concat(parts) = self.0.kind() else { return None };
        let [start, middle, end] = &parts[..] else { return None };
        let HirKind::Repetition(repetition) = middle.kind() else { return None };
        let is_anchored = *start == Hir::look(Look::Start) && *end == Hir::look(Look::End);
        let min = repetition.min.max(min_chars.try_into().ok()?);
        let max = repetition.max.unwrap_or(u32::MAX).min(max_chars.try_into().ok()?);
        if !is_anchored || !matches!(repetition.sub.kind(), HirKind::Class(_)) || min > max {
            return None;
        }
        let bounded = Hir::repetition(Repetition { min, max: Some(max), ..repetition.clone() });
        Some(Self(Hir::concat(vec![start.clone(), bounded, end.clone()])))
    }
}

fn write(hir: &Hir, edges: Edges) -> Option<String> {
    match hir.kind() {
        HirKind::Empty => Some(String::new()),
        HirKind::Look(Look::Start) => edges.start.then(String::new),
        HirKind::Look(Look::End) => edges.end.then(String::new),
        HirKind::Look(_) => None,
        HirKind::Literal(literal) => std::str::from_utf8(&literal.0).ok()?.chars().map(character).collect(),
        HirKind::Class(allowed) => class(characters(allowed)),
        HirKind::Capture(group) => write(&group.sub, edges),
        HirKind::Repetition(repetition) => repeated(repetition),
        HirKind::Concat(parts) => {
            let edges_of =
                |index| Edges { start: edges.start && index == 0, end: edges.end && index + 1 == parts.len() };
            parts.iter().enumerate().map(|(index, part)| write(part, edges_of(index))).collect()
        }
        HirKind::Alternation(branches) => {
            let branches = branches.iter().map(|branch| write(branch, edges)).collect::<Option<Vec<_>>>()?;
            Some(format!("({})", branches.join("|")))
        }
    }
}

fn repeated(repetition: &Repetition) -> Option<String> {
    let mut inner = &*repetition.sub;
    while let HirKind::Capture(group) = inner.kind() {
        inner = &group.sub;
    }
    let text = write(inner, INSIDE)?;
    let is_one_piece = match inner.kind() {
        HirKind::Class(_) | HirKind::Alternation(_) => true,
        HirKind::Literal(literal) => literal.0.len() == 1,
        _ => false,
    };
    let times = match (repetition.min, repetition.max) {
        (0, Some(1)) => "?".into(),
        (0, None) => "*".into(),
        (1, None) => "+".into(),
        (min, None) => format!("{{{min},}}"),
        (min, Some(max)) if min == max => format!("{{{min}}}"),
        (min, Some(max)) => format!("{{{min},{max}}}"),
    };
    Some(if is_one_piece { format!("{text}{times}") } else { format!("({text}){times}") })
}

fn character(character: char) -> Option<String> {
    if character.is_alphanumeric() || PLAIN_PUNCTUATION.contains(character) {
        return Some(character.into());
    }
    class(class_of(&character.to_string()))
}

pub(super) fn class_of(members: &str) -> ClassUnicode {
    ClassUnicode::new(members.chars().map(|member| ClassUnicodeRange::new(member, member)))
}

fn class(mut allowed: ClassUnicode) -> Option<String> {
    allowed.difference(&unwritable());
    let is_negated = allowed.ranges().last()?.end() == char::MAX;
    if is_negated {
        allowed.negate();
    }
    let range = |range: &ClassUnicodeRange| match (member(range.start()), member(range.end())) {
        (start, end) if start == end => start,
        (start, end) => format!("{start}-{end}"),
    };
    Some(format!("[{}{}]", if is_negated { "^" } else { "" }, allowed.iter().map(range).collect::<String>()))
}

fn member(character: char) -> String {
    match u32::from(character) {
        code if character.is_control() || SPECIAL_IN_CLASS.contains(character) => format!("\\x{code:02X}"),
        code if character.is_whitespace() && character != ' ' => format!("\\u{code:04X}"),
        _ => character.into(),
    }
}
