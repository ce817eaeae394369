//! Word's formatting, which a run inherits from the defaults, its paragraph's style and its own style.

use std::collections::HashMap;

use roxmltree::Node;

use crate::documents::{
    layout::{Format, Rgb, TWIPS_PER_POINT},
    package::Element,
};

/// Styles can be based on each other in a ring.
const MAX_BASES: usize = 16;
const DEFAULT_SIZE: f64 = 10.0;

/// Applies the properties of a run, a paragraph, a cell or a table.
pub fn apply(format: &mut Format, properties: Option<Node>) {
    for property in properties.iter().flat_map(Node::children) {
        let value = property.value("val");
        match property.name() {
            "sz" if let Some(half_points) = property.number("val") => format.look.size = half_points / 2.0,
            "b" => format.look.bold = is_on(property),
            "caps" | "smallCaps" => format.look.capitals = is_on(property),
            "vanish" => format.hidden = is_on(property),
            "color" => format.set_colour(value.and_then(Rgb::from_hex)),
            "shd" if value.is_some_and(|pattern| !["clear", "nil"].contains(&pattern)) => format.ground = None,
            "shd" => format.ground = property.value("fill").and_then(Rgb::from_hex).or(format.ground),
            "highlight" if value != Some("none") => format.ground = (value == Some("white")).then_some(Rgb::WHITE),
            "rFonts" if let Some(font) = property.value("ascii") => format.set_font(font),
            "numPr" if let Some(list) = property.child("numId") => format.listed = list.value("val") != Some("0"),
            "outlineLvl" if let Some(level) = property.number("val") => format.set_outline_level(level as i64),
            "spacing" if let Some(twips) = property.number("before") => format.space_above = twips / TWIPS_PER_POINT,
            _ => {}
        }
    }
}

pub fn is_on(switch: Node) -> bool {
    !matches!(switch.value("val"), Some("0" | "false" | "off"))
}

pub struct Styles<'a> {
    by_id: HashMap<&'a str, Node<'a, 'a>>,
    defaults: Option<Node<'a, 'a>>,
    normal: Option<&'a str>,
}

impl<'a> Styles<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        let by_id = root.all("style").filter_map(|style| Some((style.value("styleId")?, style))).collect();
        let is_normal = |style: &Node| style.value("type") == Some("paragraph") && style.value("default").is_some();
        let normal = root.all("style").find(is_normal).and_then(|style| style.value("styleId"));
        let defaults = root.child("docDefaults").and_then(|defaults| defaults.below("rPr").next());
        Self { by_id, defaults, normal }
    }

    pub fn of_paragraph(&self, paragraph: Node, ground: Option<Rgb>) -> Format {
        let (mut format, properties) = (Format::on(ground), paragraph.child("pPr"));
        format.look.size = DEFAULT_SIZE;
        apply(&mut format, self.defaults);
        for style in self.chain(named(properties, "pStyle").or(self.normal)) {
            apply(&mut format, style.child("pPr"));
            apply(&mut format, style.child("rPr"));
            let name = named(Some(style), "name").unwrap_or_default().to_lowercase();
            let level =
                if name == "title" { Some(0) } else { name.strip_prefix("heading ").and_then(|it| it.parse().ok()) };
            format.look.level = level.or(format.look.level);
        }
        apply(&mut format, properties);
        format
    }

    pub fn of_run(&self, run: Node, mut format: Format) -> Format {
        let properties = run.child("rPr");
        self.chain(named(properties, "rStyle")).for_each(|style| apply(&mut format, style.child("rPr")));
        apply(&mut format, properties);
        format
    }

    /// Whether the table's style shades some of its cells.
    pub fn shades(&self, table: Node) -> bool {
        self.chain(named(table.child("tblPr"), "tblStyle")).any(|style| style.below("shd").next().is_some())
    }

    /// The style after those that it is based on.
    fn chain(&self, id: Option<&str>) -> impl Iterator<Item = Node<'a, 'a>> {
        let find = |id: Option<&str>| self.by_id.get(id?).copied();
        let bases = std::iter::successors(find(id), |style| find(named(Some(*style), "basedOn")));
        bases.take(MAX_BASES).collect::<Vec<_>>().into_iter().rev()
    }
}

fn named<'a>(properties: Option<Node<'a, 'a>>, name: &str) -> Option<&'a str> {
    properties?.child(name)?.value("val")
}
