//! `bench`: times Mbongo's engine settings and ours in turn, on the same model, engine and texts.

use std::{fs::File, io::Write, path::PathBuf, process::ExitCode};

use anyhow::Context;
use indicatif::ProgressBar;
use serde::Serialize;

use super::{
    Common,
    encoding_flag::EncodingFlag,
    engine_flags::LocalFlags,
    output,
    run::{Line, fitted},
};
use crate::{
    documents,
    eval::bench::{self, Comparison, Run, Summary},
    profile::mbongo::CURRENT,
};

const SAMPLES: [(&str, &str); 3] = [
    ("en-backend.txt", include_str!("../../eval/cv/tune/en-backend.txt")),
    ("fr-comptable.txt", include_str!("../../eval/cv/tune/fr-comptable.txt")),
    ("en-operations-long.txt", include_str!("../../eval/cv/tune/en-operations-long.txt")),
];

#[derive(clap::Args)]
#[command(after_help = "Mbongo's settings run the first profile, and ours run each profile in turn.")]
pub struct Args {
    /// Documents to answer [default: three built-in CVs]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write every answer to this file, for `profile eval --answers`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    engine: LocalFlags,
}

#[derive(Serialize)]
struct Row {
    /// `peer`, or our preset.
    settings: String,
    profile: String,
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    comparison: Option<Comparison>,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let (files, mut texts) = read(&args.files, args.text)?;
    let engine = args.engine.resolve().await?;
    let profiles = engine.profiles();
    for (file, text) in files.iter().zip(&mut texts) {
        // Every run gets the same text, so it must fit every profile.
        let checked = profiles.iter().try_for_each(|profile| fitted(profile, file, text).map(|fitted| *text = fitted));
        checked.with_context(|| format!("cannot use {}", file.display()))?;
    }
    let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let mut saved = args.save.as_ref().map(create).transpose()?;
    let mut record = |settings: String, profile: String, run: &Run, comparison| -> anyhow::Result<Row> {
        for (file, sample) in files.iter().zip(&run.samples) {
            if let (Err(fault), None) = (&sample.outcome.result, sample.outcome.usage) {
                anyhow::bail!(
                    "{} got no answer with the {settings} settings, so there is nothing to compare: {fault}",
                    file.display()
                );
            }
            let line = Line::new(file, format!("{profile} ({settings})"), &sample.outcome, sample.elapsed);
            saved.as_mut().map(|saved| writeln!(saved, "{}", serde_json::to_string(&line)?)).transpose()?;
        }
        Ok(Row { settings, profile, summary: run.summary(), comparison })
    };

    if profiles[0].has_policy {
        tracing::warn!(
            "the peer ignores {}'s decoding policy; for Mbongo's own speed, put --profile {CURRENT} first",
            profiles[0].name()
        );
    }
    let bar = ProgressBar::new((texts.len() * (1 + profiles.len())) as u64);
    bar.tick();
    let peer = bench::peer(&engine, &profiles[0], &texts, || bar.inc(1)).await?;
    let mut rows = vec![record("peer".into(), profiles[0].name(), &peer, None)?];
    for profile in profiles {
        let preset = engine.preset_for(std::slice::from_ref(profile));
        let (ours, text_tokens) = bench::ours(&engine, preset, profile, &texts, || bar.inc(1)).await?;
        let comparison = ours.summary().against(&rows[0].summary, text_tokens);
        rows.push(record(preset.to_string(), profile.name(), &ours, Some(comparison))?);
    }
    bar.finish_and_clear();
    if common.json {
        rows.iter().try_for_each(output::json)?;
    } else {
        print(&rows);
    }
    Ok(ExitCode::SUCCESS)
}

fn read(files: &[PathBuf], text: EncodingFlag) -> anyhow::Result<(Vec<PathBuf>, Vec<String>)> {
    if files.is_empty() {
        return Ok(SAMPLES.into_iter().map(|(name, text)| (name.into(), text.to_owned())).unzip());
    }
    let read =
        |file: &PathBuf| documents::read(file, text.encoding).with_context(|| format!("cannot use {}", file.display()));
    Ok((files.to_vec(), files.iter().map(read).collect::<Result<_, _>>()?))
}

fn print(rows: &[Row]) {
    let seconds = |ms: u64| format!("{:.1} s", ms as f64 / 1000.0);
    let name = |row: &Row| format!("{} ({})", row.profile, row.settings);
    let header =
        ["RUN", "VALID", "TOTAL", "P50", "P95", "TASKS/H", "PREFILL", "DECODE", "TOKENS IN/OUT", "PEAK MEMORY"];
    let costs = rows.iter().map(|row @ Row { summary, .. }| {
        [
            name(row),
            format!("{}/{}", summary.valid, summary.tasks),
            seconds(summary.total_ms),
            seconds(summary.p50_ms),
            seconds(summary.p95_ms),
            format!("{:.0}", summary.tasks_per_hour),
            seconds(summary.prefill_ms),
            seconds(summary.decode_ms),
            format!("{}/{}", summary.input_tokens, summary.output_tokens),
            summary.peak_memory_bytes.map_or("-".into(), |bytes| format!("{} MiB", bytes >> 20)),
        ]
    });
    output::table(header, costs);
    output::line("");
    let gains = rows.iter().filter_map(|row| {
        let comparison = row.comparison.as_ref()?;
        Some([
            name(row),
            format!("{:.2}x", comparison.ratio),
            format!("{:.2}x", comparison.gain_from_fewer_tokens),
            format!("{:.2}x", comparison.gain_at_equal_tokens),
            seconds(comparison.floor_ms),
            comparison.memory_share.map_or("-".into(), |share| format!("{:.0}%", share * 100.0)),
        ])
    });
    output::table(["AGAINST THE PEER", "RATIO", "FROM FEWER TOKENS", "AT EQUAL TOKENS", "FLOOR", "MEMORY"], gains);
}
