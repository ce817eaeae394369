//! A web page as a wide window shows it. No script is run and nothing is fetched.

mod style;

use std::{mem::take, sync::LazyLock};

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use scraper::{ElementRef, Html};

use self::style::{Display, Sheets, Style};
use super::{
    error::{DocumentError, MAX_NESTING},
    layout::{Flow, Format, Line, MAX_MARGIN_LINES, Paragraph, Rgb},
    text,
};

/// How much of a file's start is searched for signs of HTML, and for its encoding.
const HEAD_BYTES: usize = 4096;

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
    let unknown_ground = links_sheet || rules.contains("absolute") || rules.contains("fixed");
    let outer = Style::within(Format::on((!unknown_ground).then_some(Rgb::WHITE)), false);
    Ok(Body::lines(page.root_element(), &outer, &Sheets::new(&rules)))
}

struct Body<'a> {
    sheets: &'a Sheets<'a>,
    flow: Flow,
    paragraph: Paragraph,
}

impl<'a> Body<'a> {
    fn lines(element: ElementRef, outer: &Style, sheets: &'a Sheets<'a>) -> Vec<Line> {
        let mut body = Self { sheets, flow: Flow::default(), paragraph: Paragraph::default() };
        body.element(element, outer);
        body.finish()
    }

    fn finish(mut self) -> Vec<Line> {
        self.end_paragraph();
        self.flow.finish()
    }

    /// Markup alone makes no empty line, so a bullet and a gap wait for the first text.
    fn end_paragraph(&mut self) {
        if self.paragraph.has_text() {
            self.flow.paragraph(take(&mut self.paragraph));
        }
    }

    fn element(&mut self, element: ElementRef, outer: &Style) {
        let style = self.sheets.style(element, outer);
        match style.display {
            Display::None => {}
            _ if element.value().name() == "br" => self.paragraph.push("\n", style.format),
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
                self.end_paragraph();
                self.paragraph = Paragraph::default();
            }
        }
    }

    /// A page that draws things before its elements is taken to draw the bullets of its plain items so.
    fn has_bullet(&self, item: ElementRef, style: &Style) -> bool {
        style.format.listed || self.sheets.draws_before && item.child_elements().next().is_none()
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
            let mut cell = Self { sheets: self.sheets, flow: Flow::default(), paragraph: Paragraph::default() };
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
