//! `export`: writes a result folder as one CSV or JSON Lines file.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow, ensure};

use super::{Common, chain_flags::ChainFlags, output, submit::flags};
use crate::{
    client::{
        Result,
        export::{Export, Table, Tasks, recover_commitments},
        manifest::Folder,
    },
    files,
};

/// Without it, Excel takes a CSV file to be in the system's legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `submit --out` named [default: results in the data folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Write this file rather than print
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// [default: jsonl with --json or for a .jsonl file, else csv]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
    /// Put semicolons between the cells, as Excel expects where numbers have a decimal comma
    #[arg(long)]
    semicolons: bool,
    /// Give every task a row, and not only the latest of each file
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    chain: ChainFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Jsonl,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(export(args, common).await)
}

async fn export(args: Args, common: &Common) -> Result<u8> {
    let default_folder = flags::default_folder(common);
    let folder = args.folder.clone().map_or_else(|| default_folder.clone(), Folder::at);
    if !folder.manifest_path().exists() {
        return Err(
            anyhow!("{} has no manifest; name the folder that `submit --out` named", folder.path().display()).into()
        );
    }
    let mut contents = folder.contents()?;
    let recovered = recover_commitments(&mut contents, &folder, &args.chain.client()?).await;
    recovered
        .inspect_err(|_| eprintln!("note: results that release 0.1.0 saved are checked against the node, once"))?;
    let export = Export::read(contents, &folder, &default_folder, if args.all { Tasks::All } else { Tasks::Latest })?;

    let is_jsonl_file = args.out.as_ref().and_then(|path| path.extension()).is_some_and(|it| it == "jsonl");
    let text = match args.format.unwrap_or(if common.json || is_jsonl_file { Format::Jsonl } else { Format::Csv }) {
        Format::Csv => csv(&export, if args.semicolons { b';' } else { b',' })?,
        Format::Jsonl => json_lines(&export)?,
    };
    match &args.out {
        Some(path) => save(path, &text)?,
        None => text.strip_suffix('\n').into_iter().for_each(output::line),
    }
    print_counts(&export);
    Ok(export.fault.map_or(0, |outcome| outcome.exit_status()))
}

fn csv(export: &Export, delimiter: u8) -> anyhow::Result<String> {
    let table = Table::of(export)?;
    let mut builder = output::csv_builder();
    let mut writer =
        builder.delimiter(delimiter).terminator(csv::Terminator::CRLF).from_writer(Vec::from(BYTE_ORDER_MARK));
    writer.write_record(table.header().into_iter().map(output::spreadsheet_text))?;
    for row in &export.rows {
        writer.write_record(table.cells(row)?.into_iter().map(output::spreadsheet_text))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn json_lines(export: &Export) -> anyhow::Result<String> {
    export.rows.iter().map(|row| Ok(output::plain(&serde_json::to_string(row)?) + "\n")).collect()
}

fn save(path: &Path, text: &str) -> anyhow::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ensure!(!Folder::is_own_name(&name), "a result folder needs the name {name} for itself; choose another for --out");
    files::sweep_staged_beside(path);
    files::write_atomic(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

fn print_counts(Export { rows, superseded, fault, .. }: &Export) {
    let without_result = rows.iter().filter(|row| row.result.is_none()).count();
    let incomplete = rows.iter().filter(|row| !row.incomplete.is_empty()).count() - without_result;
    eprintln!("{} rows: {without_result} without a result, {incomplete} with an incomplete one", rows.len());
    if *superseded > 0 {
        eprintln!("{superseded} earlier tasks of the same files are left out; --all gives them too");
    }
    if let Some(fault) = fault {
        eprintln!("error: a result that once verified is held back as {fault}; its row's `incomplete` says why");
    }
}
