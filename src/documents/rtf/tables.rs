//! The fonts and colours that an RTF file lists at its start, and refers to by number.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};

use super::tokens::Token;
use crate::documents::layout::Rgb;

/// Windows' character sets and their code pages.
const CODE_PAGES: [(i32, u16); 14] = [
    (77, 10000),
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (163, 1258),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];

#[derive(Default)]
pub struct Font {
    pub name: String,
    encoding: Option<&'static Encoding>,
}

#[derive(Default)]
pub struct Tables {
    pub fonts: HashMap<i32, Font>,
    pub default_font: i32,
    pub code_page: Option<i32>,
    /// `None` is the automatic colour.
    colours: Vec<Option<Rgb>>,
    last_font: i32,
    next_colour: Option<Rgb>,
}

impl Tables {
    pub fn read_font(&mut self, token: Token) {
        if let Token::Control("f", Some(number)) = token {
            self.last_font = number;
        }
        let font = self.fonts.entry(self.last_font).or_default();
        match token {
            Token::Control("fcharset", Some(set)) => {
                let page = CODE_PAGES.iter().find(|(known, _)| *known == set);
                font.encoding = page.and_then(|(_, page)| codepage::to_encoding(*page));
            }
            Token::Byte(byte) => font.name.push(byte.into()),
            _ => {}
        }
    }

    pub fn read_colour(&mut self, token: Token) {
        match token {
            Token::Control(name, Some(value)) => {
                if let Some(channel) = ["red", "green", "blue"].iter().position(|channel| *channel == name) {
                    self.next_colour.get_or_insert_default().0[channel] = value as u8;
                }
            }
            Token::Byte(b';') => self.colours.push(self.next_colour.take()),
            _ => {}
        }
    }

    pub fn colour(&self, number: i32) -> Option<Rgb> {
        *self.colours.get(usize::try_from(number).ok()?)?
    }

    pub fn is_shade(&self, number: i32) -> bool {
        self.colour(number).is_some_and(|colour| colour != Rgb::WHITE)
    }

    pub fn encoding(&self, font: i32) -> &'static Encoding {
        let of_document = || codepage::to_encoding(self.code_page?.try_into().ok()?);
        self.fonts.get(&font).and_then(|font| font.encoding).or_else(of_document).unwrap_or(WINDOWS_1252)
    }
}
