//! Finds the headings, and ranks them by their type and by how the document uses it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    clues::{has_year, is_date},
    kind::{Kind, ordinary_look},
    line::{Cell, Line, Look},
};

const MAX_HEADING_LETTERS: usize = 90;
/// A longer line that ends in a full stop is a sentence.
const MAX_SECTION_WORDS: usize = 6;
/// A shorter column is a table's cell, and has no sections of its own.
const MIN_COLUMN_LINES: usize = 8;
/// An entry has its date within so many lines.
const ENTRY_HEAD_LINES: usize = 4;
/// A name may take two lines.
const MAX_TITLE_LINES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    Title,
    Section,
    Entry,
}

/// The lines that may be headings of one kind, by their places in the document. It is never empty.
#[derive(Default)]
struct Usage(Vec<usize>);

impl Usage {
    fn first(&self) -> usize {
        self.0[0]
    }

    fn last(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    fn has(&self, line: usize) -> bool {
        self.0.binary_search(&line).is_ok()
    }

    fn is_repeated(&self) -> bool {
        self.last() - self.first() >= MAX_TITLE_LINES
    }

    fn mostly(&self, holds: impl Fn(usize) -> bool) -> bool {
        self.0.iter().filter(|line| holds(**line)).count() * 2 > self.0.len()
    }

    /// How many of them stand straight above one of `other`.
    fn leads(&self, other: &Self) -> usize {
        self.0.iter().filter(|line| other.has(**line + 1)).count()
    }
}

/// What each kind is used for.
#[derive(Default)]
struct Ranking {
    ordinary: Look,
    title: Option<Kind>,
    sections: Vec<Kind>,
    /// Sections whose headings stand beside their first line.
    in_margin: Vec<Kind>,
    /// Type that stands out but heads nothing, as that of tags.
    lists: Vec<Kind>,
}

/// Each line with its rank. A section heading that stands in the margin gets a line of its own.
pub fn rank(mut lines: Vec<Line>) -> Vec<(Line, Option<Rank>)> {
    lines.retain(|line| !line.text().is_empty());
    let ranking = Ranking::of(&lines);
    let mut ranked = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut line = line.clone();
        let mut rank = ranking.rank(&lines[index..]);
        if rank == Some(Rank::Section) && ranking.starts_with_margin_heading(&line) {
            let beside = Line { cells: line.cells.split_off(1), ..Line::default() };
            ranked.push((line, rank));
            rank = ranking.rank(std::slice::from_ref(&beside)).map(|_| Rank::Entry);
            line = beside;
        } else if rank == Some(Rank::Section) && line.cells.len() > 1 {
            rank = Some(Rank::Entry);
        }
        ranked.push((line, rank));
    }
    ranked
}

impl Ranking {
    fn of(lines: &[Line]) -> Self {
        let ordinary = ordinary_look(lines);
        let mut usages = BTreeMap::<Kind, Usage>::new();
        for (index, line) in lines.iter().enumerate() {
            let Some(kind) = heading_cell(&lines[index..]).map(Kind::of) else { continue };
            if kind.stands_out(ordinary) || kind.capitals && line.cells.len() == 1 {
                usages.entry(kind).or_default().0.push(index);
            }
        }
        let largest = usages.iter().max_by_key(|(kind, usage)| (kind.half_points, Reverse(usage.first())));
        let title = largest.filter(|(kind, usage)| !usage.is_repeated() && kind.is_larger_than(ordinary));
        let title = title.map(|(kind, _)| *kind);
        let is_list = |kind: &Kind, usage: &mut Usage| {
            let undated = |line: usize| !has_year(&lines[line].text());
            kind.level.is_none() && usage.mostly(|line| usage.has(line + 1) && undated(line))
        };
        let lists = usages.extract_if(.., is_list).map(|(kind, _)| kind).collect();
        usages.retain(|_, usage| usage.mostly(|line| is_section_like(&lines[line])));
        let sections = section_kinds(&usages, lines, ordinary);
        let in_rows = |kind: &Kind| usages[kind].mostly(|line| lines[line].cells.len() > 1);
        let in_margin = sections.iter().copied().filter(in_rows).collect();
        Self { ordinary, title, sections, in_margin, lists }
    }

    /// The rank of the first of `lines`.
    fn rank(&self, lines: &[Line]) -> Option<Rank> {
        let (line, cell) = (&lines[0], heading_cell(lines)?);
        let kind = Kind::of(cell);
        if Some(kind) == self.title {
            return Some(Rank::Title);
        }
        // Too few capitals to tell from an abbreviation, unless their size tells.
        let large_capitals = !cell.text.contains(char::is_lowercase) && kind.is_larger_than(self.ordinary);
        let in_capitals = Kind { capitals: kind.capitals || large_capitals, ..kind };
        if is_section_like(line) && (self.sections.contains(&kind) || self.sections.contains(&in_capitals)) {
            return Some(Rank::Section);
        }
        let dated = line.cells.iter().any(|cell| is_date(&cell.text));
        let bold_lead = dated && cell.starts_bold && !self.ordinary.bold;
        (kind.stands_out(self.ordinary) && !self.lists.contains(&kind) || bold_lead).then_some(Rank::Entry)
    }

    /// In a document whose section headings stand on lines of their own, one in a row is a label.
    fn starts_with_margin_heading(&self, line: &Line) -> bool {
        let [first, second, ..] = &line.cells[..] else { return false };
        Kind::of(first) != Kind::of(second) && self.in_margin.contains(&Kind::of(first))
    }
}

/// The main kind of section heading, those that outrank it, and that of each column in which it is not used.
fn section_kinds(usages: &BTreeMap<Kind, Usage>, lines: &[Line], ordinary: Look) -> Vec<Kind> {
    let Some(main) = main_kind(usages.iter().collect(), lines) else { return Vec::new() };
    let mut sections = vec![main];
    let mut start = 0;
    for column in lines.chunk_by(|_, next| !next.starts_column) {
        let range = start..start + column.len();
        start = range.end;
        if column.len() >= MIN_COLUMN_LINES && !range.clone().any(|line| usages[&main].has(line)) {
            let own = usages.iter().filter(|(kind, usage)| {
                kind.stands_out(ordinary) && range.contains(&usage.first()) && range.contains(&usage.last())
            });
            sections.extend(main_kind(own.collect(), lines));
        }
    }
    // What stands out only above the first section is a subtitle.
    let outranking = usages.iter().filter(|(kind, usage)| {
        let heads_entries = usages[&main].leads(usage) > 0;
        kind.prominence() >= main.prominence() && usage.last() > usages[&main].first() && !heads_entries
    });
    sections.extend(outranking.map(|(kind, _)| *kind));
    sections
}

/// The most prominent kind that is repeated, unless it heads dated entries under a quieter one.
fn main_kind(mut usages: Vec<(&Kind, &Usage)>, lines: &[Line]) -> Option<Kind> {
    usages.retain(|(_, usage)| usage.is_repeated());
    usages.sort_by(|(a, _), (b, _)| b.prominence().total_cmp(&a.prominence()));
    let (loudest, entries) = *usages.first()?;
    let dated = entries.mostly(|line| lines[line..].iter().take(ENTRY_HEAD_LINES).any(|line| has_year(&line.text())));
    let above = usages.iter().find(|(kind, usage)| {
        let (leads, as_loud) = (usage.leads(entries), kind.prominence() == loudest.prominence());
        (dated || as_loud) && usage.first() < entries.first() && leads > entries.leads(usage).max(1)
    });
    Some(*above.map_or(loudest, |(kind, _)| kind))
}

/// The cell that would make the first of `lines` a heading, if its shape allows one.
fn heading_cell(lines: &[Line]) -> Option<&Cell> {
    let line = lines.first()?;
    let cell = line.cells.iter().find(|cell| !is_date(&cell.text))?;
    let starts_paragraph = lines[1..].iter().take(2).filter(|line| line.wrapped).count() == 2 && line.cells.len() == 1;
    let sentence = cell.text.ends_with('.') && cell.text.split(' ').count() > MAX_SECTION_WORDS;
    let too_long = cell.text.chars().count() > MAX_HEADING_LETTERS;
    let shaped = !(line.wrapped || line.is_bullet() || starts_paragraph || sentence || too_long);
    (shaped && cell.text.contains(char::is_alphabetic)).then_some(cell)
}

fn is_section_like(line: &Line) -> bool {
    let first = &line.cells[0].text;
    let only_date_beside = matches!(&line.cells[..], [_, beside] if is_date(&beside.text));
    first.split(' ').count() <= MAX_SECTION_WORDS && !first.contains(char::is_numeric) && !only_date_beside
}
