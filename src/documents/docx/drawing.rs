//! Where a text box stands on the page, in either of Word's two kinds of drawing.

use roxmltree::Node;

use crate::documents::{
    layout::{PAGE_MARGIN, TextBox, points},
    package::Element,
};

const EMUS_PER_POINT: f64 = 12_700.0;
/// Order needs no exact places, so every page is taken for A4. In points.
const PAGE: [f64; 2] = [595.0, 842.0];

/// The box, still without lines, around `content`. Its paragraph is about `anchor_top` below the top margin.
pub fn frame(content: Node, anchor_top: f64) -> TextBox {
    let mut holders = content.ancestors().take_while(|holder| holder.name() != "r");
    let [left, top, width, height] = match holders.clone().find(|holder| ["anchor", "inline"].contains(&holder.name()))
    {
        Some(anchor) => drawn(content, anchor, anchor_top),
        None => holders
            .find_map(|shape| shape.value("style").filter(|it| it.contains("width")))
            .map_or_else(|| [PAGE_MARGIN, PAGE_MARGIN + anchor_top, 0.0, 0.0], |style| styled(style, anchor_top)),
    };
    TextBox { left, top, width, height, lines: Vec::new() }
}

fn origin(relative_to: Option<&str>, in_text: f64) -> f64 {
    match relative_to {
        Some("page" | "leftMargin" | "topMargin") => 0.0,
        Some("margin") => PAGE_MARGIN,
        _ => PAGE_MARGIN + in_text,
    }
}

fn drawn(content: Node, anchor: Node, anchor_top: f64) -> [f64; 4] {
    let [width, height] = pair(anchor.child("extent"), ["cx", "cy"]).unwrap_or_default();
    let place = |name: &str, in_text: f64, free: f64| {
        let Some(position) = anchor.below(name).next() else { return PAGE_MARGIN + in_text };
        let origin = origin(position.value("relativeFrom"), in_text);
        let text = |name: &str| position.child(name).and_then(|child| child.text());
        match text("align") {
            Some("center") => free / 2.0,
            Some("right" | "bottom") => free - origin,
            _ => {
                origin
                    + text("posOffset").and_then(|it| it.trim().parse::<i64>().ok()).unwrap_or(0) as f64
                        / EMUS_PER_POINT
            }
        }
    };
    let (left, top) = (place("positionH", 0.0, PAGE[0] - width), place("positionV", anchor_top, PAGE[1] - height));
    let [x, y, width, height] = within_group(content).unwrap_or([0.0, 0.0, width, height]);
    [left + x, top + y, width, height]
}

/// The place of a shape that is one of a group, from the group's corner.
fn within_group(content: Node) -> Option<[f64; 4]> {
    let shape = content.ancestors().find(|holder| holder.name() == "wsp")?;
    let own = shape.child("spPr")?.child("xfrm")?;
    let (mut corner, mut size) = (pair(own.child("off"), ["x", "y"])?, pair(own.child("ext"), ["cx", "cy"])?);
    let holders = shape.ancestors().take_while(|holder| holder.name() != "r");
    let mut grouped = false;
    for group in holders.filter_map(|holder| holder.child("grpSpPr")?.child("xfrm")) {
        let (outer, outer_size) = (pair(group.child("off"), ["x", "y"])?, pair(group.child("ext"), ["cx", "cy"])?);
        let (inner, inner_size) = (pair(group.child("chOff"), ["x", "y"])?, pair(group.child("chExt"), ["cx", "cy"])?);
        for axis in 0..2 {
            let scale = if inner_size[axis] > 0.0 { outer_size[axis] / inner_size[axis] } else { 1.0 };
            corner[axis] = outer[axis] + (corner[axis] - inner[axis]) * scale;
            size[axis] *= scale;
        }
        grouped = true;
    }
    grouped.then_some([corner[0], corner[1], size[0], size[1]])
}

fn pair(element: Option<Node>, names: [&str; 2]) -> Option<[f64; 2]> {
    Some([element?.number(names[0])? / EMUS_PER_POINT, element?.number(names[1])? / EMUS_PER_POINT])
}

fn styled(style: &str, anchor_top: f64) -> [f64; 4] {
    let value = |name: &str| style.split(';').find_map(|part| part.trim().strip_prefix(name)?.strip_prefix(':'));
    let length = |name: &str| value(name).and_then(|length| points(length, 0.0)).unwrap_or_default();
    let left = origin(value("mso-position-horizontal-relative"), 0.0) + length("margin-left") + length("left");
    let top = origin(value("mso-position-vertical-relative"), anchor_top) + length("margin-top") + length("top");
    [left, top, length("width"), length("height")]
}
