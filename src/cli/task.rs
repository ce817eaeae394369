//! `task retry` and `task cancel`.

use std::process::ExitCode;

use anyhow::ensure;

use super::{Common, journal::FilterFlags, name_flags::NameFlags, output};
use crate::{
    admin::{Action, Client, Outcome, Request, Selection},
    data_dir::DataDir,
    journal::State,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Revive parked tasks, by id or by filter; each goes on from its last durable step
    #[command(arg_required_else_help = true)]
    Retry {
        /// Task ids, or enough of their first digits
        #[arg(value_name = "ID", conflicts_with = "filter", required_unless_present = "filter")]
        ids: Vec<String>,
        #[command(flatten)]
        filter: FilterFlags,
        #[command(flatten)]
        names: NameFlags,
    },
    /// Cancel queued, running or parked tasks for good, and delete their inputs and results
    Cancel {
        /// Task ids, or enough of their first digits
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let data_dir = DataDir::at(&common.data_dir);
    let request = match args.command {
        Command::Retry { ids, filter, names } if ids.is_empty() => {
            let mut filter = filter.resolve(&data_dir, &names.names()?).await?;
            ensure!(*filter.state.get_or_insert(State::Parked) == State::Parked, "only parked tasks can be retried");
            Request::Act(Action::Retry, Selection::Matching(filter))
        }
        Command::Retry { ids, .. } => Request::Act(Action::Retry, Selection::Ids(ids)),
        Command::Cancel { ids } => Request::Act(Action::Cancel, Selection::Ids(ids)),
    };
    let client = Client::open(&data_dir).await?;
    let running = client.host_is_running;
    let outcomes: Vec<Outcome> = client.ask(request).await?.all().await?;
    for outcome in &outcomes {
        match &outcome.refused {
            _ if common.json => output::json(outcome)?,
            Some(reason) => output::line(format!("{}  refused: {reason}", outcome.task_id)),
            None => output::line(format!("{}  {}", outcome.task_id, outcome.state)),
        }
    }
    if outcomes.is_empty() {
        eprintln!("no parked task matches");
    } else if !running && outcomes.iter().any(|outcome| outcome.refused.is_none() && outcome.state.is_unfinished()) {
        eprintln!("the host is not running; work goes on when it starts");
    }
    Ok(if outcomes.iter().all(|outcome| outcome.refused.is_none()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
