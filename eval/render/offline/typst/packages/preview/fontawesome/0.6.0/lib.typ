// Stands in for the package of this name, which Typst would download. It draws the icons that these CVs use
// from the Font Awesome fonts that RenderCV ships.
#let glyphs = (
  "envelope": "\u{f0e0}",
  "external-link": "\u{f08e}",
  "link": "\u{f0c1}",
  "linkedin": "\u{f08c}",
  "location-dot": "\u{f3c5}",
  "phone": "\u{f095}",
)

#let fa-icon(name, ..style) = text(
  font: ("Font Awesome 7 Free", "Font Awesome 7 Brands"),
  weight: 900,
  ..style,
  glyphs.at(name),
)
