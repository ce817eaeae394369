//! `submit`: sends files to a host as tasks, and with `--wait` saves their verified results.

pub(super) mod flags;
pub(super) mod print;

use std::{collections::BTreeMap, path::PathBuf, pin::pin, process::ExitCode, sync::Arc, time::Duration};

use anyhow::Context;
use futures_util::StreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::{
    flags::ClientFlags,
    print::{Style, Summary},
};
use super::{Common, encoding_flag::EncodingFlag, output};
use crate::{
    chain::Key,
    client::{
        Client, ClientError, Outcome, Oversize, PREFERRED_PROFILE, RequestedProfile, Result, Terms,
        batch::{self, Batch, Earlier, Item},
        manifest::{Folder, Forgotten},
        sources::{self, Source, Unsent},
    },
    ids::{self, Address},
    profile,
};

/// Mbongo's default.
const SINGLE_TIMEOUT_S: u64 = 900;

#[derive(clap::Args)]
pub struct Args {
    /// PDF, Word, ODT, RTF, HTML or text files, folders of them, or - for standard input. One file makes a
    /// new task on every run; several files, a folder or --out make a batch, which the same command resumes
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Wait for each result, verify it and save it
    #[arg(long)]
    wait: bool,
    /// Print each result too
    #[arg(long)]
    show_result: bool,
    /// Give up after this long [default: 900 for one file, never for a batch]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// The folder for the manifest and the results [default: results in the data folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make new tasks for the files whose task failed, whose result expired, or whose model, profile or host has changed
    #[arg(long)]
    redo: bool,
    /// Print the text that would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Cut a text that is still over the limit, and mark the cut, rather than refuse it
    #[arg(long)]
    truncate: bool,
    /// How many tasks are under way at once; at most 8 against Mbongo's front
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u8).range(1..=64))]
    window: u8,
    /// On a development chain, create the key's account if there is none
    #[arg(long)]
    dev: bool,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    flags: ClientFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let single = args.files.len() == 1 && !args.files[0].is_dir();
    let resumable = !single || args.out.is_some() || args.redo;
    let timeout_s = args.timeout.or((!resumable).then_some(SINGLE_TIMEOUT_S));
    let mut run = Run {
        folder: args.out.clone().map_or_else(|| flags::default_folder(common), Folder::at),
        style: if common.json {
            Style::Json
        } else if single {
            Style::Full
        } else {
            Style::Row
        },
        earlier: if args.redo {
            Earlier::Redo
        } else if resumable {
            Earlier::Resume
        } else {
            Earlier::Ignore
        },
        outcomes: BTreeMap::new(),
        args,
    };
    let ended = if run.args.dry_run {
        run.dry(common).await
    } else {
        let limit = timeout_s.map_or(Duration::MAX, Duration::from_secs);
        let next = if resumable { "the same command goes on from here" } else { "see `mbongo-worker status`" };
        let late = |_| ClientError::Absent(format!("timed out after {} s; {next}", limit.as_secs()));
        tokio::time::timeout(limit, run.submit(common)).await.map_err(late).flatten()
    };
    // A forgotten file is no fault of a batch, but whoever names it alone expects a task.
    let status_of = |outcome: &Outcome| match outcome {
        Outcome::Forgotten if single => ClientError::Forgotten.exit_status(),
        outcome => outcome.exit_status(),
    };
    flags::exit(ended.map(|status| run.outcomes.keys().map(status_of).fold(status, u8::max)))
}

struct Run {
    args: Args,
    folder: Folder,
    style: Style,
    earlier: Earlier,
    outcomes: BTreeMap<Outcome, usize>,
}

impl Run {
    async fn dry(&mut self, common: &Common) -> Result<u8> {
        let flags = &self.args.flags;
        let terms = if flags.front_url.is_none() {
            self.assumed_terms("No host is configured", common).await?
        } else {
            match flags.terms(&flags.front(Key::from_seed(ids::random()))?, &flags.chain.network()?).await {
                Err(ClientError::Unreachable(_)) => self.assumed_terms("No host answers", common).await?,
                terms => terms?,
            }
        };
        let (sources, _) = self.read(&terms, common)?;
        sources.iter().try_for_each(|source| print::dry_run(source, self.style))?;
        Ok(0)
    }

    async fn assumed_terms(&self, why: &str, common: &Common) -> anyhow::Result<Terms> {
        let flags = &self.args.flags;
        let choice = flags.profiles.first().map_or(PREFERRED_PROFILE, String::as_str);
        eprintln!("{why}, so this assumes the profile {}.", output::plain(choice));
        let profile = match RequestedProfile::new(choice)? {
            RequestedProfile::Digest(digest) if let Some(saved) = flags::default_folder(common).profile(digest) => {
                saved
            }
            RequestedProfile::Digest(digest) => {
                let released = profile::pinned_by_digest(digest).context("only its host knows that job spec")?;
                flags.known_profile(&released.name()).await?
            }
            _ => flags.known_profile(choice).await?,
        };
        Ok(Terms::new(Address::default(), profile))
    }

    async fn submit(&mut self, common: &Common) -> Result<u8> {
        let flags = &self.args.flags;
        let (node, network) = (flags.chain.client()?, flags.chain.network()?);
        let front = flags.front(flags.key_or_new(&common.data_dir)?)?;
        let mut terms = flags.terms(&front, &network).await?;
        let demands = flags.demands()?;
        let (sources, unsent) = self.read(&terms, common)?;
        if self.earlier != Earlier::Ignore {
            sources::record_unsent(&self.folder, &unsent)?;
            flags::default_folder(common).remember(&self.folder)?;
        }
        if sources.is_empty() {
            return Ok(0);
        }
        if self.args.dev {
            flags::make_dev_account(&node, &network, front.key().address()).await?;
        }
        let client = Client::connect(front, Arc::new(node), network).await?.heeding(self.forgotten(common));
        match &terms.profile {
            // There `verify` finds it, wherever a result is moved to.
            Some(profile) => flags::default_folder(common).save_profile(profile)?,
            None if self.args.wait || self.args.redo => {
                terms.profile = self.args.flags.profile_if_available(&terms.spec.name()).await
            }
            None => {}
        }
        let folder = self.folder.clone();
        let batch = Batch {
            client: &client,
            terms: &terms,
            demands: &demands,
            folder: &folder,
            forgotten: &self.forgotten(common),
            earlier: self.earlier,
            wait: self.args.wait,
        };
        let items = batch.plan(sources)?;
        print::plan(&batch, &items);
        self.drive(&batch, items).await
    }

    fn forgotten(&self, common: &Common) -> Forgotten {
        Forgotten::in_folders([&self.folder, &flags::default_folder(common)])
    }

    /// Reads every file, and names those that cannot be sent before any other is.
    fn read(&mut self, terms: &Terms, common: &Common) -> anyhow::Result<(Vec<Source>, Vec<Unsent>)> {
        let oversize = if self.args.truncate { Oversize::Truncate } else { Oversize::Refuse };
        let files = sources::list(&self.args.files, &[self.folder.path(), &common.data_dir]);
        let (bar, mut read, mut not_sent) = (progress("reading", files.len()), Vec::new(), Vec::new());
        let forgotten = self.forgotten(common);
        for file in bar.wrap_iter(files.into_iter()) {
            match file.and_then(|file| sources::read(file, terms, oversize, self.args.text.encoding, &forgotten)) {
                Ok(source) => {
                    bar.suspend(|| output::note_shortening(&source.path, source.input.descriptions_cut));
                    read.push(source);
                }
                Err(unsent) => {
                    *self.outcomes.entry(unsent.outcome).or_default() += 1;
                    let message = output::plain(&format!("{}: not sent: {}", unsent.path.display(), unsent.cause));
                    bar.suspend(|| eprintln!("{message}"));
                    if self.style == Style::Json {
                        Summary::of_unsent(&unsent).print(self.style)?;
                    }
                    not_sent.push(unsent);
                }
            }
        }
        Ok((read, not_sent))
    }

    /// Gives the highest exit status among the errors that concerned one file only.
    async fn drive(&mut self, batch: &Batch<'_>, items: Vec<Item>) -> Result<u8> {
        let (bar, mut status) = (progress("tasks", items.len()), 0);
        let mut ended = pin!(batch.run(items, self.args.window.into()));
        while let Some((item, result)) = ended.next().await {
            match result {
                Err(error) if self.earlier == Earlier::Ignore || batch::stops_batch(&error) => return Err(error),
                Err(error) => status = status.max(error.exit_status()),
                Ok(()) => {}
            }
            *self.outcomes.entry(item.outcome()).or_default() += 1;
            bar.suspend(|| Summary::of_item(&item, &self.folder, self.args.show_result).print(self.style))?;
            bar.inc(1);
        }
        bar.finish_and_clear();
        if self.earlier != Earlier::Ignore {
            self.folder.lock()?.compact()?;
            let counts: Vec<_> = self.outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
            eprintln!("{}", counts.join(", "));
        }
        Ok(status)
    }
}

fn progress(step: &'static str, files: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}").expect("the template is valid");
    let bar = if files > 1 { ProgressBar::new(files as u64) } else { ProgressBar::hidden() };
    bar.with_style(style).with_message(step).with_finish(ProgressFinish::AndClear)
}
