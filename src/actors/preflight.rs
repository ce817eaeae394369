//! Reads a task's input from the vault and puts it through the contract's eight checks.

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use super::{FreeEngine, Profiles};
use crate::{
    contract::{Code, Failure, preflight::Gate},
    current::Current,
    ids::SpecDigest,
    journal::{self, Journal, Task},
    vault::Kind,
};

pub struct Check {
    pub task: Task,
    pub offer: FreeEngine,
    pub reply: RpcReplyPort<Verdict>,
}

pub enum Verdict {
    Admitted {
        spec: SpecDigest,
        text: String,
    },
    /// The task can never run.
    Refused(Failure),
    /// The task may run, but not on the engine that was offered.
    WrongEngine(Failure),
    Unreadable(journal::Error),
}

#[derive(Clone)]
pub struct Preflight {
    journal: Journal,
    profiles: Current<Profiles>,
}

impl Preflight {
    pub fn new(journal: &Journal, profiles: &Current<Profiles>) -> Self {
        Self { journal: journal.clone(), profiles: profiles.clone() }
    }

    async fn check(&self, task: &Task, offer: &FreeEngine) -> Verdict {
        let input = match self.journal.read(task, Kind::Input).await {
            Ok(input) => input,
            Err(lost @ journal::Error::Payload(_)) => {
                return Verdict::Refused(Code::InputCommitmentMismatch.because(lost.to_string()));
            }
            Err(error) => return Verdict::Unreadable(error),
        };
        let jobs: Vec<_> = self.profiles.get().runnable.iter().map(|profile| profile.job.clone()).collect();
        let gate = Gate { jobs: &jobs, runtime: &offer.runtime, model: Some(offer.model) };
        match gate.admit(&task.execution_spec, task.input_commitment, &input) {
            Ok(admitted) => Verdict::Admitted { spec: admitted.job.digest, text: admitted.text },
            Err(failure) => match failure.code {
                Code::UnsupportedRuntime
                | Code::RuntimeRevisionMismatch
                | Code::ModelNotFound
                | Code::ModelDigestMismatch => Verdict::WrongEngine(failure),
                _ => Verdict::Refused(failure),
            },
        }
    }
}

impl Actor for Preflight {
    type Msg = Check;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Check>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, _: ActorRef<Check>, check: Check, (): &mut ()) -> Result<(), ActorProcessingErr> {
        let _ = check.reply.send(self.check(&check.task, &check.offer).await);
        Ok(())
    }
}
