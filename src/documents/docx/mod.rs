//! A Word file: the header of its first page, its body, and that page's footer.

mod body;
mod drawing;
mod styles;

use roxmltree::Node;

use self::styles::{Styles, is_on};
use super::{
    error::DocumentError,
    layout::{self, Line, Rgb},
    package::{Element, Package, parse},
};

/// Word for the web puts a number after it.
pub const BODY: &str = "word/document";

pub fn read(package: &mut Package, body_name: &str) -> Result<Vec<Line>, DocumentError> {
    let relations = package.part(&format!("word/_rels/{}.rels", body_name.trim_start_matches("word/")))?;
    let (body, styles) = (package.part(body_name)?, package.part("word/styles.xml")?);
    let (body, styles, relations) = (parse(&body)?, parse(&styles)?, parse(&relations)?);
    let mut margin =
        |reference| package.part(&first_page_part(body.root(), relations.root(), reference).unwrap_or_default());
    let (header, footer) = (margin("headerReference")?, margin("footerReference")?);
    let (header, footer) = (parse(&header)?, parse(&footer)?);

    let parts = [header.root_element(), body.root_element(), footer.root_element()];
    let (styles, ground) = (Styles::new(styles.root_element()), page_colour(&parts));
    Ok(layout::with_gaps(parts.map(|part| body::lines(part, &styles, ground))))
}

/// A file keeps the headers that are switched off. Those of later pages only repeat a name and count pages.
fn first_page_part(body: Node, relations: Node, reference: &str) -> Option<String> {
    let section = body.below("sectPr").next()?;
    let kind = if section.child("titlePg").is_some_and(is_on) { "first" } else { "default" };
    let id = section.all(reference).find(|part| part.value("type") == Some(kind))?.value("id")?;
    let target = relations.below("Relationship").find(|relation| relation.value("Id") == Some(id))?.value("Target")?;
    Some(target.strip_prefix('/').map_or_else(|| format!("word/{target}"), String::from))
}

/// Text flows around such a picture, as around a photo, and so never stands on it.
fn is_picture_beside_text(anchor: Node) -> bool {
    let is_wrapped = ["wrapSquare", "wrapTight", "wrapTopAndBottom"].iter().any(|wrap| anchor.child(wrap).is_some());
    let holds = |name: &str| anchor.below(name).next().is_some();
    is_wrapped && holds("pic") && !holds("txbxContent")
}

/// `None` if a floating shape or picture may lie behind any of the text.
fn page_colour(parts: &[Node]) -> Option<Rgb> {
    let floats = |node: Node| match node.name() {
        "anchor" => !is_picture_beside_text(node),
        _ => node.value("style").is_some_and(|style| style.contains("absolute")),
    };
    if parts.iter().any(|part| part.descendants().any(floats)) {
        return None;
    }
    let background = parts.iter().find_map(|part| part.child("background")?.value("color"));
    Some(background.and_then(Rgb::from_hex).unwrap_or(Rgb::WHITE))
}
