//! From files to text that keeps their layout. The client's tests cover the sandbox and the messages.

mod files;
mod fitting;
mod formats;
mod html;
mod mangled;
mod pdf_columns;
mod pdf_lines;
mod word;

use mbongo_worker::documents::extract_unconfined;

/// The file's text without its blank lines, with `⇥` for a tab.
fn lines_of(file: &[u8]) -> Vec<String> {
    let text = extract_unconfined(file, None).unwrap();
    text.lines().filter(|line| !line.is_empty()).map(|line| line.replace('\t', "⇥")).collect()
}

/// Draws `text` with its baseline `y` points below the top of the page. `font` is a name and a size.
fn set(font: &str, x: u32, y: u32, text: &str) -> String {
    format!("BT /{font} Tf {x} {} Td ({}) Tj ET\n", 842 - y, text.replace('•', "\\225"))
}

fn at(x: u32, y: u32, text: &str) -> String {
    set("F 10", x, y, text)
}

/// Lines one under the other.
fn column(x: u32, top: u32, lines: &[&str]) -> String {
    (top..).step_by(12).zip(lines).map(|(y, line)| at(x, y, line)).collect()
}

fn lines_of_pages(pages: &[&[String]]) -> Vec<String> {
    let streams: Vec<_> = pages.iter().map(|page| page.concat()).collect();
    lines_of(&files::pdf(0, &streams.iter().map(String::as_bytes).collect::<Vec<_>>()))
}
