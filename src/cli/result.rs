//! `result`: fetches a task's result from the host, or deletes it there.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;

use super::{
    Common, output,
    submit::flags::{self, ClientFlags},
};
use crate::{client::Result, files, id_prefix::Prefix};

#[derive(clap::Args)]
pub struct Args {
    /// A task id, or enough of its first digits
    #[arg(value_name = "ID")]
    id: Prefix,
    /// Save the exact bytes, which `verify --result` can check, rather than print them
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print the result even with --out or --delete
    #[arg(long)]
    show_result: bool,
    /// Delete the host's copy, after saving or printing it if that was asked for
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    flags: ClientFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(fetch(args, common).await.map(|()| 0))
}

async fn fetch(args: Args, common: &Common) -> Result<()> {
    let front = args.flags.front(args.flags.key(&common.data_dir)?)?;
    let id = flags::own_task(args.id, &front, common).await?;
    let show = args.show_result || (args.out.is_none() && !args.delete);
    if show || args.out.is_some() {
        let result = front.result(id).await?;
        if let Some(path) = &args.out {
            // An earlier run may have been killed with a result half-written.
            files::sweep_staged_beside(path);
            files::write_atomic(path, &result).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if show {
            output::line(output::plain(&String::from_utf8_lossy(&result)));
        }
    }
    if args.delete {
        front.delete_result(id).await?;
        eprintln!("The host has deleted the result.");
    }
    Ok(())
}
