//! What a group of an RTF file inherits, and loses again at its end.

use super::tables::Tables;
use crate::documents::layout::{Format, Rgb, TWIPS_PER_POINT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Text,
    Fonts,
    Colours,
    Unread,
}

#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub destination: Destination,
    pub format: Format,
    pub font: i32,
    pub table_depth: usize,
    /// How many bytes follow a Unicode character, for programs that know no Unicode.
    pub substitutes: usize,
    /// The story that this very group holds.
    pub story: Option<&'a str>,
    shaded_run: bool,
    shaded_paragraph: bool,
}

impl Group<'_> {
    pub fn new() -> Self {
        Self {
            destination: Destination::Text,
            format: Format::on(None),
            font: 0,
            table_depth: 0,
            substitutes: 1,
            story: None,
            shaded_run: false,
            shaded_paragraph: false,
        }
    }

    pub fn set(&mut self, word: &str, number: i32, tables: &Tables) {
        let format = &mut self.format;
        match word {
            "pard" => {
                (self.table_depth, self.shaded_paragraph) = (0, false);
                (format.listed, format.space_above, format.look.level) = (false, 0.0, None);
            }
            "plain" => {
                let paragraph = std::mem::replace(format, Format::on(None));
                (format.listed, format.space_above) = (paragraph.listed, paragraph.space_above);
                format.look.level = paragraph.look.level;
                (self.font, self.shaded_run) = (tables.default_font, false);
            }
            "intbl" => self.table_depth = self.table_depth.max(1),
            "itap" => self.table_depth = number.try_into().unwrap_or(0),
            "ls" => format.listed = number != 0,
            "outlinelevel" => format.set_outline_level(number.into()),
            "sb" => format.space_above = f64::from(number) / TWIPS_PER_POINT,
            "uc" => self.substitutes = number.try_into().unwrap_or(0),
            "f" => self.font = number,
            "fs" => format.look.size = f64::from(number) / 2.0,
            "b" => format.look.bold = number != 0,
            "caps" | "scaps" => format.look.capitals = number != 0,
            "v" | "deleted" => format.hidden = number != 0,
            "cf" => format.set_colour(tables.colour(number)),
            "cb" | "chcbpat" | "highlight" => self.shaded_run = tables.is_shade(number),
            "cbpat" => self.shaded_paragraph = tables.is_shade(number),
            _ => {}
        }
    }

    pub fn text_format(&self, tables: &Tables, has_shapes: bool, has_shaded_cells: bool) -> Format {
        let shaded = self.shaded_run || self.shaded_paragraph || has_shaded_cells && self.table_depth > 0;
        let mut format = self.format;
        format.ground = (!shaded && !has_shapes).then_some(Rgb::WHITE);
        format.set_font(tables.fonts.get(&self.font).map_or("", |font| &font.name));
        format
    }
}
