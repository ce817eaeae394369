//! `verify`: checks a task's receipt, result and schema against the chain. With a saved result it needs
//! neither the host nor a key.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, anyhow};

use super::{
    Common,
    encoding_flag::EncodingFlag,
    submit::{
        flags::{self, ClientFlags},
        print::{Style, Summary},
    },
};
use crate::{
    chain::{self, ComputeTask},
    client::{
        ClientError, Evidence, Fetched, FrontClient, Oversize, Patience, Result, Terms,
        locate::{Hints, await_blocks, locate},
        manifest::Folder,
        short_id::{self, Elsewhere},
    },
    contract::execution_spec,
    documents,
    id_prefix::Prefix,
    ids::{SpecDigest, TaskId},
    profile::{self, Profile},
    protocol::Watch,
};

#[derive(clap::Args)]
pub struct Args {
    /// A task id, or enough of its first digits
    #[arg(value_name = "ID")]
    id: Prefix,
    /// Check this saved result, and leave the host alone
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
    /// The submitted file, to screen the result for instructions in it
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Search the chain from this block on [default: the known block, else back from the newest]
    #[arg(long, value_name = "HEIGHT")]
    from_height: Option<u64>,
    /// How long a node that lags may take to reach the task's blocks
    #[arg(long, value_name = "SECONDS", default_value_t = 180)]
    timeout: u64,
    /// Print the result too
    #[arg(long)]
    show_result: bool,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    flags: ClientFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(verify(args, common).await)
}

async fn verify(args: Args, common: &Common) -> Result<u8> {
    let Args { id, flags, .. } = &args;
    let (node, wanted) = (flags.chain.client()?, flags.wanted()?);
    let input = args
        .input
        .as_deref()
        .map(|path| documents::read(path, args.text.encoding).with_context(|| path.display().to_string()));
    let input = input.transpose()?;
    let beside_result = args.result.as_deref().and_then(Path::parent).map(Folder::at);
    let folders: Vec<_> = beside_result.into_iter().chain([flags::default_folder(common)]).collect();
    let origin = match &args.result {
        Some(path) => Origin::Saved(documents::load(path).with_context(|| path.display().to_string())?),
        None => Origin::Host(Box::new(flags.front(flags.key(&common.data_dir)?)?)),
    };
    chain::check_network(&node, &flags.chain.network()?).await?;

    let elsewhere = origin.front().map_or(Elsewhere::Chain(&node, args.from_height), Elsewhere::Host);
    let id = short_id::resolve(*id, &folders, elsewhere).await?;
    let hints = hints(id, origin.front(), &folders).await?;
    await_blocks(&node, hints, Duration::from_secs(args.timeout), &Patience::default()).await?;
    let on_chain = locate(&node, id, Hints { from_height: args.from_height, ..hints }).await?;
    let profile = match execution_spec::decode(&on_chain.task.execution_spec) {
        Ok(digest) => profile(digest, flags, origin.front(), &folders).await?,
        Err(_) => None,
    };
    if input.as_ref().zip(profile.as_ref()).is_some_and(|(text, profile)| !commits_to(&on_chain.task, profile, text)) {
        eprintln!("warning: the task does not commit to the text of --input, so the screen may miss or mistake");
    }
    let result = match origin {
        Origin::Saved(bytes) => Fetched::Result(bytes.into()),
        Origin::Host(front) => Fetched::from_answer(front.result(id).await)?,
    };
    let (executor, profile, input) = (flags.executor, profile.as_ref(), input.as_deref());
    let report = Evidence { on_chain, result, executor, wanted: &wanted, profile, input }.assess();
    Summary::of_report(&report, args.show_result).print(if common.json { Style::Json } else { Style::Full })?;
    Ok(report.outcome.exit_status())
}

/// Where the result comes from.
enum Origin {
    Saved(Vec<u8>),
    Host(Box<FrontClient>),
}

impl Origin {
    fn front(&self) -> Option<&FrontClient> {
        if let Self::Host(front) = self { Some(front) } else { None }
    }
}

/// The heights that the host knows, or else those in a manifest.
async fn hints(id: TaskId, front: Option<&FrontClient>, folders: &[Folder]) -> Result<Hints> {
    if let Some(front) = front {
        match front.status(id, Watch::default()).await {
            Ok(status) => return Ok(Hints::from(&status)),
            Err(ClientError::Unreachable(cause)) => {
                eprintln!("note: with the host gone, pass a saved result as --result FILE");
                return Err(ClientError::Unreachable(cause));
            }
            Err(_) => {}
        }
    }
    let entry = folders.iter().find_map(|folder| folder.entries().ok()?.swap_remove(&id));
    Ok(entry.as_ref().map(Hints::from).unwrap_or_default())
}

async fn profile(
    digest: SpecDigest,
    flags: &ClientFlags,
    front: Option<&FrontClient>,
    folders: &[Folder],
) -> Result<Option<Profile>> {
    if let Some(saved) = folders.iter().find_map(|folder| folder.profile(digest)) {
        return Ok(Some(saved));
    }
    let served = if let Some(front) = front { front.profile(digest).await? } else { None };
    if let Some(served) = served.filter(|served| served.digest == digest) {
        return Ok(Some(served.check().map_err(|failure| anyhow!("the host's profile is unusable: {failure}"))?));
    }
    let mut known = flags.profiles.iter().cloned().chain(profile::names().map(String::from));
    let pinned = known.find(|choice| profile::pinned_spec(choice).is_ok_and(|spec| spec.digest() == digest));
    Ok(if let Some(choice) = pinned { flags.profile_if_available(&choice).await } else { None })
}

fn commits_to(task: &ComputeTask, profile: &Profile, text: &str) -> bool {
    let input = Terms::new(task.executor, profile.clone()).input(text, Oversize::Truncate);
    input.is_ok_and(|input| input.commitment() == task.input_commitment)
}
