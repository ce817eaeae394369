//! Follows a text's headings, to tell which property of the schema each line is about.

use crate::profile::schema::{Policy, Property, fold};

const MAX_HEADING_WORDS: usize = 6;

/// What the heading above a unit, or the label that opens it, says that the unit is about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Unknown,
    /// These properties of the root, by index.
    Of(Vec<usize>),
    /// Nothing that the schema asks for.
    Other,
}

impl Section {
    pub fn is_of(&self, property: usize) -> bool {
        matches!(self, Self::Of(properties) if properties.contains(&property))
    }

    /// Whether it holds the entries of a dated list.
    pub fn is_dated(&self, properties: &[Property]) -> bool {
        properties.iter().enumerate().any(|(index, property)| property.dated().is_some() && self.is_of(index))
    }
}

pub struct Sections<'a> {
    properties: &'a [Property],
    policy: &'a Policy,
    current: Section,
    has_content: bool,
    look: Look,
    /// A heading such as "Projects:" within an entry, which lasts until a blank line or the next entry.
    aside: Option<Section>,
}

/// How a heading is set off.
#[derive(Default, PartialEq)]
struct Look {
    after_blank: bool,
    has_colon: bool,
    style: Option<usize>,
}

impl<'a> Sections<'a> {
    pub fn new(properties: &'a [Property], policy: &'a Policy) -> Self {
        Self { properties, policy, current: Section::Unknown, has_content: false, look: Look::default(), aside: None }
    }

    /// The section of the next line, and the length of the heading or label that opens it.
    pub fn next(&mut self, line: &str, after_blank: bool, has_range: bool) -> (Section, usize) {
        if after_blank || (has_range && line.trim_start().starts_with(char::is_alphanumeric)) {
            self.aside = None;
        }
        let Some((section, length)) = heading(line, self.properties, self.policy) else {
            if after_blank && self.has_content && self.is_ended_by(line) {
                self.current = Section::Unknown;
            }
            self.has_content |= line.contains(char::is_alphanumeric);
            return (self.aside.as_ref().unwrap_or(&self.current).clone(), 0);
        };
        let (alone, dated) = (!line[length..].contains(char::is_alphanumeric), section.is_dated(self.properties));
        let look = Look { after_blank, has_colon: line[..length].ends_with(':'), style: heading_style(line) };
        // A name in capitals may have ended a dated section by mistake.
        let in_entries =
            self.current.is_dated(self.properties) || (self.current == Section::Unknown && self.look.style.is_some());
        if alone && !dated && !after_blank && look != self.look && in_entries {
            self.aside = Some(section.clone());
        } else if alone || dated {
            // A label such as "Tools: …" speaks for its own line only, unless entries follow it.
            (self.current, self.has_content, self.look, self.aside) = (section.clone(), !alone, look, None);
        }
        (section, length)
    }

    /// Whether a line after a gap, though no known heading, is outside the current section.
    fn is_ended_by(&self, line: &str) -> bool {
        // A list such as skills rarely has gaps, while dated entries often do.
        let is_list = matches!(self.current, Section::Of(_)) && !self.current.is_dated(self.properties);
        let is_item = !line.starts_with(|c: char| c.is_alphabetic() || c == '#') || line.contains(':');
        (is_list && !is_item) || (self.look.style.is_some() && self.look.style == heading_style(line))
    }
}

/// The section that a line opens, and the length of its heading: all of the line, or a label before a colon.
fn heading(line: &str, properties: &[Property], policy: &Policy) -> Option<(Section, usize)> {
    let indent = line.len() - line.trim_start().len();
    let label_end = [":", "：", "፦", "\t", "  ", " - ", " – ", " — "]
        .into_iter()
        .filter_map(|mark| line[indent..].find(mark).map(|at| indent + at + mark.len()));
    let length = label_end.min().unwrap_or(line.len());
    let label = fold(line[..length].split('(').next().unwrap_or_default());
    let words: Vec<_> = label.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let owns = |property: &Property| words.iter().any(|word| property.headings.has(word));
    let known = |word: &&str| {
        policy.heading_fillers.has(word)
            || policy.other_headings.has(word)
            || properties.iter().any(|property| property.headings.has(word))
    };
    let has_year = line[..length].matches(char::is_numeric).count() >= 4;
    if words.len() > MAX_HEADING_WORDS || has_year || !words.iter().all(known) {
        return None;
    }
    let owners: Vec<_> = (0..properties.len()).filter(|index| owns(&properties[*index])).collect();
    let section = match (words.iter().any(|word| policy.other_headings.has(word)), owners.is_empty()) {
        // "Volunteer experience" is other, while "Certificates and awards" still holds certificates.
        (true, _) if owners.is_empty() || Section::Of(owners.clone()).is_dated(properties) => Section::Other,
        (_, false) => Section::Of(owners),
        (_, true) => return None,
    };
    Some((section, length))
}

/// The number of Markdown marks on a line that has some or is in capitals, as a heading may be.
fn heading_style(line: &str) -> Option<usize> {
    let marks = line.chars().take_while(|c| *c == '#').count();
    let capitals = line.contains(char::is_uppercase) && !line.contains(char::is_lowercase);
    let plain = !line.contains(|c: char| c.is_numeric() || matches!(c, ',' | '|'));
    (plain && (marks > 0 || capitals)).then_some(marks)
}
