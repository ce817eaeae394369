//! Lengths, which are kept in points.

pub const TWIPS_PER_POINT: f64 = 20.0;
/// The order of text boxes needs no exact places, so every page is taken to have Word's margins.
pub const PAGE_MARGIN: f64 = 72.0;

/// A length as CSS and OpenDocument write it. `em` is what a relative one is relative to.
pub fn points(length: &str, em: f64) -> Option<f64> {
    let length = length.trim();
    let number = length.trim_end_matches(|letter: char| letter.is_ascii_alphabetic() || letter == '%');
    let unit = match &length[number.len()..] {
        "pt" => 1.0,
        "px" | "" => 0.75,
        "pc" | "rem" => 12.0,
        "in" => 72.0,
        "cm" => 72.0 / 2.54,
        "mm" => 72.0 / 25.4,
        "em" => em,
        "%" => em / 100.0,
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * unit).filter(|points| points.is_finite())
}
