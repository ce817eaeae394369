//! A schema's `pattern`. llama.cpp turns only a part of the syntax into a grammar, and does so over the JSON text
//! itself, where a quote would end the string. [`obstacle`] finds what is outside that part, and
//! [`Pattern::portable`] writes a pattern inside it.

mod obstacles;
mod portable;
#[cfg(test)]
mod tests;

pub use obstacles::obstacle;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// How often an open repetition, such as `+`, is taken to repeat in an example.
const EXAMPLE_REPEATS: u32 = 8;

#[derive(Debug, Clone)]
pub struct Pattern(Hir);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        match regex_syntax::parse(&with_ascii_classes(text)) {
            Ok(hir) => Ok(Self(hir)),
            Err(regex_syntax::Error::Parse(error)) => Err(error.kind().to_string()),
            Err(regex_syntax::Error::Translate(error)) => Err(error.kind().to_string()),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn min_chars(&self) -> usize {
        chars(&self.0, Reach::Shortest)
    }

    /// `None` if a repetition is open.
    pub fn max_chars(&self) -> Option<usize> {
        self.0.properties().maximum_len().map(|_| self.example_chars())
    }

    pub fn example_chars(&self) -> usize {
        chars(&self.0, Reach::Longest)
    }

    /// The longest match, in `sample`'s characters wherever the pattern allows them.
    pub fn longest(&self, sample: &str) -> String {
        let mut text = String::new();
        write_example(&self.0, Reach::Longest, &mut sample.chars().cycle(), &mut text);
        text
    }

    pub fn shortest(&self) -> String {
        let mut text = String::new();
        write_example(&self.0, Reach::Shortest, &mut std::iter::empty(), &mut text);
        text
    }
}

/// In a schema `\d`, `\w` and `\s` are ECMAScript's, which the parser would take for Unicode's.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut written, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        match (character, if character == '\\' { rest.next() } else { None }) {
            (_, Some('d')) => written.push_str("[0-9]"),
            (_, Some('D')) => written.push_str("[^0-9]"),
            (_, Some('w')) => written.push_str("[0-9A-Za-z_]"),
            (_, Some('W')) => written.push_str("[^0-9A-Za-z_]"),
            (_, Some('s')) => written.push_str(r"[ \t-\r]"),
            (character, escaped) => written.extend([character].into_iter().chain(escaped)),
        }
    }
    written
}

/// What cannot stand as it is in a JSON string.
fn unwritable() -> ClassUnicode {
    ClassUnicode::new([('\0', '\x1f'), ('"', '"'), ('\\', '\\')].map(|(start, end)| ClassUnicodeRange::new(start, end)))
}

fn characters(class: &Class) -> ClassUnicode {
    match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class().unwrap_or_else(ClassUnicode::empty),
    }
}

#[derive(Clone, Copy)]
enum Reach {
    Shortest,
    Longest,
}

impl Reach {
    fn repeats(self, repetition: &regex_syntax::hir::Repetition) -> usize {
        let repeats = match self {
            Self::Shortest => repetition.min,
            Self::Longest => repetition.max.unwrap_or(repetition.min.max(EXAMPLE_REPEATS)),
        };
        repeats as usize
    }

    fn choose(self, branches: &[Hir]) -> Option<(&Hir, usize)> {
        let measured = branches.iter().map(|branch| (branch, chars(branch, self)));
        match self {
            Self::Shortest => measured.min_by_key(|(_, chars)| *chars),
            Self::Longest => measured.max_by_key(|(_, chars)| *chars),
        }
    }
}

fn chars(hir: &Hir, reach: Reach) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 0,
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().count(),
        HirKind::Class(_) => 1,
        HirKind::Repetition(repetition) => chars(&repetition.sub, reach).saturating_mul(reach.repeats(repetition)),
        HirKind::Capture(group) => chars(&group.sub, reach),
        HirKind::Concat(parts) => parts.iter().map(|part| chars(part, reach)).fold(0, usize::saturating_add),
        HirKind::Alternation(branches) => reach.choose(branches).map_or(0, |(_, chars)| chars),
    }
}

fn write_example(hir: &Hir, reach: Reach, sample: &mut dyn Iterator<Item = char>, text: &mut String) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            let class = characters(class);
            let is_allowed = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let preferred = sample.next().into_iter().chain(['7', 'e', 'E']).find(is_allowed);
            text.extend(preferred.or_else(|| class.iter().next().map(ClassUnicodeRange::start)));
        }
        HirKind::Repetition(repetition) if chars(&repetition.sub, reach) == 0 => {}
        HirKind::Repetition(repetition) => {
            (0..reach.repeats(repetition)).for_each(|_| write_example(&repetition.sub, reach, sample, text));
        }
        HirKind::Capture(group) => write_example(&group.sub, reach, sample, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write_example(part, reach, sample, text)),
        HirKind::Alternation(branches) => {
            if let Some((branch, _)) = reach.choose(branches) {
                write_example(branch, reach, sample, text);
            }
        }
    }
}
