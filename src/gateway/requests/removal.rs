//! How a request goes: it is deleted, its file is forgotten, or its time has passed.
//!
//! One that is withdrawn stops, and loses its text or answer, at once. Its record stays until the host has been asked.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{Index, Requests};
use crate::{
    blocking::blocking,
    client::{ClientError, Result, forget::HostEraser},
    gateway::{
        refusal::{Code, Refusal},
        request::Request,
    },
    memory,
};

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// How long a busy host, or a receipt that is on its way, is waited for. The next sweep asks again.
const ERASE_TIMEOUT: Duration = Duration::from_secs(30);

impl Requests {
    /// Gives the reason if the host will never delete its copy. It must not be cancelled.
    pub async fn withdraw(&self, request: &Arc<Request>) -> Result<Option<String>, Refusal> {
        let emptied = request.empty().await;
        let left_at_host = match self.erase_at_host(request).await {
            Err(error) if may_pass(&error) => {
                emptied?;
                let cause = format!("it is deleted here, and the gateway goes on asking the host: {error}");
                return Err(Code::ProviderError.because(cause));
            }
            erased => erased.err().map(|error| error.to_string()),
        };
        if let Some(cause) = &left_at_host {
            tracing::warn!(task = %request.state().trace.task_id, "the host did not delete the task: {cause}");
        }
        self.remove(request).await?;
        Ok(left_at_host)
    }

    async fn erase_at_host(&self, request: &Request) -> Result<()> {
        let state = request.state();
        if state.may_be_sent {
            let unreached = || ClientError::Absent("it has not answered since the gateway started".into());
            let session = self.work.provider.session().ok_or_else(unreached)?;
            let (front, executor) = (session.client.front.clone(), session.terms.get().executor);
            HostEraser::connect(front, Some(executor), ERASE_TIMEOUT).await?.erase(&state.trace.task()).await?;
        }
        Ok(())
    }

    /// Says whether its file is forgotten.
    pub fn withdraw_if_forgotten(self: &Arc<Self>, request: &Arc<Request>) -> io::Result<bool> {
        let is_forgotten = request.state().trace.is_forgotten(&self.work.forgotten).map_err(io::Error::other)?;
        if is_forgotten {
            self.begin_withdrawal(request);
        }
        Ok(is_forgotten)
    }

    /// What fails here is left to the sweep.
    pub(super) fn begin_withdrawal(self: &Arc<Self>, request: &Arc<Request>) {
        if request.stop() {
            let (requests, request) = (self.clone(), request.clone());
            tokio::spawn(async move { requests.withdraw(&request).await });
        }
    }

    /// Whether its file is forgotten, or it has been unfinished for too long.
    pub(super) fn is_unwanted(&self, request: &Request) -> bool {
        let state = request.state();
        // A mark that cannot be looked for bars the request's uploads and answers.
        let is_forgotten = state.trace.is_forgotten(&self.work.forgotten).unwrap_or(false);
        is_forgotten || (state.is_unfinished() && state.has_expired(self.keep))
    }

    /// The file goes first: until the id is free, no other request can have a file of that name.
    /// It must not be cancelled.
    pub(super) async fn remove(&self, request: &Arc<Request>) -> io::Result<()> {
        let mut file = request.file.lock().await;
        file.remove().await?;
        request.stop();
        let mut index = self.index();
        if index.by_id.get(&request.id).is_some_and(|known| Arc::ptr_eq(known, request)) {
            index.by_id.remove(&request.id);
        }
        Ok(())
    }

    pub async fn sweep_forever(self: &Arc<Self>) -> Infallible {
        loop {
            self.sweep_here().await;
            self.sweep_at_host().await;
            memory::trim();
            sleep(SWEEP_INTERVAL.min(self.keep)).await;
        }
    }

    async fn sweep_here(self: &Arc<Self>) {
        let requests = self.clone();
        // This looks for two files for each request.
        blocking(move || {
            for request in requests.all().iter().filter(|request| requests.is_unwanted(request)) {
                requests.begin_withdrawal(request);
            }
        })
        .await;
        for request in self.all() {
            let state = request.state();
            if !state.is_unfinished()
                && state.has_expired(self.keep)
                && let Err(error) = self.remove(&request).await
            {
                tracing::warn!(request = %request.id, "cannot remove the request: {error}");
            }
        }
        let Index { by_id, abandoned } = &mut *self.index();
        abandoned.retain(|_, ids| {
            ids.retain(|id| by_id.contains_key(id));
            !ids.is_empty()
        });
    }

    /// After one failure the rest wait for the next sweep, since each might take as long.
    async fn sweep_at_host(&self) {
        for request in self.all() {
            if request.state().is_withdrawn() && self.withdraw(&request).await.is_err() {
                break;
            }
        }
    }

    fn all(&self) -> Vec<Arc<Request>> {
        self.index().by_id.values().cloned().collect()
    }
}

fn may_pass(error: &ClientError) -> bool {
    error.is_transient() || error.bars_every_call() || matches!(error, ClientError::Absent(_))
}
