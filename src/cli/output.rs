//! Printing for people and for programs.

use std::{
    io::{ErrorKind, Write},
    path::Path,
};

use comfy_table::{Table, presets};
use serde::Serialize;

/// Prints one line. When the reader has gone, as after `| head`, the program ends quietly.
pub fn line(text: impl std::fmt::Display) {
    if let Err(error) = writeln!(std::io::stdout(), "{text}") {
        if error.kind() != ErrorKind::BrokenPipe {
            eprintln!("error: cannot write to stdout: {error}");
        }
        std::process::exit(1);
    }
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string(value)?);
    Ok(())
}

/// Prints aligned columns without rules.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| row.map(|cell| plain(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    line(table.trim_fmt());
}

/// Someone else's text with its control characters spelled out, so that it cannot steer a terminal.
/// The spelling is JSON's, so a JSON text stays valid.
pub fn plain(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

/// A spreadsheet runs a cell that starts like a formula, even in quotes. An apostrophe keeps it text.
pub fn spreadsheet_text(cell: String) -> String {
    let cell = plain(&cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

/// It quotes every cell, or an import that also splits on `;` or a tab would find a formula inside one.
pub fn csv_builder() -> csv::WriterBuilder {
    let mut builder = csv::WriterBuilder::new();
    builder.quote_style(csv::QuoteStyle::Always);
    builder
}

pub fn note_shortening(file: &Path, descriptions_cut: usize) {
    if descriptions_cut > 0 {
        let file = plain(&file.to_string_lossy());
        eprintln!("{file}: shortened to fit, by {descriptions_cut} of the descriptions that the profile does not read");
    }
}
