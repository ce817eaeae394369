//! Payloads and their records, in the one safe order: the file is durable before the record that
//! names it, and is removed only after the record that lets it go.

use super::{Error, Event, Journal, Task, Usage};
use crate::{
    chain::{Key, Receipt},
    contract::{CanonicalResult, input_commitment, output_commitment},
    ids::{AttemptNo, Commitment, ObjectRef, TaskId},
    vault::{Kind, Payload},
};

/// Proof that a result is whole in the vault and committed in the journal.
pub struct DurableResult {
    task: TaskId,
    input: Commitment,
    output: Commitment,
}

impl DurableResult {
    pub fn sign(&self, key: &Key) -> Receipt {
        Receipt::signed(key, self.task, self.input, self.output)
    }
}

impl Journal {
    /// Stores the input of a task that is on chain, and queues the task. An input that the task does
    /// not commit to is refused with [`Error::Payload`], and never touches the disk.
    pub async fn register(
        &self,
        id: TaskId,
        input: &[u8],
        object_ref: ObjectRef,
        uploaded_at_ms: u64,
    ) -> Result<Task, Error> {
        if self.task(id)?.ok_or(Error::Unknown(id))?.input_commitment != input_commitment(input) {
            return Err(Error::Payload(Kind::Input));
        }
        self.store(Payload { task: id, kind: Kind::Input }, input, Event::Registered { object_ref, uploaded_at_ms })
            .await
    }

    /// Stores the result of the attempt that is running.
    pub async fn commit_result(
        &self,
        id: TaskId,
        number: AttemptNo,
        result: &CanonicalResult,
        usage: Usage,
    ) -> Result<Task, Error> {
        let event = Event::ResultCommitted { number, commitment: result.commitment(), usage };
        self.store(Payload { task: id, kind: Kind::Result }, result.as_str().as_bytes(), event).await
    }

    async fn store(&self, payload: Payload, content: &[u8], event: Event) -> Result<Task, Error> {
        let (journal, id) = (self.clone(), payload.task);
        let sealed = self.shared.parts.vault_key.seal(&payload.to_string(), content);
        // Spawned, so that a caller who stops waiting cannot release the lock in the middle of a write.
        let write = tokio::spawn(async move {
            let shared = &journal.shared;
            let _lock = shared.payload_locks[usize::from(id.0[0])].lock().await;
            if let Some(fault) = journal.fault() {
                return Err(Error::Disk(fault));
            }
            // Tried first on a copy, so that a committed payload is never written over.
            journal.task(id)?.ok_or(Error::Unknown(id))?.apply(&super::Record { at_ms: 0, event: event.clone() })?;
            let stored = match shared.parts.vault.put(payload, sealed).await {
                Ok(()) => journal.append(id, event).await,
                Err(error) => Err(shared.fail(error)),
            };
            // After a disk error the record may yet turn out durable, so the file waits for the sweep.
            if let Err(Error::Illegal(_) | Error::Unknown(_)) = stored {
                shared.parts.vault.remove(payload).await?;
            }
            stored
        });
        write.await.map_err(|error| Error::Disk(error.to_string()))?
    }

    /// Reads a payload, and checks it against the task's commitment to it.
    pub async fn read(&self, task: &Task, kind: Kind) -> Result<Vec<u8>, Error> {
        let (parts, payload) = (&self.shared.parts, Payload { task: task.id, kind });
        let sealed = parts.vault.get(payload).await?;
        let content = sealed.and_then(|sealed| parts.vault_key.open(&payload.to_string(), &sealed).ok());
        let committed = |content: &Vec<u8>| match kind {
            Kind::Input => input_commitment(content) == task.input_commitment,
            Kind::Result => Some(output_commitment(content)) == task.result,
        };
        content.filter(|content| task.holds(kind) && committed(content)).ok_or(Error::Payload(kind))
    }

    pub async fn durable_result(&self, id: TaskId) -> Result<DurableResult, Error> {
        let task = self.task(id)?.ok_or(Error::Unknown(id))?;
        let output = output_commitment(&self.read(&task, Kind::Result).await?);
        Ok(DurableResult { task: id, input: task.input_commitment, output })
    }

    /// Removes the payloads that no task holds, and says how many there were.
    pub async fn sweep(&self) -> Result<usize, Error> {
        let mut swept = 0;
        for payload in self.shared.parts.vault.list().await? {
            let _lock = self.shared.payload_locks[usize::from(payload.task.0[0])].lock().await;
            // While the disk is failing, it is not known which records are on it.
            if let Some(fault) = self.fault() {
                return Err(Error::Disk(fault));
            }
            match self.task(payload.task) {
                Ok(Some(task)) if task.holds(payload.kind) => {}
                Ok(_) => {
                    self.shared.parts.vault.remove(payload).await?;
                    swept += 1;
                }
                Err(Error::Damaged(how)) => tracing::error!(%how, "the journal is damaged; run `journal check`"),
                Err(error) => return Err(error),
            }
        }
        Ok(swept)
    }
}
