//! Collects the lines of a format that has paragraphs, tables and text boxes.

use std::mem::{replace, take};

use super::{
    boxes::{self, TextBox},
    clues::{self, BULLET},
    format::Format,
    line::{Cell, Line, Look},
    table,
};

/// People push a date to the right with spaces, and part words with up to two.
const SPACES_AS_TAB: &str = "   ";
/// Fewer single letters in a row may be a list.
const MIN_SPACED_LETTERS: usize = 5;
/// Space around a paragraph shows as a gap from this many points on.
const MIN_GAP: f64 = 9.0;
const USUAL_LINE_HEIGHT: f64 = 18.0;

/// Runs of text, in which a tab ends a cell and a line feed a line.
#[derive(Debug, Default)]
pub struct Paragraph {
    runs: Vec<(String, Look)>,
    pub bullet: bool,
    /// In points.
    pub space_above: f64,
    pub boxes: Vec<TextBox>,
}

impl Paragraph {
    pub fn new(bullet: bool, space_above: f64) -> Self {
        Self { bullet, space_above, ..Self::default() }
    }

    /// Adds what is seen of the text.
    pub fn push(&mut self, text: &str, format: Format) {
        if format.hidden || text.is_empty() {
            return;
        }
        let legible = format.is_legible();
        let shown = text.chars().filter_map(|letter| match letter {
            '\t' | '\n' => Some(letter),
            '\u{ad}' | '\u{200b}' | '\u{feff}' => None,
            _ if !legible || letter.is_whitespace() || letter.is_control() => Some(' '),
            _ if format.symbols || clues::stands_for_bullet(letter) => Some(BULLET),
            _ => Some(if clues::is_icon(letter) { ' ' } else { letter }),
        });
        match self.runs.last_mut() {
            Some((last, look)) if *look == format.look => last.extend(shown),
            _ => self.runs.push((shown.collect(), format.look)),
        }
    }

    /// Adds text in which any stretch of white space is one space, as in HTML and OpenDocument.
    pub fn push_markup(&mut self, text: &str, format: Format) {
        let mut after_space = self.runs.last().is_none_or(|(last, _)| last.ends_with(' '));
        let spaced = text.chars().map(|letter| if letter.is_ascii_whitespace() { ' ' } else { letter });
        let collapsed = spaced.filter(|letter| !(replace(&mut after_space, *letter == ' ') && *letter == ' '));
        self.push(&collapsed.collect::<String>(), format);
    }

    pub fn has_text(&self) -> bool {
        self.runs.iter().any(|(text, _)| !text.trim().is_empty())
    }

    fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for runs in split(&self.runs, "\n") {
            let cells = split(&runs, "\t").into_iter().flat_map(|runs| match without_letter_spacing(&runs) {
                Some(closed_up) => vec![vec![closed_up]],
                None => split(&runs, SPACES_AS_TAB),
            });
            let mut cells: Vec<_> = cells.filter_map(|runs| Cell::of(&runs)).collect();
            if cells.len() > 1 && (clues::is_marker(&cells[0].text) || cells[0].text == "o") {
                cells.remove(0);
                cells[0].text.insert(0, BULLET);
            }
            lines.push(Line { cells, ..Line::default() });
        }
        let first = lines.iter_mut().find_map(|line| line.cells.first_mut());
        if let Some(first) = first.filter(|first| self.bullet && !first.is_bullet() && first.look.level.is_none()) {
            first.text.insert(0, BULLET);
        }
        lines
    }
}

fn split(runs: &[(String, Look)], separator: &str) -> Vec<Vec<(String, Look)>> {
    let (mut parts, mut part) = (Vec::new(), Vec::new());
    for (text, look) in runs {
        for (index, piece) in text.split(separator).enumerate() {
            if index > 0 {
                parts.push(take(&mut part));
            }
            part.push((piece.to_owned(), *look));
        }
    }
    parts.push(part);
    parts
}

/// `W O R K  H I S T O R Y` as two words.
fn without_letter_spacing(runs: &[(String, Look)]) -> Option<(String, Look)> {
    let text: String = runs.iter().map(|(text, _)| text.as_str()).collect();
    let spaced = text.split_whitespace().all(|word| word.chars().count() == 1);
    if !spaced || text.matches(char::is_alphabetic).count() < MIN_SPACED_LETTERS {
        return None;
    }
    let words: Vec<_> = text.split("  ").map(|word| word.replace(' ', "")).collect();
    Some((words.join(" "), Cell::of(runs)?.look))
}

/// The body of a document, a cell or a text box.
#[derive(Debug, Default)]
pub struct Flow {
    lines: Vec<Line>,
    gap: bool,
    /// Lines on this page so far, empty ones too.
    height: usize,
    /// Those anchored since the last text.
    boxes: Vec<TextBox>,
    /// Long boxes beside the text, which would cut an entry in two if they were read where they are anchored.
    side_boxes: Vec<TextBox>,
}

impl Flow {
    pub fn paragraph(&mut self, mut paragraph: Paragraph) {
        if !paragraph.bullet {
            self.paragraph_space(paragraph.space_above);
        }
        let mut lines = paragraph.lines();
        let has_text = paragraph.has_text();
        for text_box in take(&mut paragraph.boxes).into_iter().filter(|text_box| !text_box.lines.is_empty()) {
            if has_text && text_box.is_dated_note() {
                lines.retain(|line| !line.cells.is_empty());
                lines = table::row(vec![lines, text_box.lines]);
            } else if has_text && !self.lines.is_empty() && text_box.lines.len() > table::MAX_MARGIN_LINES {
                self.side_boxes.push(text_box);
            } else {
                self.boxes.push(text_box);
            }
        }
        self.extend(lines);
    }

    pub fn row(&mut self, cells: Vec<Vec<Line>>) {
        self.extend(table::row(cells));
    }

    pub fn text_box(&mut self, text_box: TextBox) {
        self.boxes.extend((!text_box.lines.is_empty()).then_some(text_box));
    }

    pub fn paragraph_space(&mut self, points: f64) {
        self.gap |= points >= MIN_GAP;
    }

    pub fn gap(&mut self) {
        self.gap = true;
    }

    /// Places on one page say nothing about the order of boxes on another.
    pub fn end_page(&mut self) {
        self.read_boxes();
        self.height = 0;
    }

    /// About how far down the page's text the next paragraph starts, in points.
    pub fn top(&self) -> f64 {
        self.height as f64 * USUAL_LINE_HEIGHT
    }

    fn read_boxes(&mut self) {
        if !self.boxes.is_empty() {
            self.lines.extend(boxes::in_reading_order(&take(&mut self.boxes)));
            self.gap = true;
        }
    }

    /// A line without cells is a gap.
    pub fn extend(&mut self, lines: Vec<Line>) {
        for mut line in lines {
            self.height += 1;
            if line.cells.is_empty() {
                self.gap = true;
                continue;
            }
            line.starts_column |= !self.boxes.is_empty();
            self.read_boxes();
            line.after_gap |= take(&mut self.gap);
            self.lines.push(line);
        }
    }

    pub fn finish(mut self) -> Vec<Line> {
        self.end_page();
        self.lines.extend(boxes::in_reading_order(&self.side_boxes));
        self.lines
    }
}
