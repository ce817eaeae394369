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
    client::{ClientError, FrontClient, Result},
    ids::TaskId,
    protocol::{ErrorCode, MAX_PAGE_TASKS, Paging, Status, Watch},
};

/// Bounds the listing of a host that never stops paging.
const MAX_PAGES: usize = 5_000;
/// The end of the year 9999, after which a time cannot be written as a date.
const LAST_DATE_S: u64 = 253_402_300_799;

#[derive(clap::Args)]
pub struct Args {
    /// The task [default: list all of this key's]
    #[arg(value_name = "ID")]
    id: Option<TaskId>,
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
        Some(id) if args.cancel => vec![front.cancel(id).await?],
        Some(id) => vec![front.status(id, Watch::default()).await?],
        None => list(&front).await?,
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

async fn list(front: &FrontClient) -> Result<Vec<Status>> {
    let (mut statuses, mut after) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = front.tasks(Paging { after, limit: Some(MAX_PAGE_TASKS) }).await?;
        statuses.extend(page.tasks);
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    Ok(statuses)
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
