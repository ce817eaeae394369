//! The structures of a Word 97 to 2003 file, as Microsoft's [MS-DOC] names them. `None` means that one is damaged.

use std::{io::Cursor, ops::Range};

use cfb::CompoundFile;
use encoding_rs::WINDOWS_1252;

use crate::documents::error::{DocumentError, MAX_FILE_BYTES, read_bounded};

pub const DAMAGED: DocumentError = DocumentError::Damaged("Word file");
const WORD_97: usize = 0xa5ec;
/// Places in the file information block, at the start of the main stream.
const FLAGS: usize = 0x0a;
const STORY_LENGTHS: usize = 0x4c;
const PART_PLACES: usize = 0x9a;
const ENCRYPTED: usize = 0x100;
const SECOND_TABLE: usize = 0x200;
/// A piece of text that takes one byte for a character has this bit in its offset.
const COMPRESSED: usize = 1 << 30;
const PAGE_BYTES: usize = 512;

/// The parts of the table stream, by their number in the file information block.
#[derive(Clone, Copy)]
pub enum Part {
    Styles = 1,
    Sections = 6,
    Headers = 11,
    CharacterPages = 12,
    ParagraphPages = 13,
    Pieces = 33,
    Shapes = 40,
    HeaderShapes = 41,
    TextBoxes = 56,
}

/// The stories follow each other in the text, and have these numbers.
#[derive(Clone, Copy)]
pub enum StoryKind {
    Body = 0,
    Headers = 2,
    TextBoxes = 6,
}

/// A UTF-16 unit of the text, and its offset in the main stream, by which its formatting is found.
#[derive(Clone, Copy)]
pub struct Unit {
    pub value: u16,
    pub offset: u32,
}

/// Stretches of positions or offsets, in rising order, each with its data.
pub type Stretches<'a> = Vec<(Range<usize>, &'a [u8])>;

pub struct File {
    pub main: Vec<u8>,
    table: Vec<u8>,
    pub data: Vec<u8>,
}

/// The little-endian number of `width` bytes at `at`.
pub fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..)?.get(..width)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// The bytes after a count of them, which takes `width` bytes at `at`.
pub fn counted(bytes: &[u8], at: usize, width: usize) -> Option<&[u8]> {
    bytes.get(at + width..)?.get(..number(bytes, at, width)?)
}

/// A PLC: the bounds of some stretches, then `width` bytes for each.
pub fn stretches(bytes: &[u8], width: usize) -> Stretches<'_> {
    let count = bytes.len().saturating_sub(4) / (4 + width);
    let stretch = |index: usize| {
        let range = number(bytes, 4 * index, 4)?..number(bytes, 4 * index + 4, 4)?;
        Some((range, bytes.get(4 * (count + 1) + width * index..)?.get(..width)?))
    };
    (0..count).filter_map(stretch).collect()
}

impl File {
    pub fn open(bytes: &[u8]) -> Result<Self, DocumentError> {
        let mut container = CompoundFile::open(Cursor::new(bytes)).map_err(|_| DAMAGED)?;
        // A DOCX file with a password is kept in a container of this kind.
        if container.exists("EncryptedPackage") {
            return Err(DocumentError::Encrypted);
        }
        let mut stream = |name: &str| read_bounded(container.open_stream(name).ok()?).ok();
        let main = stream("WordDocument").filter(|main| number(main, 0, 2) == Some(WORD_97));
        let main = main.ok_or(DocumentError::OtherFormat)?;
        let flags = number(&main, FLAGS, 2).ok_or(DAMAGED)?;
        if flags & ENCRYPTED != 0 {
            return Err(DocumentError::Encrypted);
        }
        let table = stream(if flags & SECOND_TABLE != 0 { "1Table" } else { "0Table" }).ok_or(DAMAGED)?;
        Ok(Self { main, table, data: stream("Data").unwrap_or_default() })
    }

    pub fn part(&self, part: Part) -> &[u8] {
        let place = PART_PLACES + 8 * part as usize;
        let bytes = || self.table.get(number(&self.main, place, 4)?..)?.get(..number(&self.main, place + 4, 4)?);
        bytes().unwrap_or_default()
    }

    pub fn story(&self, kind: StoryKind) -> Range<usize> {
        let length = |index: usize| number(&self.main, STORY_LENGTHS + 4 * index, 4).unwrap_or(0);
        let start = (0..kind as usize).map(length).sum();
        start..start + length(kind as usize)
    }

    /// The text of all stories, from the pieces that it is stored in.
    pub fn text(&self) -> Option<Vec<Unit>> {
        let mut pieces = self.part(Part::Pieces);
        while pieces.first() == Some(&1) {
            pieces = pieces.get(3 + number(pieces, 1, 2)?..)?;
        }
        let mut text = Vec::new();
        for (range, piece) in stretches(counted(pieces, 1, 4)?, 8) {
            // Pieces can name the same bytes again and again.
            if (text.len() + range.len()) as u64 > MAX_FILE_BYTES {
                return None;
            }
            let place = number(piece, 2, 4)?;
            let (start, width) = if place & COMPRESSED != 0 { ((place ^ COMPRESSED) / 2, 1) } else { (place, 2) };
            let bytes = self.main.get(start..)?.get(..range.len() * width)?;
            let values: Vec<u16> = match width {
                1 => WINDOWS_1252.decode_without_bom_handling(bytes).0.encode_utf16().collect(),
                _ => bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect(),
            };
            text.extend(
                (start..).step_by(width).zip(values).map(|(offset, value)| Unit { value, offset: offset as u32 }),
            );
        }
        Some(text)
    }

    /// The properties of each run of characters.
    pub fn character_properties(&self) -> Stretches<'_> {
        self.properties(Part::CharacterPages, 1, |page, at| counted(page, at, 1))
    }

    /// Of each paragraph: the number of its style in two bytes, then its properties.
    pub fn paragraph_properties(&self) -> Stretches<'_> {
        self.properties(Part::ParagraphPages, 13, |page, at| match number(page, at, 1)? {
            0 => page.get(at + 2..)?.get(..2 * number(page, at + 1, 1)?),
            words => page.get(at + 1..)?.get(..2 * words - 1),
        })
    }

    /// Formatting is kept in pages (FKPs). Each starts with stretches, whose first byte points into the page.
    fn properties(&self, part: Part, width: usize, at: fn(&[u8], usize) -> Option<&[u8]>) -> Stretches<'_> {
        let page = |pointer: &[u8]| self.main.get(number(pointer, 0, 3)? * PAGE_BYTES..)?.get(..PAGE_BYTES);
        let pages = stretches(self.part(part), 4).into_iter().filter_map(|(_, pointer)| page(pointer));
        let mut all = Vec::new();
        for page in pages.take(self.main.len() / PAGE_BYTES) {
            let count = usize::from(page[PAGE_BYTES - 1]);
            for (range, pointer) in stretches(page.get(..4 + count * (4 + width)).unwrap_or_default(), width) {
                let properties = if pointer[0] == 0 { None } else { at(page, 2 * usize::from(pointer[0])) };
                all.push((range, properties.unwrap_or_default()));
            }
        }
        all.sort_by_key(|(range, _)| range.start);
        all
    }
}

/// The data of the stretch that holds the unit.
pub fn data_at<'a>(stretches: &Stretches<'a>, unit: Unit) -> &'a [u8] {
    let offset = unit.offset as usize;
    let found = stretches.get(stretches.partition_point(|(range, _)| range.end <= offset));
    found.filter(|(range, _)| range.contains(&offset)).map_or(&[], |(_, data)| data)
}
