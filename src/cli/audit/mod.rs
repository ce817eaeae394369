//! `audit`: runs tasks again on this machine, and tells whether their results are the model's.

mod answers;
mod print;
mod subject;
mod tasks;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::anyhow;

use self::{print::Tally, subject::Subject};
use super::{Common, engine_flags::TuningFlags, submit::flags, verify_flags::VerifyFlags};
use crate::{
    audit::{Auditor, Engines, ModelChoice, sample::Size},
    client::{Result, manifest::Folder},
    provision::PINNED_MODEL,
};

#[derive(clap::Args)]
pub struct Args {
    /// A task id or its first digits, with --input; or the folder of a batch, which `submit --out` named
    #[arg(value_name = "ID|DIR", required_unless_present = "answers")]
    target: Option<String>,
    /// Audit the lines of `run --json` in this file, with no chain; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "input", "result", "out"])]
    answers: Option<PathBuf>,
    /// How many results of a batch to draw at random, such as 5% or 60
    #[arg(long, value_name = "SHARE|N", default_value = "100%")]
    sample: Size,
    /// The model of --answers [default: qwen3-4b]; for a task, it must be the job spec's [default: fetched]
    #[arg(long, env = "MBONGO_WORKER_MODEL", value_name = "NAME|FILE")]
    model: Option<String>,
    /// Any llama-server executable [default: the cache, the official release, PATH, conda-forge]
    #[arg(long, env = "MBONGO_WORKER_RUNTIME", value_name = "FILE")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    tuning: TuningFlags,
    #[command(flatten)]
    task: VerifyFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(audit(args, common).await)
}

async fn audit(args: Args, common: &Common) -> Result<u8> {
    let target = args.target.as_deref().unwrap_or_default();
    let mut audit = Audit { auditor: Auditor::new(args.engines()?), tally: Tally::default(), json: common.json };
    let population = if let Some(path) = &args.answers {
        let lines = answers::read(path)?;
        let population = lines.len();
        for line in args.sample.draw(lines) {
            audit.one(line.subject(&args.task).await).await?;
        }
        Some(population)
    } else if Path::new(target).is_dir() {
        let folder = Folder::at(target);
        let (entries, without_result) = tasks::with_results(&folder, &args.task)?;
        audit.tally.without_result = without_result;
        let population = entries.len();
        for entry in args.sample.draw(entries) {
            audit.one(tasks::of_entry(&entry, &folder, &args.task, common).await).await?;
        }
        Some(population)
    } else {
        let id = target.parse().map_err(|_| anyhow!("{target} is neither a folder nor a task id"))?;
        audit.one(tasks::by_id(id, &args.task, common).await?).await?;
        None
    };
    audit.auditor.stop().await;
    population.inspect(|population| audit.tally.print(*population, common.json));
    Ok(audit.tally.exit_status)
}

impl Args {
    fn engines(&self) -> anyhow::Result<Engines> {
        let model = match self.answers {
            Some(_) => ModelChoice::Named(self.model.as_deref().unwrap_or(PINNED_MODEL).to_owned()),
            None => ModelChoice::OfJobSpec(self.model.clone()),
        };
        let provisioner = self.task.client.provisioner()?;
        Ok(Engines { provisioner, model, runtime: self.runtime.clone(), options: self.tuning.options(1) })
    }
}

struct Audit {
    auditor: Auditor,
    tally: Tally,
    json: bool,
}

impl Audit {
    async fn one(&mut self, subject: Subject) -> anyhow::Result<()> {
        let finding = subject.judge(&mut self.auditor).await;
        self.tally.add(&subject, &finding);
        print::finding(&subject, &finding, self.json)
    }
}
