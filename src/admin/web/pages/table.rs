//! Tasks in a table, a row each.

use maud::{Markup, html};

use super::{
    super::{Site, trends::latency_ms},
    parts::{badge, count, progress, task_link, when},
    task_query,
};
use crate::{
    actors::Health,
    admin::view::{Jobs, duration, spec_digest},
    client_names::ClientNames,
    journal::{Error, State, Task},
};

/// Which of a task's dates a table is ordered by, and shows.
#[derive(Clone, Copy, strum::Display)]
pub enum Dated {
    Seen,
    Anchored,
}

/// What the tables of one page look things up in.
pub struct Tables {
    health: Health,
    jobs: Jobs,
    names: ClientNames,
    now_ms: u64,
}

impl Tables {
    pub fn new(site: &Site) -> Result<Self, Error> {
        let journal = &site.context.journal;
        Ok(Self {
            health: site.context.health.read(Health::clone),
            jobs: Jobs::read(journal)?,
            names: site.client_names(),
            now_ms: journal.now_ms(),
        })
    }

    /// `name` keeps the ids of rows apart when a page has two tables.
    pub fn draw(&self, name: &str, tasks: &[Task], dated: Dated) -> Markup {
        html! {
            table.tasks {
                thead { tr {
                    th { "Task" } th { "State" } th { (dated) } th { "Submitter" } th { "Profile" }
                    th.number { "Time" } th.note { "Note" }
                } }
                tbody { @for task in tasks { (self.row(name, task, dated)) } }
            }
        }
    }

    fn row(&self, table: &str, task: &Task, dated: Dated) -> Markup {
        let registration = task.registration.filter(|_| task.state.is_unfinished());
        let waited_ms = registration.map(|registration| self.now_ms.saturating_sub(registration.at_ms));
        let date_ms = match (dated, task.anchor) {
            (Dated::Anchored, Some(anchor)) => anchor.at_ms,
            _ => task.seen_at_ms,
        };
        html! {
            tr id={ (table) "-" (task.id) } {
                td { (task_link(task.id)) }
                td { (badge(task.state)) }
                td.date { (when(date_ms, self.now_ms)) }
                td.submitter {
                    a.id[self.names.of(task.submitter).is_none()] href=(task_query::of_submitter(task.submitter)) {
                        (self.names.label(task.submitter))
                    }
                }
                td.job {
                    @if let Some(job) = self.jobs.name(spec_digest(task)) { (job.profile) " " small { (job.model) } }
                    @else { small { "unknown" } }
                }
                td.number { @if let Some(time_ms) = latency_ms(task).or(waited_ms) { (duration(time_ms)) } }
                td.note { (self.note(task)) }
            }
        }
    }

    fn note(&self, task: &Task) -> Markup {
        let failed = task.failed_attempts().count();
        html! {
            @if failed > 0 { span.badge.bad { (failed) " failed " (if failed == 1 { "attempt" } else { "attempts" }) } " " }
            @if let Some(progress) = progress(&self.health, task) { (progress) }
            @else if let Some(failure) = task.own_failures().next_back().filter(|_| task.state != State::Cancelled) {
                (failure)
            }
            @else if let Some(anchor) = task.anchor { "receipt in block " (count(anchor.height)) }
        }
    }
}
