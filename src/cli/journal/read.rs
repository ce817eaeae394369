//! `journal list`, `show` and `tail`.

use std::time::Duration;

use crate::{
    admin::{
        Client, HostGone, Request,
        view::{AttemptView, Detail, Moment, TaskView, duration, time},
    },
    cli::output,
    client_names::ClientNames,
    clock::now_ms,
    data_dir::DataDir,
    id_prefix::{SHORT_ID, short},
    journal::{Filter, State},
};

const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// The most records that `tail` catches up on when a host has come back.
const CATCH_UP: usize = 1000;
const NOTHING: &str = "-";

pub async fn list(
    data_dir: &DataDir,
    filter: Filter,
    names: &ClientNames,
    limit: usize,
    json: bool,
) -> anyhow::Result<()> {
    // One more than is shown tells whether there are more. Collected, so that a pager does not hold the journal.
    let request = Request::List { filter, limit: limit.saturating_add(1) };
    let mut tasks: Vec<TaskView> = Client::open(data_dir).await?.ask(request).await?.all().await?;
    tasks.iter_mut().for_each(|task| name_submitter(task, names));
    let mut shown = tasks.iter().take(limit);
    if json {
        shown.try_for_each(output::json)?;
    } else if tasks.is_empty() {
        eprintln!("no task matches");
    } else {
        let header = ["TASK", "STATE", "SEEN", "SUBMITTER", "PROFILE", "MODEL", "ATTEMPTS", "RECEIPT", "FAILURE"];
        output::table(header, shown.map(task_row));
    }
    if tasks.len() > limit {
        eprintln!("these are the newest {limit}; --limit shows more");
    }
    Ok(())
}

fn name_submitter(task: &mut TaskView, names: &ClientNames) {
    task.submitter_name = names.of(task.submitter).map(str::to_owned);
}

fn task_row(task: &TaskView) -> [String; 9] {
    [
        short(task.task_id),
        task.state.to_string(),
        time(task.seen_at_ms),
        task.submitter_name.clone().unwrap_or_else(|| short(task.submitter)),
        or_nothing(task.profile.as_ref()),
        or_nothing(task.model.as_ref()),
        task.attempts.len().to_string(),
        or_nothing(task.receipt_height.map(|height| format!("block {height}"))),
        or_nothing(task.failure_code.filter(|_| task.state != State::Cancelled)),
    ]
}

pub async fn show(data_dir: &DataDir, id: String, names: &ClientNames, json: bool) -> anyhow::Result<()> {
    let mut detail: Detail = Client::open(data_dir).await?.ask(Request::Show(id)).await?.one().await?;
    name_submitter(&mut detail.task, names);
    if json {
        return output::json(&detail);
    }
    let Detail { task, timeline } = detail;
    print_facts(&task);
    if !task.attempts.is_empty() {
        output::line("");
        print_attempts(&task.attempts);
    }
    output::line("");
    let row = |moment: Moment| [time(moment.at_ms), moment.task_id.map_or("host", |_| "task").into(), moment.text];
    output::table(["TIME", "OF", "EVENT"], timeline.into_iter().map(row));
    let last_failed = task.attempts.iter().rfind(|attempt| attempt.hint.is_some() && attempt.hint != task.hint);
    if let Some(AttemptView { number, hint: Some(hint), .. }) = last_failed {
        output::line(format!("\nAttempt {number}: {hint}"));
    }
    if let Some(hint) = task.hint {
        output::line(format!("\nNext: {hint}"));
    }
    for action in task.actions {
        output::line(format!("To {action} it:\n  {}", output::plain(&action.command(task.task_id, data_dir.path()))));
    }
    Ok(())
}

fn print_facts(task: &TaskView) {
    let name = task.submitter_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let facts = [
        ("task", Some(task.task_id.to_string())),
        ("state", Some(task.state.to_string())),
        ("submitter", Some(format!("{}{name}", task.submitter))),
        ("profile", task.profile.clone()),
        ("model", task.model.clone()),
        ("job spec", task.job_spec.map(|digest| digest.to_string())),
        ("result", task.output_commitment.map(|commitment| commitment.to_string())),
    ];
    for (label, value) in facts {
        if let Some(value) = value {
            output::line(format!("{label:11}{}", output::plain(&value)));
        }
    }
}

pub fn print_attempts(attempts: &[AttemptView]) {
    let header = ["ATTEMPT", "ENGINE", "QUEUE", "PREFILL", "DECODE", "TOTAL", "TOKENS IN/OUT", "OUTCOME"];
    output::table(header, attempts.iter().map(attempt_row));
}

fn attempt_row(attempt: &AttemptView) -> [String; 8] {
    let node = attempt.node.as_ref().map(|node| format!("{node} ")).unwrap_or_default();
    let outcome = match (attempt.failure_code, &attempt.cause, attempt.duration_ms) {
        (Some(code), Some(cause), _) => format!("{code}: {cause}"),
        (None, Some(cause), _) => format!("stopped: {cause}"),
        (.., Some(_)) => "succeeded".into(),
        (.., None) => "running".into(),
    };
    [
        attempt.number.to_string(),
        format!("{node}{} ({})", attempt.generation, attempt.preset),
        duration(attempt.queue_ms),
        or_nothing(attempt.prefill_ms.map(duration)),
        or_nothing(attempt.decode_ms.map(duration)),
        or_nothing(attempt.duration_ms.map(duration)),
        or_nothing(attempt.input_tokens.zip(attempt.output_tokens).map(|(input, output)| format!("{input}/{output}"))),
        outcome,
    ]
}

fn or_nothing(value: Option<impl ToString>) -> String {
    value.map_or_else(|| NOTHING.into(), |value| value.to_string())
}

/// Runs until it is interrupted. While no host runs, it leaves the journal free for one to start.
pub async fn tail(data_dir: &DataDir, lines: usize, json: bool) -> anyhow::Result<()> {
    let (mut client, mut request) = (Client::open(data_dir).await?, Request::Tail { since_ms: 0, backlog: lines });
    let mut since_ms = now_ms();
    loop {
        let follow = async {
            let mut moments = client.ask::<Moment>(request).await?;
            while let Some(moment) = moments.next().await? {
                since_ms = since_ms.max(moment.at_ms + 1);
                print_moment(&moment, json)?;
            }
            anyhow::Ok(())
        };
        match follow.await {
            Err(error) if !error.is::<HostGone>() => return Err(error),
            _ => eprintln!("the host is not running; waiting for it"),
        }
        client = loop {
            tokio::time::sleep(RECONNECT_PAUSE).await;
            if let Some(client) = Client::running(data_dir).await? {
                break client;
            }
        };
        request = Request::Tail { since_ms, backlog: CATCH_UP };
    }
}

fn print_moment(moment: &Moment, json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(moment);
    }
    let subject = moment.task_id.map_or_else(|| "host".into(), |id| id.to_string());
    output::line(format!("{}  {subject:SHORT_ID$.SHORT_ID$}  {}", time(moment.at_ms), output::plain(&moment.text)));
    Ok(())
}
