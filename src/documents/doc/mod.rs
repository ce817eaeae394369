//! A Word 97 to 2003 file: the header of its first page, its body with tables and text boxes, and that page's footer.

mod file;
mod properties;

use std::{collections::BTreeMap, ops::Range};

use self::{
    file::{DAMAGED, File, Part, StoryKind, Stretches, Unit, counted, data_at, number, stretches},
    properties::{Properties, Styles, TITLE_PAGE, operand},
};
use super::{
    error::DocumentError,
    layout::{self, Line, PAGE_MARGIN, Paragraph, Rgb, Story, TWIPS_PER_POINT, TextBox},
};

pub const SIGNATURE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

const CELL_END: u16 = 0x07;
const LINE_BREAK: u16 = 0x0b;
const PAGE_BREAK: u16 = 0x0c;
const PARAGRAPH_END: u16 = 0x0d;
const FIELD_START: u16 = 0x13;
const FIELD_RESULT: u16 = 0x14;
const FIELD_END: u16 = 0x15;
const FIRM_HYPHEN: u16 = 0x1e;
const SOFT_HYPHEN: u16 = 0x1f;
/// The first section's header and footer, by their number among the header stories.
const USUAL_MARGINS: [usize; 2] = [7, 9];
const TITLE_PAGE_MARGINS: [usize; 2] = [10, 11];

pub fn read(bytes: &[u8]) -> Result<Vec<Line>, DocumentError> {
    let file = File::open(bytes)?;
    let has_shapes = !file.part(Part::Shapes).is_empty() || !file.part(Part::HeaderShapes).is_empty();
    let mut reader = Reader {
        text: file.text().ok_or(DAMAGED)?,
        styles: Styles::of(&file).ok_or(DAMAGED)?,
        characters: file.character_properties(),
        paragraphs: file.paragraph_properties(),
        ground: (!has_shapes).then_some(Rgb::WHITE),
        anchored: BTreeMap::new(),
    };
    let body = file.story(StoryKind::Body);
    if body.end > reader.text.len() {
        return Err(DAMAGED);
    }
    let grouped = reader.read_text_boxes(&file);
    let [header, footer] = first_page_margins(&file).map(|range| reader.lines(range));
    Ok(layout::with_gaps([header, reader.lines(body), grouped, footer]))
}

fn first_page_margins(file: &File) -> [Range<usize>; 2] {
    let sections = stretches(file.part(Part::Sections), 12);
    let section = sections.first().and_then(|(_, section)| counted(&file.main, number(section, 2, 4)?, 2));
    let has_title_page = section.and_then(|section| operand(section, TITLE_PAGE)) == Some(1);
    let (stories, start) = (stretches(file.part(Part::Headers), 0), file.story(StoryKind::Headers).start);
    let numbers = if has_title_page { TITLE_PAGE_MARGINS } else { USUAL_MARGINS };
    numbers.map(|number| stories.get(number).map_or(0..0, |(range, _)| start + range.start..start + range.end))
}

/// A text box, and whether its place counts from its paragraph.
struct Anchored {
    text_box: TextBox,
    moves_with_text: bool,
}

impl Anchored {
    /// From an SPA: the shape's number, its four edges, and flags that say what those count from.
    fn new(shape: &[u8], lines: Vec<Line>) -> Self {
        const FROM_PAGE: usize = 1;
        const FROM_TEXT: usize = 2;
        let edge = |at: usize| f64::from(number(shape, at, 4).unwrap_or(0) as i32) / TWIPS_PER_POINT;
        let [left, top, right, bottom] = [4, 8, 12, 16].map(edge);
        let flags = number(shape, 20, 2).unwrap_or(0);
        let (across, down) = (flags >> 1 & 3, flags >> 3 & 3);
        let origin = |from: usize| if from == FROM_PAGE { 0.0 } else { PAGE_MARGIN };
        let (width, height) = (right - left, bottom - top);
        let text_box = TextBox { left: left + origin(across), top: top + origin(down), width, height, lines };
        Self { text_box, moves_with_text: down == FROM_TEXT }
    }
}

struct Reader<'a> {
    text: Vec<Unit>,
    styles: Styles<'a>,
    characters: Stretches<'a>,
    paragraphs: Stretches<'a>,
    ground: Option<Rgb>,
    /// By the position of their anchors in the body.
    anchored: BTreeMap<usize, Anchored>,
}

impl Reader<'_> {
    /// Returns the lines of the boxes that have no anchor of their own, as those in a group of shapes.
    fn read_text_boxes(&mut self, file: &File) -> Vec<Line> {
        const SHAPE_NUMBER: usize = 14;
        let shapes = stretches(file.part(Part::Shapes), 26).into_iter();
        let shapes: BTreeMap<_, _> =
            shapes.map(|(anchor, shape)| (number(shape, 0, 4), (anchor.start, shape))).collect();
        let (start, mut grouped) = (file.story(StoryKind::TextBoxes).start, Vec::new());
        let mut boxes = stretches(file.part(Part::TextBoxes), 22);
        // The last is a spare.
        boxes.pop();
        for (range, text_box) in boxes {
            let lines = self.lines(start + range.start..start + range.end);
            match shapes.get(&number(text_box, SHAPE_NUMBER, 4)) {
                Some((anchor, shape)) => _ = self.anchored.insert(*anchor, Anchored::new(shape, lines)),
                None => grouped.push(lines),
            }
        }
        layout::with_gaps(grouped)
    }

    fn lines(&self, range: Range<usize>) -> Vec<Line> {
        let (mut story, mut fields, mut position) = (Story::default(), Fields::default(), range.start);
        let text = self.text.get(range).unwrap_or_default();
        for units in text.split_inclusive(|unit| [PARAGRAPH_END, CELL_END, PAGE_BREAK].contains(&unit.value)) {
            let mark = units[units.len() - 1];
            let properties = self.styles.of_paragraph(data_at(&self.paragraphs, mark), self.ground);
            let (depth, mut paragraph) = (properties.table_depth, self.paragraph(units, properties, &mut fields));
            for (_, Anchored { text_box, moves_with_text }) in self.anchored.range(position..position + units.len()) {
                let top = text_box.top + if *moves_with_text { story.flow(depth).top() } else { 0.0 };
                paragraph.boxes.push(TextBox { top, ..text_box.clone() });
            }
            position += units.len();
            if properties.ends_row {
                story.end_row(depth);
                continue;
            }
            story.paragraph(depth, paragraph);
            if mark.value == CELL_END || properties.ends_cell {
                story.end_cell(depth);
            } else if mark.value == PAGE_BREAK {
                story.flow(depth).end_page();
            }
        }
        story.finish()
    }

    fn paragraph(&self, units: &[Unit], properties: Properties, fields: &mut Fields) -> Paragraph {
        let mut paragraph = Paragraph::new(properties.format.listed, properties.format.space_above);
        let modifiers = |unit: &Unit| data_at(&self.characters, *unit);
        for run in units.chunk_by(|a, b| modifiers(a) == modifiers(b)) {
            let shown = run.iter().filter(|unit| fields.shows(unit.value)).filter_map(|unit| match unit.value {
                LINE_BREAK => Some(b'\n'.into()),
                FIRM_HYPHEN => Some(b'-'.into()),
                SOFT_HYPHEN => None,
                value => Some(value),
            });
            let text = String::from_utf16_lossy(&shown.collect::<Vec<_>>());
            paragraph.push(&text, self.styles.of_run(modifiers(&run[0]), properties));
        }
        paragraph
    }
}

/// A field holds its instructions and then its result, and only the result is shown.
#[derive(Default)]
struct Fields {
    /// For each open field, whether the text around it is hidden.
    outer: Vec<bool>,
    hidden: bool,
}

impl Fields {
    fn shows(&mut self, unit: u16) -> bool {
        match unit {
            FIELD_START => self.outer.push(std::mem::replace(&mut self.hidden, true)),
            FIELD_RESULT => self.hidden = self.outer.last() == Some(&true),
            FIELD_END => self.hidden = self.outer.pop() == Some(true),
            _ => return !self.hidden,
        }
        false
    }
}
