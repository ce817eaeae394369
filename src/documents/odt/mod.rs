//! An OpenDocument text: the header of its first page, its body, and that page's footer.

mod styles;

use roxmltree::Node;

use self::styles::Styles;
use super::{
    error::DocumentError,
    layout::{self, Flow, Format, Line, PAGE_MARGIN, Paragraph, Rgb, TextBox, points},
    package::{Element, Package, parse},
};

const BODY: &str = "content.xml";
/// Comments, deleted passages, footnotes and the descriptions of pictures.
const UNREAD: [&str; 6] = ["annotation", "tracked-changes", "note", "title", "desc", "binary-data"];
const SHAPES: [&str; 4] = ["frame", "custom-shape", "rect", "ellipse"];
/// More spaces mean no more than these.
const MAX_SPACES: f64 = 8.0;

pub fn is_encrypted(package: &mut Package) -> Result<bool, DocumentError> {
    Ok(package.part("META-INF/manifest.xml")?.contains("encryption-data"))
}

pub fn read(package: &mut Package) -> Result<Vec<Line>, DocumentError> {
    let (content, common) = (package.part(BODY)?, package.part("styles.xml")?);
    let (content, common) = (parse(&content)?, parse(&common)?);
    let (content, common) = (content.root_element(), common.root_element());
    let text = content.child("body").and_then(|body| body.child("text")).ok_or(DocumentError::OtherFormat)?;
    let (body_styles, page_styles) = (Styles::new(&[common, content]), Styles::new(&[common]));
    let page = first_page(text, common, &body_styles);
    let format = Format::on(page_colour(text, common));
    let margin = |names: [&str; 2]| {
        let part =
            names.into_iter().find_map(|name| page?.child(name).filter(|it| it.value("display") != Some("false")));
        part.map(|part| lines(part, &page_styles, format)).unwrap_or_default()
    };
    let body = lines(text, &body_styles, format);
    Ok(layout::with_gaps([margin(["header-first", "header"]), body, margin(["footer-first", "footer"])]))
}

fn first_page<'a>(text: Node<'a, 'a>, common: Node<'a, 'a>, styles: &Styles<'a>) -> Option<Node<'a, 'a>> {
    let first = text.descendants().find(|node| ["p", "h", "table"].contains(&node.name()))?;
    let family = if first.name() == "table" { "table" } else { "paragraph" };
    let named = styles.chain(first, family).filter_map(|style| style.value("master-page-name")).last();
    let pages = || common.below("master-page");
    pages().find(|page| page.value("name") == named).or_else(|| pages().next())
}

/// `None` if a shape or picture may lie behind any of the text.
fn page_colour(text: Node, common: Node) -> Option<Rgb> {
    let floats = |node: Node| node.value("anchor-type").is_some_and(|anchor| anchor != "as-char");
    if text.descendants().chain(common.descendants()).any(floats) {
        return None;
    }
    let colour = common.below("page-layout-properties").find_map(|page| Rgb::from_hex(page.value("background-color")?));
    Some(colour.unwrap_or(Rgb::WHITE))
}

fn lines<'a>(container: Node<'a, 'a>, styles: &Styles<'a>, format: Format) -> Vec<Line> {
    let mut body = Body { styles, flow: Flow::default() };
    body.blocks(container, format);
    body.flow.finish()
}

struct Body<'s, 'a> {
    styles: &'s Styles<'a>,
    flow: Flow,
}

impl<'a> Body<'_, 'a> {
    fn blocks(&mut self, container: Node<'a, 'a>, format: Format) {
        for block in container.children().filter(|block| !UNREAD.contains(&block.name())) {
            match block.name() {
                "p" | "h" => self.paragraph(block, format),
                "table-row" => {
                    let format = self.styles.apply(block, "table-row", format);
                    let cell = |cell| lines(cell, self.styles, self.styles.apply(cell, "table-cell", format));
                    self.flow.row(block.all("table-cell").map(cell).collect());
                }
                "section" if block.value("display") == Some("none") => {}
                "table" | "section" => self.blocks(block, self.styles.apply(block, block.name(), format)),
                name if SHAPES.contains(&name) => self.flow.text_box(self.text_box(block)),
                _ => self.blocks(block, format),
            }
        }
    }

    fn paragraph(&mut self, node: Node<'a, 'a>, format: Format) {
        let mut format = self.styles.apply(node, "paragraph", format);
        if node.name() == "h" {
            format.look.level = format.look.level.or(Some(node.number("outline-level").unwrap_or(1.0) as u8));
        }
        let starts_item =
            node.parent().is_some_and(|it| it.name() == "list-item") && node.prev_sibling_element().is_none();
        let mut paragraph = Paragraph::new(starts_item, format.space_above);
        self.inlines(node, format, &mut paragraph);
        self.flow.paragraph(paragraph);
    }

    fn inlines(&self, container: Node<'a, 'a>, format: Format, paragraph: &mut Paragraph) {
        for inline in container.children().filter(|inline| !UNREAD.contains(&inline.name())) {
            match inline.name() {
                _ if inline.is_text() => paragraph.push_markup(inline.text().unwrap_or_default(), format),
                "s" => paragraph.push(&" ".repeat(inline.number("c").unwrap_or(1.0).min(MAX_SPACES) as usize), format),
                "tab" => paragraph.push("\t", format),
                "line-break" => paragraph.push("\n", format),
                "span" => self.inlines(inline, self.styles.apply(inline, "text", format), paragraph),
                name if SHAPES.contains(&name) => paragraph.boxes.push(self.text_box(inline)),
                _ => self.inlines(inline, format, paragraph),
            }
        }
    }

    fn text_box(&self, shape: Node<'a, 'a>) -> TextBox {
        let length = |name| shape.value(name).and_then(|length| points(length, 0.0));
        let origin = |relation: &str, in_text: f64| {
            let properties = self.styles.chain(shape, "graphic").filter_map(|style| style.child("graphic-properties"));
            match properties.filter_map(|properties| properties.value(relation)).last() {
                Some("page") => 0.0,
                Some("page-content") => PAGE_MARGIN,
                _ => PAGE_MARGIN + in_text,
            }
        };
        let least_height = shape.child("text-box").and_then(|text_box| points(text_box.value("min-height")?, 0.0));
        TextBox {
            left: origin("horizontal-rel", 0.0) + length("x").unwrap_or_default(),
            top: origin("vertical-rel", self.flow.top()) + length("y").unwrap_or_default(),
            width: length("width").unwrap_or_default(),
            height: length("height").or(least_height).unwrap_or_default(),
            lines: lines(shape, self.styles, Format::on(None)),
        }
    }
}
