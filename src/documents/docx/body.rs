//! The paragraphs, tables and text boxes of one part of a Word file, with tracked changes accepted.

use roxmltree::Node;

use super::{
    drawing,
    styles::{Styles, apply},
};
use crate::documents::{
    layout::{BULLET, Flow, Format, Line, Paragraph, Rgb, TextBox},
    package::Element,
};

/// A text box is stored twice, and so is a passage that was moved. The others are not shown.
const UNREAD: [&str; 7] = ["Fallback", "moveFrom", "del", "pPr", "rPr", "sdtPr", "rt"];

pub fn lines(container: Node, styles: &Styles, ground: Option<Rgb>) -> Vec<Line> {
    let mut body = Body { styles, ground, flow: Flow::default() };
    body.blocks(container);
    body.flow.finish()
}

struct Body<'a> {
    styles: &'a Styles<'a>,
    ground: Option<Rgb>,
    flow: Flow,
}

impl Body<'_> {
    fn blocks(&mut self, container: Node) {
        for block in container.children().filter(|block| !UNREAD.contains(&block.name())) {
            match block.name() {
                "p" => self.paragraph(block),
                "tbl" => self.table(block),
                _ => self.blocks(block),
            }
        }
    }

    fn table(&mut self, table: Node) {
        let mut format = Format::on(self.ground.filter(|_| !self.styles.shades(table)));
        apply(&mut format, table.child("tblPr"));
        let is_deleted = |row: &Node| row.child("trPr").is_some_and(|properties| properties.child("del").is_some());
        for row in wrapped(table, "tr").into_iter().filter(|row| !is_deleted(row)) {
            let cells = wrapped(row, "tc").into_iter().map(|cell| {
                let mut format = format;
                apply(&mut format, cell.child("tcPr"));
                lines(cell, self.styles, format.ground)
            });
            self.flow.row(cells.collect());
        }
    }

    fn paragraph(&mut self, node: Node) {
        let format = self.styles.of_paragraph(node, self.ground);
        let mut paragraph = Paragraph::new(format.listed, format.space_above);
        self.inlines(node, format, &mut paragraph);
        self.flow.paragraph(paragraph);
        let is_page_break = |child: Node| child.name() == "br" && child.value("type") == Some("page");
        if node.all("r").any(|run| run.children().any(is_page_break)) {
            self.flow.end_page();
        }
    }

    fn inlines(&self, container: Node, format: Format, paragraph: &mut Paragraph) {
        for inline in container.children().filter(|inline| !UNREAD.contains(&inline.name())) {
            match inline.name() {
                "r" => self.inlines(inline, self.styles.of_run(inline, format), paragraph),
                "txbxContent" if !format.hidden => {
                    let frame = drawing::frame(inline, self.flow.top());
                    paragraph.boxes.push(TextBox { lines: lines(inline, self.styles, None), ..frame });
                }
                "txbxContent" => {}
                "br" | "cr" => paragraph.push("\n", format),
                "tab" | "ptab" => paragraph.push("\t", format),
                "t" => paragraph.push(inline.text().unwrap_or_default(), format),
                "sym" => paragraph.push(&format!("{BULLET} "), format),
                "noBreakHyphen" => paragraph.push("-", format),
                _ => self.inlines(inline, format, paragraph),
            }
        }
    }
}

/// The children of this name, also those inside content controls.
fn wrapped<'a>(parent: Node<'a, 'a>, name: &str) -> Vec<Node<'a, 'a>> {
    let found = parent.children().flat_map(|child| match child.name() {
        "sdt" | "sdtContent" | "customXml" => wrapped(child, name),
        other => Vec::from_iter((other == name).then_some(child)),
    });
    found.collect()
}
