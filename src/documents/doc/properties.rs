//! The formatting in a Word 97 to 2003 file: lists of modifiers (SPRMs), and styles that are made of them.

use super::file::{File, Part, counted, number};
use crate::documents::layout::{Format, Rgb, TWIPS_PER_POINT};

const DELETED: usize = 0x0800;
const BOLD: usize = 0x0835;
const SMALL_CAPITALS: usize = 0x083a;
const CAPITALS: usize = 0x083b;
const HIDDEN: usize = 0x083c;
const HIGHLIGHT: usize = 0x2a0c;
const COLOUR_NUMBER: usize = 0x2a42;
const CHARACTER_STYLE: usize = 0x4a30;
const HALF_POINTS: usize = 0x4a43;
const COLOUR: usize = 0x6870;
const SYMBOL: usize = 0x6a09;
const CHARACTER_SHADING: usize = 0xca71;
const PARAGRAPH_SHADING: usize = 0xc64d;
const IN_TABLE: usize = 0x2416;
const ENDS_ROW: usize = 0x2417;
const ENDS_INNER_CELL: usize = 0x244b;
const ENDS_INNER_ROW: usize = 0x244c;
const OUTLINE_LEVEL: usize = 0x2640;
const LIST: usize = 0x460b;
const IN_DATA_STREAM: usize = 0x6646;
const TABLE_DEPTH: usize = 0x6649;
const SPACE_ABOVE: usize = 0xa413;
const TABLE_DEFINITION: usize = 0xd608;
pub const TITLE_PAGE: usize = 0x300a;

const WHITE_NUMBER: usize = 8;
const TITLE_STYLE: usize = 62;
const PARAGRAPH_STYLE: usize = 1;
/// Styles can be based on each other in a ring.
const MAX_BASES: usize = 16;
const DEFAULT_SIZE: f64 = 10.0;

/// Each modifier's code and operand.
pub fn modifiers(mut bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let code = number(bytes, 0, 2)?;
        // The top three bits of the code give the operand's size.
        let (start, length) = match code >> 13 {
            0 | 1 => (2, 1),
            2 | 4 | 5 => (2, 2),
            3 => (2, 4),
            7 => (2, 3),
            _ if code == TABLE_DEFINITION => (4, number(bytes, 2, 2)?.saturating_sub(1)),
            _ => (3, number(bytes, 2, 1)?),
        };
        let operand;
        (operand, bytes) = bytes.get(start..)?.split_at_checked(length)?;
        Some((code, operand))
    })
}

#[derive(Clone, Copy)]
pub struct Properties {
    pub format: Format,
    pub table_depth: usize,
    pub ends_cell: bool,
    pub ends_row: bool,
}

impl Properties {
    fn apply(&mut self, bytes: &[u8]) {
        let format = &mut self.format;
        for (code, operand) in modifiers(bytes) {
            let value = number(operand, 0, operand.len().min(4)).unwrap_or(0);
            match code {
                BOLD => toggle(&mut format.look.bold, value),
                CAPITALS | SMALL_CAPITALS => toggle(&mut format.look.capitals, value),
                HIDDEN | DELETED => toggle(&mut format.hidden, value),
                HALF_POINTS => format.look.size = value as f64 / 2.0,
                COLOUR_NUMBER => format.set_colour((value == WHITE_NUMBER).then_some(Rgb::WHITE)),
                COLOUR => format.set_colour(colour(operand)),
                SYMBOL => format.symbols = true,
                HIGHLIGHT if value != 0 => format.ground = None,
                // The colour of the pattern comes first, and that of the ground after it.
                CHARACTER_SHADING | PARAGRAPH_SHADING => {
                    format.ground = operand.get(4..).and_then(colour).or(format.ground)
                }
                LIST => format.listed = value != 0,
                OUTLINE_LEVEL => format.set_outline_level(value as i64),
                SPACE_ABOVE => format.space_above = value as f64 / TWIPS_PER_POINT,
                IN_TABLE => self.table_depth = self.table_depth.max(value.min(1)),
                TABLE_DEPTH => self.table_depth = value,
                ENDS_INNER_CELL => self.ends_cell = value != 0,
                ENDS_ROW | ENDS_INNER_ROW => self.ends_row = value != 0,
                _ => {}
            }
        }
    }
}

fn toggle(switch: &mut bool, value: usize) {
    const AS_STYLE: usize = 0x80;
    const UNLIKE_STYLE: usize = 0x81;
    *switch = match value {
        AS_STYLE => *switch,
        UNLIKE_STYLE => !*switch,
        _ => value != 0,
    };
}

/// A fourth byte other than 0 asks for the automatic colour.
fn colour(bytes: &[u8]) -> Option<Rgb> {
    let [red, green, blue, 0, ..] = *bytes else { return None };
    Some(Rgb([red, green, blue]))
}

#[derive(Default)]
struct Style<'a> {
    base: Option<usize>,
    level: Option<u8>,
    modifiers: Vec<&'a [u8]>,
}

impl<'a> Style<'a> {
    /// An STD: a head of `head_bytes`, a name, and the modifiers for paragraphs and for characters.
    fn parse(bytes: &'a [u8], head_bytes: usize) -> Option<Self> {
        let (built_in, kind_and_base) = (number(bytes, 0, 2)? & 0xfff, number(bytes, 2, 2)?);
        let level = match built_in {
            1..=9 => Some(built_in as u8),
            _ => (built_in == TITLE_STYLE).then_some(0),
        };
        let after_name = head_bytes + 2 * number(bytes, head_bytes, 2)? + 4;
        let first = counted(bytes, after_name, 2)?;
        let modifiers = if kind_and_base & 0xf == PARAGRAPH_STYLE {
            let second = counted(bytes, after_name + 2 + first.len().next_multiple_of(2), 2);
            vec![first.get(2..).unwrap_or_default(), second.unwrap_or_default()]
        } else {
            vec![first]
        };
        Some(Self { base: Some(kind_and_base >> 4), level, modifiers })
    }
}

pub struct Styles<'a> {
    styles: Vec<Style<'a>>,
    data: &'a [u8],
}

impl<'a> Styles<'a> {
    pub fn of(file: &'a File) -> Option<Self> {
        let sheet = file.part(Part::Styles);
        let head = counted(sheet, 0, 2)?;
        let (mut at, mut styles) = (2 + head.len(), Vec::new());
        for _ in 0..number(head, 0, 2)? {
            let Some(bytes) = counted(sheet, at, 2) else { break };
            styles.push(Style::parse(bytes, number(head, 2, 2)?).unwrap_or_default());
            at += 2 + bytes.len().next_multiple_of(2);
        }
        Some(Self { styles, data: &file.data })
    }

    pub fn of_paragraph(&self, bytes: &[u8], ground: Option<Rgb>) -> Properties {
        let mut properties =
            Properties { format: Format::on(ground), table_depth: 0, ends_cell: false, ends_row: false };
        properties.format.look.size = DEFAULT_SIZE;
        self.apply(number(bytes, 0, 2).unwrap_or(0), &mut properties);
        let own = bytes.get(2..).unwrap_or_default();
        let elsewhere = operand(own, IN_DATA_STREAM).and_then(|place| counted(self.data, place, 2));
        properties.apply(elsewhere.unwrap_or(own));
        // A cell's shading is kept with the end of its row, which is not looked up.
        properties.format.ground = properties.format.ground.filter(|_| properties.table_depth == 0);
        properties
    }

    pub fn of_run(&self, bytes: &[u8], mut properties: Properties) -> Format {
        if let Some(style) = operand(bytes, CHARACTER_STYLE) {
            self.apply(style, &mut properties);
        }
        properties.apply(bytes);
        properties.format
    }

    fn apply(&self, style: usize, properties: &mut Properties) {
        let bases = std::iter::successors(self.styles.get(style), |style| self.styles.get(style.base?));
        for style in bases.take(MAX_BASES).collect::<Vec<_>>().into_iter().rev() {
            style.modifiers.iter().for_each(|bytes| properties.apply(bytes));
            properties.format.look.level = style.level.or(properties.format.look.level);
        }
    }
}

/// The number that the modifier with this code has, if it is there.
pub fn operand(bytes: &[u8], code: usize) -> Option<usize> {
    let (_, operand) = modifiers(bytes).find(|(found, _)| *found == code)?;
    number(operand, 0, operand.len())
}
