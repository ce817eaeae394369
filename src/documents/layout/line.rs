//! A line, its cells, and how they look.

use super::clues;

/// Colours this close, in each of red, green and blue, cannot be told apart on a page.
const SAME_COLOUR: u8 = 12;
/// A cell is bold in spite of a few plain letters.
const BOLD_SHARE: f64 = 0.9;
const SEMIBOLD: u16 = 600;
/// Smaller type, in points, is not meant to be read.
const MIN_LEGIBLE_SIZE: f64 = 2.5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rgb(pub [u8; 3]);

impl Rgb {
    pub const WHITE: Self = Self([u8::MAX; 3]);

    /// From `RRGGBB`, with or without `#`.
    pub fn from_hex(text: &str) -> Option<Self> {
        let mut colour = [0; 3];
        hex::decode_to_slice(text.trim_start_matches('#'), &mut colour).ok().map(|()| Self(colour))
    }

    pub fn blends_into(self, ground: Self) -> bool {
        self.0.iter().zip(ground.0).all(|(ink, ground)| ink.abs_diff(ground) <= SAME_COLOUR)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Look {
    /// In points.
    pub size: f64,
    pub bold: bool,
    /// Shown in capitals, however it was typed.
    pub capitals: bool,
    pub colour: Rgb,
    /// The level of a heading style, with 0 for a title.
    pub level: Option<u8>,
}

impl Default for Look {
    fn default() -> Self {
        Self { size: 12.0, bold: false, capitals: false, colour: Rgb::default(), level: None }
    }
}

impl Look {
    /// From a weight as CSS and OpenDocument write it.
    pub fn set_weight(&mut self, weight: &str) {
        self.bold = weight.starts_with("bold") || weight.parse().is_ok_and(|weight: u16| weight >= SEMIBOLD);
    }

    /// `ground` is `None` where a picture or a shape may lie behind the text.
    pub fn is_legible_on(&self, ground: Option<Rgb>) -> bool {
        self.size >= MIN_LEGIBLE_SIZE && !ground.is_some_and(|ground| self.colour.blends_into(ground))
    }
}

/// Words that stand together on one line.
#[derive(Debug, Clone)]
pub struct Cell {
    pub text: String,
    pub look: Look,
    pub starts_bold: bool,
}

impl Cell {
    /// The cell that these runs of text make, unless they are blank.
    pub fn of(runs: &[(String, Look)]) -> Option<Self> {
        let whole: String = runs.iter().map(|(text, _)| text.as_str()).collect();
        let text = whole.split_whitespace().collect::<Vec<_>>().join(" ");
        let letters = runs.iter().flat_map(|(text, look)| text.matches(char::is_alphanumeric).map(move |_| look));
        let mut looks: Vec<_> = letters.collect();
        if looks.is_empty() {
            looks.push(&runs.first()?.1);
        }
        let first = *looks[0];
        let bold = looks.iter().filter(|look| look.bold).count() as f64 >= BOLD_SHARE * looks.len() as f64;
        looks.sort_by(|a, b| a.size.total_cmp(&b.size));
        let look = Look { size: looks[looks.len() / 2].size, bold, ..first };
        (!text.is_empty()).then_some(Self { text, look, starts_bold: first.bold })
    }

    /// Adds the rest of a cell that wrapped.
    pub fn append(&mut self, rest: &Self) {
        let broken_word = self.text.strip_suffix('-').filter(|start| start.ends_with(char::is_alphabetic));
        match broken_word {
            Some(_) if rest.text.starts_with(char::is_lowercase) => _ = self.text.pop(),
            Some(_) => {}
            None => self.text.push(' '),
        }
        self.text.push_str(&rest.text);
    }

    pub fn is_bullet(&self) -> bool {
        clues::after_bullet(&self.text, true).is_some()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    pub cells: Vec<Cell>,
    /// It only continues the line above.
    pub wrapped: bool,
    pub after_gap: bool,
    /// It is the first of a column or a text box, or the first after one.
    pub starts_column: bool,
}

impl Line {
    pub fn is_bullet(&self) -> bool {
        self.cells.first().is_some_and(Cell::is_bullet)
    }

    /// The cells without their bullets, and with tabs between them.
    pub fn text(&self) -> String {
        let (mut text, mut previous) = (String::new(), "");
        for cell in &self.cells {
            let starts_line = text.is_empty() && !self.wrapped;
            let words = clues::without_score(clues::after_bullet(&cell.text, starts_line).unwrap_or(&cell.text));
            if words.is_empty() {
                continue;
            }
            if !text.is_empty() {
                text.push(if clues::tied_by_dash(previous, words) { ' ' } else { '\t' });
            }
            text.push_str(words);
            previous = words;
        }
        text
    }
}
