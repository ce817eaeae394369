//! OpenDocument's formatting, which every element takes from a named style and that style's parents.

use std::collections::HashMap;

use roxmltree::Node;

use crate::documents::{
    layout::{Format, Rgb, points},
    package::Element,
};

/// Styles can be each other's parents in a ring.
const MAX_PARENTS: usize = 16;

pub struct Styles<'a> {
    /// By family and name. A family's default has the empty name.
    styles: HashMap<(&'a str, &'a str), Node<'a, 'a>>,
}

impl<'a> Styles<'a> {
    /// A style of a later root replaces one of the same name.
    pub fn new(roots: &[Node<'a, 'a>]) -> Self {
        let styles = roots.iter().flat_map(|root| root.below("style").chain(root.below("default-style")));
        let named =
            styles.filter_map(|style| Some(((style.value("family")?, style.value("name").unwrap_or("")), style)));
        Self { styles: named.collect() }
    }

    /// The element's style after its parents.
    pub fn chain(&self, element: Node<'a, 'a>, family: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
        let find = |name: Option<&'a str>| self.styles.get(&(family, name?)).copied();
        let own = find(element.value("style-name"));
        let parents = std::iter::successors(own, |style| find(style.value("parent-style-name")));
        let chain: Vec<_> = parents.take(MAX_PARENTS).chain(find(Some(""))).collect();
        chain.into_iter().rev()
    }

    pub fn apply(&self, element: Node<'a, 'a>, family: &'a str, mut format: Format) -> Format {
        for style in self.chain(element, family) {
            let level = style.number("default-outline-level").map(|level| level as u8);
            format.look.level =
                if style.value("name") == Some("Title") { Some(0) } else { level.or(format.look.level) };
            for property in style.children().flat_map(|properties| properties.attributes()) {
                set(&mut format, property.name(), property.value());
            }
        }
        format
    }
}

fn set(format: &mut Format, property: &str, value: &str) {
    match property {
        "font-size" => format.look.size = points(value, format.look.size).unwrap_or(format.look.size),
        "font-weight" => format.look.set_weight(value),
        "text-transform" | "font-variant" => format.look.capitals = ["uppercase", "small-caps"].contains(&value),
        "font-name" => format.set_font(value),
        "color" => format.set_colour(Rgb::from_hex(value)),
        "use-window-font-color" if value == "true" => format.set_colour(None),
        "background-color" | "fill-color" => format.ground = Rgb::from_hex(value).or(format.ground),
        "display" => format.hidden = value == "none",
        "margin-top" => format.space_above = points(value, 0.0).unwrap_or_default(),
        _ => {}
    }
}
