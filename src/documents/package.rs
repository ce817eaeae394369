//! A ZIP archive of XML parts, as Word and OpenDocument files are.

use std::io::Cursor;

use roxmltree::{Document, Node};
use zip::ZipArchive;

use super::{
    error::{DocumentError, MAX_FILE_BYTES, MAX_NESTING, read_bounded},
    text,
};

const DAMAGED: DocumentError = DocumentError::Damaged("Word or OpenDocument file");

pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The limit is for all the parts together. Pictures are never unpacked.
    unpacked: u64,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, DocumentError> {
        Ok(Self { archive: ZipArchive::new(Cursor::new(bytes)).map_err(|_| DAMAGED)?, unpacked: 0 })
    }

    /// The first name with this start that ends in `.xml`.
    pub fn find(&self, start: &str) -> Option<String> {
        let names = self.archive.file_names().flatten();
        names.filter(|name| name.starts_with(start) && name.ends_with(".xml")).map(String::from).min()
    }

    /// A part that is missing reads as an empty one.
    pub fn part(&mut self, name: &str) -> Result<String, DocumentError> {
        let Some(index) = self.archive.index_for_name(name) else { return Ok("<none/>".into()) };
        let bytes = match read_bounded(self.archive.by_index(index).map_err(|_| DAMAGED)?) {
            Err(DocumentError::Io(_)) => Err(DAMAGED),
            read => read,
        }?;
        self.unpacked += bytes.len() as u64;
        if self.unpacked > MAX_FILE_BYTES {
            return Err(DocumentError::TooLarge);
        }
        text::decode(&bytes, None).map_err(|_| DAMAGED)
    }
}

pub fn parse(xml: &str) -> Result<Document<'_>, DocumentError> {
    let document = Document::parse(xml).map_err(|_| DAMAGED)?;
    let too_deep = document.descendants().any(|node| node.ancestors().nth(MAX_NESTING).is_some());
    if too_deep { Err(DocumentError::TooDeep) } else { Ok(document) }
}

/// Finds by local names, since each format has several namespaces for the same elements.
pub trait Element<'a>: Copy {
    fn name(self) -> &'a str;
    fn all(self, name: &str) -> impl Iterator<Item = Self>;
    fn below(self, name: &str) -> impl Iterator<Item = Self>;
    fn value(self, attribute: &str) -> Option<&'a str>;

    fn child(self, name: &str) -> Option<Self> {
        self.all(name).next()
    }

    fn number(self, attribute: &str) -> Option<f64> {
        self.value(attribute)?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

impl<'a> Element<'a> for Node<'a, 'a> {
    fn name(self) -> &'a str {
        self.tag_name().name()
    }

    fn all(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    fn below(self, name: &str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn value(self, attribute: &str) -> Option<&'a str> {
        self.attributes().find(|found| found.name() == attribute).map(|found| found.value())
    }
}
