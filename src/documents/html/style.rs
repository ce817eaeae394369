//! As much of CSS as tells what is seen, what stands out and what stands side by side.

use scraper::{ElementRef, Html};
use simplecss::{AttributeOperator, Declaration, DeclarationTokenizer, PseudoClass, StyleSheet};

use crate::documents::layout::{Format, Rgb, points};

/// What browsers apply before a page's own rules.
const DEFAULTS: &str = "
    address, article, aside, blockquote, body, caption, center, dd, details, div, dl, dt, fieldset, figcaption,
    figure, footer, form, h1, h2, h3, h4, h5, h6, header, hgroup, hr, main, nav, ol, p, pre, section, summary,
    table, tbody, td, tfoot, th, thead, ul { display: block }
    head, script, style, template, svg, select, iframe, dialog, rt, [hidden] { display: none }
    li { display: list-item }
    tr { display: table-row }
    ul, ol { list-style: disc }
    pre { white-space: pre }
    b, strong, th, h1, h2, h3, h4, h5, h6 { font-weight: bold }
    h1 { font-size: 2em } h2 { font-size: 1.5em } h3 { font-size: 1.17em } small { font-size: 0.83em }
    h1, h2, h3, hr, section, article { margin-top: 1em }";
const GROUNDS: [&str; 4] = ["background", "background-color", "background-image", "bgcolor"];
const NO_GROUND: [&str; 4] = ["none", "transparent", "inherit", "initial"];
/// Text that is moved this many points to the left is off the page.
const OFF_PAGE: f64 = -700.0;
/// Room at the side of an inline element, in points, that sets it apart from its neighbours.
const MIN_SIDE_ROOM: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Display {
    None,
    Inline,
    Block,
    ListItem,
    TableRow,
    Flex,
    Grid,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    pub keeps_spaces: bool,
    // The rest is not inherited.
    pub display: Display,
    /// An inline element that is a cell of its own, as a tag or a floating date is.
    pub set_apart: bool,
    pub floats: bool,
    /// For flex and grid: how many children stand in a row, if that is known.
    pub columns: Option<usize>,
    pub wraps: bool,
}

impl Style {
    pub fn within(format: Format, keeps_spaces: bool) -> Self {
        let display = Display::Inline;
        Self { format, keeps_spaces, display, set_apart: false, floats: false, columns: None, wraps: false }
    }

    fn set(&mut self, name: &str, value: &str, outer: &Self) {
        let (format, em) = (&mut self.format, outer.format.look.size);
        let length = |index: usize| points(side(value, index)?, em);
        let has_room = |index: usize| length(index).is_some_and(|room| room >= MIN_SIDE_ROOM);
        match name {
            "display" => {
                self.set_apart |= value.starts_with("inline-");
                self.display = match value {
                    "none" => Display::None,
                    "flex" => Display::Flex,
                    "grid" => Display::Grid,
                    "list-item" => Display::ListItem,
                    "table-row" => Display::TableRow,
                    _ if value.starts_with("inline") => Display::Inline,
                    _ => Display::Block,
                };
            }
            "visibility" => format.hidden = value != "visible",
            "opacity" => format.hidden |= value.parse() == Ok(0.0),
            "left" | "text-indent" => format.hidden |= length(0).is_some_and(|left| left < OFF_PAGE),
            "font-size" => format.look.size = length(0).unwrap_or(format.look.size),
            "font-weight" => format.look.set_weight(value),
            "font-family" => format.set_font(value),
            "text-transform" | "font-variant" => format.look.capitals = ["uppercase", "small-caps"].contains(&value),
            // On a ground that is no plain colour, this is the usual way to fill a heading with a gradient.
            "color" if is_transparent(value) => format.hidden |= format.ground.is_some(),
            "color" => format.set_colour(colour(value)),
            _ if GROUNDS.contains(&name) && !NO_GROUND.contains(&value) => format.ground = colour(value),
            "list-style" | "list-style-type" => format.listed = !value.contains("none"),
            "white-space" => self.keeps_spaces = value.starts_with("pre"),
            "float" => self.floats = value != "none",
            "position" => self.floats |= value == "absolute",
            "margin-top" => format.space_above = length(0).unwrap_or_default(),
            "margin" => {
                (format.space_above, self.set_apart) = (length(0).unwrap_or_default(), self.set_apart || has_room(1))
            }
            "padding" => self.set_apart |= has_room(1),
            "margin-left" | "margin-right" | "padding-left" | "padding-right" => self.set_apart |= has_room(0),
            "flex-direction" | "flex-flow" | "flex-wrap" => {
                self.columns = if value.contains("column") { Some(1) } else { self.columns };
                self.wraps |= value.split(' ').any(|word| word == "wrap");
            }
            "grid-template-columns" if !value.contains("repeat") => {
                self.columns = Some(value.replace(", ", ",").split_whitespace().count().max(1));
            }
            _ => {}
        }
    }
}

/// The value for the top (0) or the right (1) in a list of one to four.
fn side(values: &str, index: usize) -> Option<&str> {
    values.split_whitespace().take(index + 1).last()
}

fn is_transparent(colour: &str) -> bool {
    let alpha = colour.strip_prefix("rgba(").and_then(|rest| rest.strip_suffix(')')?.rsplit(',').next());
    colour == "transparent" || alpha.is_some_and(|alpha| alpha.trim().parse() == Ok(0.0))
}

/// `None` for a colour whose likeness to another is not worked out, which hides no text.
fn colour(value: &str) -> Option<Rgb> {
    if let Some(channels) = value.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')')) {
        let channels: Option<Vec<u8>> = channels.split(',').map(|channel| channel.trim().parse().ok()).collect();
        return channels?.try_into().ok().map(Rgb);
    }
    match value.to_ascii_lowercase().as_str() {
        "white" => Some(Rgb::WHITE),
        "black" => Some(Rgb::default()),
        short if short.len() == "#fff".len() => {
            Rgb::from_hex(&short.chars().flat_map(|digit| [digit; 2]).collect::<String>())
        }
        long => Rgb::from_hex(long),
    }
}

/// The page's own rules, with those for a wide screen taken out of their `@media` blocks. Linked sheets are not fetched.
pub fn rules_of(page: &Html) -> String {
    let elements = page.root_element().descendent_elements();
    let is_for_screen = |sheet: &ElementRef| sheet.value().name() == "style" && sheet.attr("media") != Some("print");
    let sheets: String = elements.filter(is_for_screen).flat_map(|sheet| sheet.text()).collect();
    let sheets = sheets.replace("<!--", "").replace("-->", "");
    let mut parts = sheets.split("@media");
    let mut rules = parts.next().unwrap_or_default().to_owned();
    for (query, rest) in parts.filter_map(|part| part.split_once('{')) {
        let mut depth = 1;
        let end = rest.find(|sign| {
            depth += i32::from(sign == '{') - i32::from(sign == '}');
            depth == 0
        });
        let (block, after) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        if !["print", "max-", "prefers-"].iter().any(|other_use| query.contains(other_use)) {
            rules.push_str(block);
        }
        rules.push_str(after);
    }
    rules
}

pub struct Sheets<'a> {
    sheets: [StyleSheet<'a>; 2],
    pub draws_before: bool,
}

impl<'a> Sheets<'a> {
    pub fn new(rules: &'a str) -> Self {
        Self {
            sheets: [StyleSheet::parse(DEFAULTS), StyleSheet::parse(rules)],
            draws_before: rules.contains(":before"),
        }
    }

    pub fn style(&self, element: ElementRef, outer: &Style) -> Style {
        let mut style = Style::within(outer.format, outer.keeps_spaces);
        style.format.space_above = 0.0;
        if let [b'h', level @ b'1'..=b'6'] = element.value().name().as_bytes() {
            style.format.look.level = Some(level - b'0');
        }
        let attributes = ["color", "bgcolor"].into_iter();
        let attributes =
            attributes.filter_map(|name| Some(Declaration { name, value: element.attr(name)?, important: false }));
        let rules =
            self.sheets.iter().flat_map(|sheet| &sheet.rules).filter(|rule| rule.selector.matches(&Matched(element)));
        let inline = DeclarationTokenizer::from(element.attr("style").unwrap_or_default());
        let mut declarations: Vec<_> =
            attributes.chain(rules.flat_map(|rule| rule.declarations.iter().copied())).chain(inline).collect();
        declarations.sort_by_key(|declaration| declaration.important);
        declarations.iter().for_each(|declaration| style.set(declaration.name, declaration.value, outer));
        style
    }
}

struct Matched<'a>(ElementRef<'a>);

impl simplecss::Element for Matched<'_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.parent().and_then(ElementRef::wrap).map(Self)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.0.prev_siblings().find_map(ElementRef::wrap).map(Self)
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.0.value().name().eq_ignore_ascii_case(name)
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        let mut attributes = self.0.value().attrs();
        attributes.any(|(found, value)| found == name && operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass<'_>) -> bool {
        class == PseudoClass::FirstChild && self.prev_sibling_element().is_none()
    }
}
