//! `forget`: removes a file's tasks from the host and the result folders, and keeps the file from being sent again.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::anyhow;
use serde::Serialize;

use super::{
    Common,
    encoding_flag::EncodingFlag,
    output,
    submit::flags::{self, ClientFlags},
};
use crate::{
    client::{
        ClientError, FrontClient, Result,
        forget::{AtHost, Case, HostEraser, Search, Target, Task},
        manifest::Folder,
        short_id::{self, Elsewhere},
    },
    data_dir::DataDir,
    gateway::KeptRequests,
};

const ON_CHAIN: &str = "each task's id, time, job spec and salt, your address and the host's, and hashes of the text \
    and the result. They hold no text, but whoever has the file can tell from them that it was sent";

const UNTOUCHED: &str = "Not touched: the file itself, exports, the provider's backups, and result \
    folders that were moved or last used by release 0.1.0; for such a folder, add --out DIR.";

#[derive(clap::Args)]
pub struct Args {
    /// A file, even a deleted one, with whatever was sent under its path; or a task id, for the file as it was then
    #[arg(value_name = "FILE|ID")]
    target: PathBuf,
    /// A folder that `submit --out` named, if it is not found without it; may be repeated
    #[arg(long, value_name = "DIR")]
    out: Vec<PathBuf>,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Let FILE be sent again. What was removed stays removed
    #[arg(long, conflicts_with = "dry_run")]
    undo: bool,
    /// How long the host may take over each task, as when its receipt is on its way
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    flags: ClientFlags,
}

#[derive(Serialize)]
struct Removal {
    tasks: Vec<TaskRemoval>,
    /// Those that held something of the file.
    folders: Vec<String>,
    /// How many of the tasks were requests of the data folder's gateway.
    gateway_requests: usize,
    /// Whether a later run refuses the file.
    blocked: bool,
    remains_on_chain: &'static str,
}

#[derive(Serialize)]
struct TaskRemoval {
    #[serde(flatten)]
    task: Task,
    /// Null while the host may still hold something.
    host: Option<AtHost>,
    cause: Option<String>,
    #[serde(skip)]
    exit_status: u8,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(forget(args, common).await)
}

async fn forget(args: Args, common: &Common) -> Result<u8> {
    if let Some(wrong) = args.out.iter().find(|folder| !Folder::at(folder).manifest_path().exists()) {
        return Err(anyhow!("{} has no manifest; correct --out", wrong.display()).into());
    }
    let home = flags::default_folder(common);
    let requests = KeptRequests::read(&DataDir::at(&common.data_dir).gateway())?;
    let known_folders = home.with_known(args.out.iter().map(PathBuf::as_path));
    let search = Search::new(&home, known_folders, requests.traces().collect(), args.text.encoding)?;
    if args.undo {
        return undo(&search, &args.target, common);
    }
    let case = match search.target(&args.target)? {
        Target::File(file) => search.case_of_file(file)?,
        Target::Task(id) => search.case_of_task(id),
        Target::Elsewhere(prefix) => {
            search.case_of_task(short_id::resolve(prefix, &[], Elsewhere::Host(&front(&args, common)?)).await?)
        }
    };
    let folders = search.folders_of(&case);
    let tasks = if args.dry_run {
        case.tasks.iter().map(|&task| TaskRemoval { task, host: None, cause: None, exit_status: 0 }).collect()
    } else {
        case.begin(&home, &folders)?;
        requests.remove(&case)?;
        let tasks = ask_host(&case, &args, common).await;
        case.end(&home, tasks.iter().filter(|it| it.host.is_none()).map(|it| it.task).collect())?;
        tasks
    };
    let folders = folders.iter().map(|folder| folder.path().display().to_string()).collect();
    let gateway_requests = requests.traces().filter(|trace| trace.is_of(&case)).count();
    let blocked = case.knows_file() && !args.dry_run;
    let removal = Removal { tasks, folders, gateway_requests, blocked, remains_on_chain: ON_CHAIN };
    if common.json {
        output::json(&removal)?;
    } else {
        let lines = if args.dry_run { removal.plan() } else { removal.account() };
        output::line(output::plain(&lines.join("\n")));
    }
    for path in search.paths_with_other_content(&case) {
        eprintln!("note: other content was sent as {} too; `forget` that path to remove it", output::plain(path));
    }
    Ok(removal.tasks.iter().map(|task| task.exit_status).max().unwrap_or(0))
}

fn undo(search: &Search, file: &Path, common: &Common) -> Result<u8> {
    let was_forgotten = search.undo(file)?;
    if common.json {
        output::json(&serde_json::json!({ "blocked": false, "was_blocked": was_forgotten }))?;
    } else {
        output::line(if was_forgotten { "The file can be sent again." } else { "The file was not forgotten." });
    }
    Ok(0)
}

fn front(args: &Args, common: &Common) -> Result<FrontClient> {
    args.flags.front(args.flags.key(&common.data_dir)?)
}

async fn ask_host(case: &Case, args: &Args, common: &Common) -> Vec<TaskRemoval> {
    let mut removals = Vec::new();
    if case.tasks.is_empty() {
        return removals;
    }
    let timeout = Duration::from_secs(args.timeout);
    let host = async { HostEraser::connect(front(args, common)?, args.flags.executor, timeout).await }.await;
    for &task in &case.tasks {
        let failed = |error: &ClientError| TaskRemoval {
            task,
            host: None,
            cause: Some(error.to_string()),
            exit_status: error.exit_status(),
        };
        removals.push(match &host {
            Ok(host) => match host.erase(&task).await {
                Ok(erased) => TaskRemoval { task, host: Some(erased), cause: None, exit_status: 0 },
                Err(error) => failed(&error),
            },
            Err(error) => failed(error),
        });
    }
    removals
}

impl Removal {
    fn plan(&self) -> Vec<String> {
        let tasks = self.tasks.iter().map(|it| format!("Task {}", it.task.task_id));
        let folders = self.folders.iter().map(|folder| format!("In {folder}"));
        tasks.chain(folders).chain([format!("{} tasks would be removed.", self.tasks.len())]).collect()
    }

    fn account(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.tasks.iter().map(TaskRemoval::line).collect();
        lines.extend(
            self.folders.iter().map(|folder| format!("Removed from the results and the manifest in {folder}.")),
        );
        if self.gateway_requests > 0 {
            lines.push(format!("Removed {} of the gateway's requests.", self.gateway_requests));
        } else if self.folders.is_empty() {
            lines.push("No manifest that is known here has it.".into());
        }
        lines.push(if self.blocked {
            "The file is not sent again, under any name, until `mbongo-worker forget --undo FILE`.".into()
        } else {
            "Its file is unknown here; `mbongo-worker forget FILE` keeps that from being sent again.".into()
        });
        lines.push(format!("On chain there remain for good: {ON_CHAIN}."));
        lines.push(UNTOUCHED.into());
        if self.tasks.iter().any(|task| task.host.is_none()) {
            lines.push("NOT FINISHED: the host may still hold the text or the result. Run this command again.".into());
        }
        lines
    }
}

impl TaskRemoval {
    fn line(&self) -> String {
        let block = self.task.task_height.map(|height| format!(" (block {height})")).unwrap_or_default();
        let fate = match self.host {
            Some(erased) => erased.to_string(),
            None => format!("NOT DELETED: {}", self.cause.as_deref().unwrap_or_default()),
        };
        format!("Task {}{block}: {fate}.", self.task.task_id)
    }
}
