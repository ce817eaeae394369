//! The formatting that decides whether text is seen and how it looks, in the formats that have styles.

use super::line::{Look, Rgb};

#[derive(Debug, Clone, Copy)]
pub struct Format {
    pub look: Look,
    pub hidden: bool,
    /// Its letters show as symbols.
    pub symbols: bool,
    /// `None` where a picture or a shape may lie behind the text.
    pub ground: Option<Rgb>,
    /// Such text is drawn in black or white, whichever can be read.
    automatic_colour: bool,
    pub listed: bool,
    /// In points.
    pub space_above: f64,
}

impl Format {
    pub fn on(ground: Option<Rgb>) -> Self {
        let look = Look::default();
        Self { look, hidden: false, symbols: false, ground, automatic_colour: true, listed: false, space_above: 0.0 }
    }

    pub fn set_colour(&mut self, colour: Option<Rgb>) {
        (self.look.colour, self.automatic_colour) = (colour.unwrap_or_default(), colour.is_none());
    }

    pub fn set_font(&mut self, name: &str) {
        self.symbols = ["Wingdings", "Webdings", "Dingbats"].iter().any(|family| name.contains(family));
    }

    /// Word counts the levels of an outline from 0, and gives body text the level 9.
    pub fn set_outline_level(&mut self, level: i64) {
        self.look.level = (0..9).contains(&level).then(|| level as u8 + 1);
    }

    pub fn is_legible(&self) -> bool {
        self.look.is_legible_on(self.ground.filter(|_| !self.automatic_colour))
    }
}
