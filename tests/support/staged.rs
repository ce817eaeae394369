//! Tasks with a made-up past, for what only shows over hours or needs no actor.

use mbongo_worker::{
    chain::Signature,
    contract::{Code, execution_spec},
    ids::{Address, Commitment, Generation, ObjectRef, TaskId, random},
    journal::{Change, EngineTag, Event, History, Journal, Owner, Record, Usage},
    profile::Profile,
};

pub const HOUR_MS: u64 = 3_600_000;
/// How long each attempt takes, unless told otherwise.
pub const RUN_MS: u64 = 9_000;
pub const USAGE: Usage =
    Usage { input_tokens: 700, output_tokens: 120, prefill_ms: 3_000, decode_ms: 6_000, cut_off: false };

pub fn engine() -> EngineTag {
    EngineTag { node: None, generation: Generation(1), preset: "lean".into() }
}

pub struct Life {
    history: History,
    pub now_ms: u64,
}

impl Life {
    pub fn seen(submitter: Address, profile: &Profile, at_ms: u64) -> Self {
        let life = Self { history: History::replay(TaskId(random()), Vec::new()).unwrap(), now_ms: at_ms };
        let execution_spec = execution_spec::encode(profile.job.digest);
        life.then(Event::Seen { height: 0, submitter, input_commitment: Commitment(random()), execution_spec })
    }

    pub fn queued(submitter: Address, profile: &Profile, at_ms: u64) -> Self {
        Self::seen(submitter, profile, at_ms)
            .then(Event::Registered { object_ref: ObjectRef(random()), uploaded_at_ms: at_ms })
    }

    pub fn then(mut self, event: Event) -> Self {
        let record = Record { at_ms: self.now_ms, event };
        self.history.task.apply(&record).unwrap();
        self.history.records.push(record);
        self
    }

    pub fn after(self, ms: u64) -> Self {
        Self { now_ms: self.now_ms + ms, ..self }
    }

    pub fn running(self) -> Self {
        let number = self.history.task.next_attempt();
        self.then(Event::AttemptStarted { number, engine: engine() })
    }

    /// An attempt whose engine dies.
    pub fn killed(self) -> Self {
        let (number, failure) =
            (self.history.task.next_attempt(), Code::InferenceFailed.because("engine exited: signal 9"));
        self.running().after(RUN_MS).then(Event::AttemptFailed { number, failure, owner: Owner::Attempt, usage: None })
    }

    /// An attempt whose answer is cut off, which parks the task.
    pub fn cut_off(self) -> Self {
        let (number, failure) = (self.history.task.next_attempt(), Code::OutputNotJson.because("token budget"));
        let failed = Event::AttemptFailed { number, failure, owner: Owner::Task, usage: Some(USAGE) };
        self.running().after(RUN_MS).then(failed)
    }

    pub fn parked(self, code: Code) -> Self {
        self.then(Event::Parked { failure: code.because("staged") })
    }

    pub fn stored(self) -> Self {
        let committed = Event::ResultCommitted {
            number: self.history.task.next_attempt(),
            commitment: Commitment(random()),
            usage: USAGE,
        };
        self.running().after(RUN_MS).then(committed)
    }

    pub fn signed(self) -> Self {
        self.stored().then(Event::ReceiptSigned { signature: Signature(random()) })
    }

    pub fn sent(self) -> Self {
        self.signed().then(Event::ReceiptSent { nonce: 0 })
    }

    pub fn anchored(self) -> Self {
        let sent = self.sent().after(1_000);
        let commitment = sent.history.task.result.unwrap();
        sent.then(Event::Anchored { height: 1, commitment })
    }

    /// Puts the records into a journal, without payloads.
    pub async fn write(self, journal: &Journal) -> TaskId {
        let id = self.history.task.id;
        journal.write(vec![Change::Restore(Box::new(self.history))]).await.unwrap();
        id
    }
}
