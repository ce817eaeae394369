//! `usage`: tasks and tokens for each submitter and profile, the same whether the host is running or stopped.

use std::process::ExitCode;

use anyhow::ensure;
use serde::Serialize;

use super::{Common, journal::ScopeFlags, name_flags::NameFlags, output};
use crate::{
    admin::{
        Client, Request,
        usage::{Query, Report, Row},
        view::time,
    },
    client_names::ClientNames,
    data_dir::DataDir,
    ids::Address,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print CSV, with a header line
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    names: NameFlags,
}

/// A line of JSON or CSV.
#[derive(Default, Serialize)]
struct Line {
    submitter: Address,
    name: Option<String>,
    profile: String,
    /// Several are joined with a comma.
    model: Option<String>,
    tasks: u64,
    input_tokens: u64,
    output_tokens: u64,
    anchored: u64,
    parked: u64,
    cancelled: u64,
    unfinished: u64,
    failed_attempts: u64,
    engine_seconds: f64,
    /// False if tasks or tokens may be missing from it.
    complete: bool,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    ensure!(!(args.csv && common.json), "give either --csv or --json");
    let (data_dir, names) = (DataDir::at(&common.data_dir), args.names.names()?);
    let query = Query { seen_ms: args.scope.seen_ms()?, submitter: args.scope.submitter(&data_dir, &names).await? };
    let report: Report = Client::open(&data_dir).await?.ask(Request::Usage(query)).await?.one().await?;
    let has_every_task = report.forgotten_before_ms.is_none() && report.damaged == 0;
    let mut lines = report.rows.iter().map(|row| line(row, &names, has_every_task));
    if common.json {
        lines.try_for_each(|line| output::json(&line))?;
    } else if args.csv {
        output::line(csv(lines)?.trim_end());
    } else if report.rows.is_empty() {
        eprintln!("no task matches");
    } else {
        print_table(&report.rows, &names);
    }
    print_gaps(&report);
    ensure!(report.damaged == 0, "{} damaged tasks are not counted; run `journal check`", report.damaged);
    Ok(ExitCode::SUCCESS)
}

fn line(Row { submitter, profile, models, sums }: &Row, names: &ClientNames, has_every_task: bool) -> Line {
    Line {
        submitter: *submitter,
        name: names.of(*submitter).map(str::to_owned),
        profile: profile.clone(),
        model: models.iter().cloned().reduce(|all, model| format!("{all}, {model}")),
        tasks: sums.tasks,
        input_tokens: sums.input_tokens,
        output_tokens: sums.output_tokens,
        anchored: sums.anchored,
        parked: sums.parked,
        cancelled: sums.cancelled,
        unfinished: sums.unfinished,
        failed_attempts: sums.failed_attempts,
        engine_seconds: sums.engine_seconds(),
        complete: has_every_task && sums.unmetered == 0,
    }
}

fn print_table(rows: &[Row], names: &ClientNames) {
    let header = [
        "SUBMITTER",
        "PROFILE",
        "TASKS",
        "ANCHORED",
        "PARKED",
        "CANCELLED",
        "UNFINISHED",
        "TOKENS IN",
        "TOKENS OUT",
        "ENGINE",
    ];
    let cells = |Row { submitter, profile, sums, .. }: &Row| {
        [
            names.label(*submitter),
            profile.clone(),
            sums.tasks.to_string(),
            sums.anchored.to_string(),
            sums.parked.to_string(),
            sums.cancelled.to_string(),
            sums.unfinished.to_string(),
            sums.input_tokens.to_string(),
            sums.output_tokens.to_string(),
            format!("{:.1} s", sums.engine_seconds()),
        ]
    };
    output::table(header, rows.iter().map(cells));
}

fn print_gaps(report: &Report) {
    if let Some(before) = report.forgotten_before_ms.map(time) {
        eprintln!(
            "note: tasks first seen before {before} may be missing, since the journal forgets a task after `history`; \
             the counts are complete with --since {before}"
        );
    }
    let unmetered: u64 = report.rows.iter().map(|row| row.sums.unmetered).sum();
    if unmetered > 0 {
        eprintln!(
            "note: the tokens of {unmetered} anchored tasks are unknown, since this journal has not seen them run"
        );
    }
}

fn csv(lines: impl Iterator<Item = Line>) -> anyhow::Result<String> {
    let mut lines = lines.peekable();
    let is_empty = lines.peek().is_none();
    let mut writer = output::csv_builder().from_writer(Vec::new());
    // The header comes only with a first line, which is then left out.
    for line in lines.chain(is_empty.then(Line::default)) {
        let as_text = output::spreadsheet_text;
        let (name, profile, model) = (line.name.map(as_text), as_text(line.profile), line.model.map(as_text));
        writer.serialize(Line { name, profile, model, ..line })?;
    }
    let text = String::from_utf8(writer.into_inner()?)?;
    Ok(if is_empty { text.lines().take(1).collect() } else { text })
}
