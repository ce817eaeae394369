//! A web page as a wide window shows it. No script is run and nothing is fetched.

mod style;

use std::{mem::take, sync::LazyLock};

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use scraper::{ElementRef, Html};

use self::style::{Display, Sheets, Style};
use super::{
    error::{DocumentError, MAX_NESTING},
    layout::{Flow, Format, Line, MAX_MARGIN_LINES, Paragraph, Rgb, TextBox},
    text,
};

/// How much of a file's start is searched for signs of HTML, and for its encoding.
const HEAD_BYTES: usize = 4096;
/// A float with more elements and texts in it is a column.
const MAX_NOTE_NODES: usize = 24;

static POSITIONED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)position\s*:\s*(absolute|fixed)").expect("the pattern is valid"));
static PAGE_START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?is-u)^\s*(<\?xml.*?>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|meta|title)[\s>]";
    Regex::new(pattern).expect("the pattern is valid")
});
static FRAGMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?is-u)^\s*<(div|h[1-6]|p|section|article|main|header|table|style)[\s>].*</[a-z0-9]+>\s*$";
    Regex::new(pattern).expect("the pattern is valid")
});
static CHARSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i-u)<meta[^>]*charset\s*=\s*["']?([\w-]+)"#).expect("the pattern is valid"));

pub fn is_html(bytes: &[u8]) -> bool {
    let text = UTF_8.decode(bytes).0;
    // Markdown may start and end with a tag too.
    let has_markdown_heading = || text.contains("\n# ") || text.contains("\n## ");
    PAGE_START.is_match(text.as_bytes()) || FRAGMENT.is_match(text.as_bytes()) && !has_markdown_heading()
}

pub fn read(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Vec<Line>, DocumentError> {
    let declared = CHARSET.captures(&bytes[..bytes.len().min(HEAD_BYTES)]).and_then(|it| Encoding::for_label(&it[1]));
    let page = Html::parse_document(&text::decode(bytes, declared.filter(|it| *it != UTF_8).or(encoding))?);
    if page.tree.nodes().any(|node| node.ancestors().nth(MAX_NESTING).is_some()) {
        return Err(DocumentError::TooDeep);
    }
    let rules = style::rules_of(&page);
    let links_sheet = page.root_element().descendent_elements().any(|link| link.attr("rel") == Some("stylesheet"));
    // Rules that are not read, or that lay one element over another, can put any colour behind the text.
    let unknown_ground = links_sheet || POSITIONED.is_match(rules.as_bytes());
    let outer = Style::within(Format::on((!unknown_ground).then_some(Rgb::WHITE)), false);
    let sheets = Sheets::new(&rules);
    let mut body = Body::new(&sheets, false);
    body.element(page.root_element(), &outer);
    Ok(body.finish())
}

struct Body<'a> {
    sheets: &'a Sheets<'a>,
    flow: Flow,
    paragraph: Paragraph,
    /// A note has no notes of its own.
    in_note: bool,
}

impl<'a> Body<'a> {
    fn new(sheets: &'a Sheets<'a>, in_note: bool) -> Self {
        Self { sheets, flow: Flow::default(), paragraph: Paragraph::default(), in_note }
    }

    fn finish(mut self) -> Vec<Line> {
        self.end_block();
        self.flow.finish()
    }

    /// Markup alone makes no empty line, so a bullet and a gap wait for the first text.
    fn end_paragraph(&mut self) {
        if self.paragraph.has_text() {
            self.flow.paragraph(take(&mut self.paragraph));
        }
    }

    fn end_block(&mut self) {
        self.end_paragraph();
        take(&mut self.paragraph).boxes.into_iter().for_each(|note| self.flow.extend(note.lines));
    }

    fn element(&mut self, element: ElementRef, outer: &Style) {
        let style = self.sheets.style(element, outer);
        match style.display {
            Display::None => {}
            _ if element.value().name() == "br" => self.paragraph.push("\n", style.format),
            _ if style.floats
                && !self.in_note
                && let Some(note) = self.dated_note(element, &style) =>
            {
                self.paragraph.boxes.push(note)
            }
            Display::Inline => self.inline(element, &style),
            Display::Block if style.floats => self.inline(element, &style),
            _ => {
                self.end_paragraph();
                self.paragraph.space_above = self.paragraph.space_above.max(style.format.space_above);
                self.paragraph.bullet |= style.display == Display::ListItem && self.has_bullet(element, &style);
                match style.display {
                    Display::TableRow | Display::Flex | Display::Grid => self.rows(element, &style),
                    _ => self.children(element, &style),
                }
                self.end_block();
            }
        }
    }

    /// A page that draws things before its elements is taken to draw the bullets of its plain items so.
    fn has_bullet(&self, item: ElementRef, style: &Style) -> bool {
        style.format.listed || self.sheets.draws_before && item.child_elements().next().is_none()
    }

    /// A date that floats beside the line that it is in, or the next. One after another float is that float's.
    fn dated_note(&self, element: ElementRef, style: &Style) -> Option<TextBox> {
        let before = element.prev_siblings().find_map(ElementRef::wrap);
        let is_short = element.descendants().nth(MAX_NOTE_NODES).is_none();
        if !is_short || before.is_some_and(|before| self.sheets.style(before, style).floats) {
            return None;
        }
        let mut note = Self::new(self.sheets, true);
        note.children(element, style);
        Some(TextBox { lines: note.finish(), ..TextBox::default() }).filter(TextBox::is_dated_note)
    }

    fn inline(&mut self, element: ElementRef, style: &Style) {
        let edge = if style.set_apart || style.floats { "\t" } else { "" };
        self.paragraph.push(edge, style.format);
        self.children(element, style);
        self.paragraph.push(edge, style.format);
    }

    fn children(&mut self, element: ElementRef, style: &Style) {
        for child in element.children() {
            if let Some(element) = ElementRef::wrap(child) {
                self.element(element, style);
            } else if let Some(text) = child.value().as_text() {
                self.text(text, style);
            }
        }
    }

    fn text(&mut self, text: &str, style: &Style) {
        if style.keeps_spaces {
            self.paragraph.push(text, style.format);
        } else {
            self.paragraph.push_markup(text, style.format);
        }
    }

    /// Each child is a cell.
    fn rows(&mut self, element: ElementRef, style: &Style) {
        let mut cells = Vec::new();
        for child in element.children() {
            let mut cell = Self::new(self.sheets, self.in_note);
            if let Some(element) = ElementRef::wrap(child) {
                cell.element(element, style);
            } else if let Some(text) = child.value().as_text().filter(|text| !text.trim().is_empty()) {
                cell.text(text, style);
            } else {
                continue;
            }
            cells.push(cell.finish());
        }
        let are_tags = cells.iter().all(|cell| cell.len() <= 1);
        let are_cards = !are_tags && (style.wraps || style.display == Display::Flex && cells.len() > MAX_MARGIN_LINES);
        let is_list = style.display == Display::Grid || are_cards && cells.len() > 2;
        let columns = style.columns.unwrap_or(if is_list { 1 } else { cells.len().max(1) });
        self.flow.paragraph_space(self.paragraph.space_above);
        cells.chunks(columns).for_each(|row| self.flow.row(row.to_vec()));
    }
}
