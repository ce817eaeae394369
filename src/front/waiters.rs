//! Wakes the requests that wait on a task when that task changes, and no others.

use std::{collections::HashMap, sync::Mutex};

use tokio::sync::{broadcast::error::RecvError, watch};

use super::lock::locked;
use crate::{
    ids::TaskId,
    journal::{Entry, Journal},
};

#[derive(Default)]
pub struct Waiters(Mutex<HashMap<TaskId, watch::Sender<()>>>);

impl Waiters {
    pub fn subscribe(&self, id: TaskId) -> watch::Receiver<()> {
        locked(&self.0).entry(id).or_default().subscribe()
    }

    pub fn forget_unwatched(&self) {
        locked(&self.0).retain(|_, changes| !changes.is_closed());
    }

    pub async fn follow(&self, journal: &Journal) {
        let mut entries = journal.follow();
        let wake = |changes: &watch::Sender<()>| changes.send_replace(());
        loop {
            match entries.recv().await {
                Ok(Entry::Task(id, _)) => locked(&self.0).get(&id).into_iter().for_each(wake),
                Ok(Entry::Host(_)) => {}
                Err(RecvError::Lagged(_)) => locked(&self.0).values().for_each(wake),
                Err(RecvError::Closed) => return,
            }
        }
    }
}
