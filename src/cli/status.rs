//! `status`: shows or cancels one task, or lists the key's tasks at the host.

use std::{
    process::ExitCode,
    time::{Duration, UNIX_EPOCH},
};

use super::{
    Common, output,
    submit::flags::{self, ClientFlags},
};
use crate::{
    client::{ClientError, Result, short_id::all_tasks},
    id_prefix::Prefix,
    protocol::{ErrorCode, Status, Watch},
};

/// The end of the year 9999, after which a time cannot be written as a date.
const LAST_DATE_S: u64 = 253_402_300_799;

#[derive(clap::Args)]
pub struct Args {
    /// A task id, or enough of its first digits [default: list all of this key's]
    #[arg(value_name = "ID")]
    id: Option<Prefix>,
    /// Cancel the task, unless it has a result
    #[arg(long, requires = "id")]
    cancel: bool,
    #[command(flatten)]
    flags: ClientFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    // Only here is an unknown task "not there yet" rather than a refusal.
    let absent = |error: ClientError| match error.code() {
        Some(ErrorCode::TaskNotFound) => ClientError::Absent(error.to_string()),
        _ => error,
    };
    flags::exit(show(args, common).await.map(|()| 0).map_err(absent))
}

async fn show(args: Args, common: &Common) -> Result<()> {
    let front = args.flags.front(args.flags.key(&common.data_dir)?)?;
    let statuses = match args.id {
        Some(id) if args.cancel => vec![front.cancel(flags::own_task(id, &front, common).await?).await?],
        Some(id) => vec![front.status(flags::own_task(id, &front, common).await?, Watch::default()).await?],
        None => all_tasks(&front).await?,
    };
    if let Some(blocks) = statuses.iter().find_map(|status| status.node_behind) {
        eprintln!("note: {}, so receipts show late", ClientError::HostBehind(blocks));
    }
    if common.json {
        statuses.iter().try_for_each(output::json)?;
    } else {
        output::table(["TASK", "STATE", "ATTEMPTS", "RECEIPT BLOCK", "EXPIRES", "FAILURE"], statuses.iter().map(row));
    }
    Ok(())
}

fn row(status: &Status) -> [String; 6] {
    let date =
        |unix_s: u64| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(unix_s.min(LAST_DATE_S)));
    [
        status.task_id.to_string(),
        status.state.to_string(),
        status.attempts.to_string(),
        status.receipt_height.map(|height| height.to_string()).unwrap_or_default(),
        status.expires_at.map(|unix_s| date(unix_s).to_string()).unwrap_or_default(),
        status.failure_code.as_ref().map(|_| status.failure()).unwrap_or_default(),
    ]
}
