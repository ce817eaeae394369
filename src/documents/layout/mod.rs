//! What a reader sees, whatever the format: lines of cells. Every format is read into these, and written out from them.

mod boxes;
mod clues;
mod flow;
mod format;
mod headings;
mod kind;
mod length;
mod line;
mod story;
mod table;

pub use boxes::TextBox;
pub use clues::{
    BULLET, after_bullet, cell_weight, continues, has_year, is_date, is_icon, is_marker, is_open_period,
    stands_for_bullet,
};
pub use flow::{Flow, Paragraph};
pub use format::Format;
use headings::Rank;
pub use length::{PAGE_MARGIN, TWIPS_PER_POINT, points};
pub use line::{Cell, Line, Look, Rgb};
pub use story::Story;
pub use table::MAX_MARGIN_LINES;

/// The parts one after the other, such as a header and a body.
pub fn with_gaps(parts: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    let mut flow = Flow::default();
    for part in parts {
        flow.extend(part);
        flow.gap();
    }
    flow.finish()
}

/// The text that shows the lines, in the form that `docs/files.md` describes.
pub fn write(lines: Vec<Line>) -> String {
    let mut text = String::new();
    for (line, rank) in headings::rank(lines) {
        if line.after_gap && !text.is_empty() {
            text.push('\n');
        }
        text += match rank {
            Some(Rank::Title) => "# ",
            Some(Rank::Section) => "## ",
            Some(Rank::Entry) => "### ",
            None if line.wrapped => "  ",
            None if line.is_bullet() => "- ",
            None => "",
        };
        text += &line.text();
        text.push('\n');
    }
    text
}
