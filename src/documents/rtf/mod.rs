//! An RTF file: the header of its first page, its body with tables and text boxes, and that page's footer.

mod group;
mod tables;
mod tokens;

use std::{collections::HashMap, mem::take};

use self::{
    group::{Destination, Group},
    tables::Tables,
    tokens::{Token, Tokens},
};
use super::{
    error::{DocumentError, MAX_NESTING},
    layout::{self, Line, PAGE_MARGIN, Paragraph, Story, TWIPS_PER_POINT, TextBox},
};

/// Groups whose text is not on the page, or is there only for older programs.
const UNREAD: [&str; 14] = [
    "stylesheet",
    "info",
    "pict",
    "footnote",
    "fldinst",
    "sp",
    "shprslt",
    "nonesttables",
    "nonshppict",
    "listtable",
    "listoverridetable",
    "xe",
    "tc",
    "txe",
];
/// The groups that are marked as safe to skip, and must not be.
const READ_THOUGH_OPTIONAL: [&str; 3] = ["shpinst", "nesttableprops", "shptxt"];
const STORIES: [&str; 9] =
    ["header", "headerf", "headerl", "headerr", "footer", "footerf", "footerl", "footerr", "shptxt"];
const SIGNS: [(&str, &str); 14] = [
    ("tab", "\t"),
    ("line", "\n"),
    ("~", " "),
    ("_", "-"),
    ("emdash", "—"),
    ("endash", "–"),
    ("emspace", " "),
    ("enspace", " "),
    ("bullet", "•"),
    ("lquote", "‘"),
    ("rquote", "’"),
    ("ldblquote", "“"),
    ("rdblquote", "”"),
    ("pmartabqr", "\t"),
];

#[derive(Default)]
struct OpenStory {
    story: Story,
    paragraph: Paragraph,
}

struct Reader<'a> {
    group: Group<'a>,
    outer_groups: Vec<Group<'a>>,
    open: OpenStory,
    outer_stories: Vec<OpenStory>,
    /// The first header or footer of each kind.
    margins: HashMap<&'a str, Vec<Line>>,
    has_title_page: bool,
    tables: Tables,
    /// Any later text may lie on one of these.
    has_shapes: bool,
    has_shaded_cells: bool,
    shape: TextBox,
    bytes: Vec<u8>,
    units: Vec<u16>,
    substitutes_left: usize,
    optional: bool,
}

pub fn is_rtf(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"{\\rtf")
}

pub fn read(bytes: &[u8]) -> Result<Vec<Line>, DocumentError> {
    let mut reader = Reader::new();
    for token in Tokens(bytes).skip_while(|token| *token != Token::Open) {
        reader.token(token);
        match reader.outer_groups.len() {
            0 => return Ok(reader.finish()),
            depth if depth > MAX_NESTING => return Err(DocumentError::TooDeep),
            _ => {}
        }
    }
    // It was cut short, and its last entries would be missing without a sign.
    Err(DocumentError::Damaged("RTF file"))
}

impl<'a> Reader<'a> {
    fn new() -> Self {
        Self {
            group: Group::new(),
            outer_groups: Vec::new(),
            open: OpenStory::default(),
            outer_stories: Vec::new(),
            margins: HashMap::new(),
            has_title_page: false,
            tables: Tables::default(),
            has_shapes: false,
            has_shaded_cells: false,
            shape: TextBox::default(),
            bytes: Vec::new(),
            units: Vec::new(),
            substitutes_left: 0,
            optional: false,
        }
    }

    fn token(&mut self, token: Token<'a>) {
        match (token, self.group.destination) {
            (Token::Open, _) => {
                self.flush();
                self.outer_groups.push(self.group);
                self.group.story = None;
            }
            (Token::Close, _) => self.close_group(),
            (_, Destination::Unread) => {}
            (_, Destination::Fonts) => self.tables.read_font(token),
            (_, Destination::Colours) => self.tables.read_colour(token),
            (Token::Byte(_), _) if self.substitutes_left > 0 => self.substitutes_left -= 1,
            (Token::Byte(byte), _) => self.bytes.push(byte),
            (Token::Control("u", Some(unit)), _) => {
                if !self.bytes.is_empty() {
                    self.flush();
                }
                self.units.push(unit as u16);
                self.substitutes_left = self.group.substitutes;
            }
            (Token::Control(word, number), _) => {
                self.flush();
                self.control(word, number.unwrap_or(1));
            }
        }
    }

    /// Text is decoded in stretches, since a character may take several bytes or units.
    fn flush(&mut self) {
        self.substitutes_left = 0;
        if !self.units.is_empty() || !self.bytes.is_empty() {
            let (units, bytes) = (take(&mut self.units), take(&mut self.bytes));
            let decoded = self.tables.encoding(self.group.font).decode_without_bom_handling(&bytes).0;
            self.push(&(String::from_utf16_lossy(&units) + &decoded));
        }
    }

    fn push(&mut self, text: &str) {
        let format = self.group.text_format(&self.tables, self.has_shapes, self.has_shaded_cells);
        self.open.paragraph.push(text, format);
    }

    fn control(&mut self, word: &'a str, number: i32) {
        let optional = take(&mut self.optional) && !READ_THOUGH_OPTIONAL.contains(&word);
        let depth = self.group.table_depth;
        match word {
            "*" => self.optional = true,
            "listtext" | "pntext" => (self.open.paragraph.bullet, self.group.destination) = (true, Destination::Unread),
            _ if optional || UNREAD.contains(&word) => self.group.destination = Destination::Unread,
            _ if STORIES.contains(&word) && self.group.story.is_none() => {
                (self.group.story, self.group.table_depth) = (Some(word), 0);
                self.outer_stories.push(take(&mut self.open));
            }
            _ if let Some((_, sign)) = SIGNS.iter().find(|(name, _)| *name == word) => self.push(sign),
            "fonttbl" => self.group.destination = Destination::Fonts,
            "colortbl" => self.group.destination = Destination::Colours,
            "ansicpg" => self.tables.code_page = Some(number),
            "deff" => (self.tables.default_font, self.group.font) = (number, number),
            "clcbpat" | "trcbpat" => self.has_shaded_cells |= self.tables.is_shade(number),
            "titlepg" => self.has_title_page = true,
            "par" | "sect" => self.end_paragraph(depth),
            "page" => self.open.story.flow(depth).end_page(),
            "cell" | "nestcell" => {
                let depth = if word == "cell" { 1 } else { depth.max(2) };
                self.end_paragraph(depth);
                self.open.story.end_cell(depth);
            }
            "row" => self.open.story.end_row(1),
            "nestrow" => self.open.story.end_row(depth.max(2)),
            _ if word.starts_with("shp") => self.place_shape(word, f64::from(number) / TWIPS_PER_POINT),
            _ => self.group.set(word, number, &self.tables),
        }
    }

    fn place_shape(&mut self, word: &str, points: f64) {
        let shape = &mut self.shape;
        match word {
            "shp" => (*shape, self.has_shapes) = (TextBox::default(), true),
            "shpleft" => shape.left = points,
            "shptop" => shape.top = points,
            "shpright" => shape.width = points - shape.left,
            "shpbottom" => shape.height = points - shape.top,
            "shpbxmargin" | "shpbxcolumn" => shape.left += PAGE_MARGIN,
            "shpbymargin" => shape.top += PAGE_MARGIN,
            "shpbypara" => shape.top += PAGE_MARGIN + self.open.story.flow(self.group.table_depth).top(),
            _ => {}
        }
    }

    fn end_paragraph(&mut self, depth: usize) {
        let (mut paragraph, format) = (take(&mut self.open.paragraph), self.group.format);
        paragraph.bullet |= format.listed;
        paragraph.space_above = format.space_above;
        self.open.story.paragraph(depth, paragraph);
    }

    fn close_group(&mut self) {
        self.flush();
        if let Some(name) = self.group.story {
            self.end_paragraph(0);
            let outer = self.outer_stories.pop().unwrap_or_default();
            let lines = std::mem::replace(&mut self.open, outer).story.finish();
            if name == "shptxt" {
                self.open.paragraph.boxes.push(TextBox { lines, ..take(&mut self.shape) });
            } else {
                self.margins.entry(name).or_insert(lines);
            }
        }
        self.group = self.outer_groups.pop().unwrap_or(self.group);
    }

    fn finish(mut self) -> Vec<Line> {
        self.end_paragraph(0);
        let endings: &[&str] = if self.has_title_page { &["f"] } else { &["", "r"] };
        let mut margin = |kind: &str| {
            endings
                .iter()
                .find_map(|ending| self.margins.remove(format!("{kind}{ending}").as_str()))
                .unwrap_or_default()
        };
        let (header, footer) = (margin("header"), margin("footer"));
        layout::with_gaps([header, self.open.story.finish(), footer])
    }
}
