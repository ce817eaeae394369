//! Verification: separate verdicts on the task, its input, the receipt, the result and its schema. Pure.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Demands, Result, locate::OnChain, screen};
use crate::{
    contract::{JobSpec, execution_spec, output_commitment},
    ids::TaskId,
    profile::Profile,
    protocol::ErrorCode,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Verified,
    Failed,
    NotFound,
    NotAssessed,
}

impl Verdict {
    fn because(self, reason: impl Into<String>) -> Check {
        Check { status: self, reason: reason.into() }
    }
}

/// No reason quotes the input or the result.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub status: Verdict,
    pub reason: String,
}

/// How a file or a task ended. The first six are Mbongo's, and the only ones in a [`Report`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Verified,
    NotReady,
    VerificationFailed,
    SchemaFailed,
    ResultExpired,
    ContentFlagged,
    /// The host has the task, and nobody waited for it.
    Registered,
    /// The host gave up, or the task was cancelled.
    TaskFailed,
    /// The file gave no text that can be sent.
    InputRefused,
    /// The file lies in a named folder, and is no document.
    Skipped,
    /// `forget` was run for the file, so it is not sent. It is never stored.
    Forgotten,
    /// An error kept the task from any of the above. It is never stored.
    Unfinished,
}

impl Outcome {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Verified | Self::Registered | Self::Forgotten => 0,
            Self::InputRefused | Self::Skipped => 3,
            Self::NotReady | Self::Unfinished => 6,
            Self::TaskFailed => 7,
            Self::ResultExpired => 8,
            Self::VerificationFailed => 10,
            Self::SchemaFailed => 11,
            Self::ContentFlagged => 12,
        }
    }
}

/// A result, or why the host has none to give.
pub enum Fetched {
    Result(Bytes),
    NotReady,
    Expired,
}

impl Fetched {
    pub fn from_answer(answer: Result<Bytes>) -> Result<Self> {
        answer.map(Self::Result).or_else(|error| match error.code() {
            Some(ErrorCode::ResultNotReady) => Ok(Self::NotReady),
            Some(ErrorCode::ResultExpired) => Ok(Self::Expired),
            _ => Err(error),
        })
    }
}

/// What the user's file is to a task. It is private, so it has no `Debug`.
pub enum Submitted {
    /// It gives this text, which the task commits to.
    Text(String),
    /// The manifest knows its bytes, but it was read into another text then.
    SameFile {
        was_flagged: bool,
    },
    OtherFile,
}

impl Submitted {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

pub struct Evidence<'a> {
    pub on_chain: OnChain,
    pub result: Fetched,
    pub demands: &'a Demands,
    /// The profile that the task is believed to name, if it could be found.
    pub profile: Option<&'a Profile>,
    /// `None` if no file is at hand.
    pub input: Option<Submitted>,
}

#[derive(Clone)]
pub struct Report {
    pub task_id: TaskId,
    pub task_height: u64,
    pub receipt_height: Option<u64>,
    /// The job spec that the task names, if it is at hand.
    pub spec: Option<JobSpec>,
    pub outcome: Outcome,
    pub checks: Checks,
    /// Only bytes that the receipt commits to.
    pub result: Option<Bytes>,
}

impl Report {
    /// The reason of the first check that found something wrong or missing.
    pub fn fault(&self) -> Option<String> {
        let mut checks = self.checks.named().into_iter().map(|(_, check)| check);
        let faulty = checks.find(|check| matches!(check.status, Verdict::Failed | Verdict::NotFound));
        faulty.map(|check| check.reason.clone())
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Checks {
    pub task_profile: Check,
    pub input_integrity: Check,
    pub receipt_integrity: Check,
    pub result_integrity: Check,
    pub schema_conformity: Check,
    pub content_screen: Check,
    pub business_accuracy: Check,
}

impl Checks {
    pub fn named(&self) -> [(&'static str, &Check); 7] {
        [
            ("task_profile", &self.task_profile),
            ("input_integrity", &self.input_integrity),
            ("receipt_integrity", &self.receipt_integrity),
            ("result_integrity", &self.result_integrity),
            ("schema_conformity", &self.schema_conformity),
            ("content_screen", &self.content_screen),
            ("business_accuracy", &self.business_accuracy),
        ]
    }
}

impl Evidence<'_> {
    pub fn assess(self) -> Report {
        use Verdict::{Failed, NotAssessed, Verified};
        let (task_profile, receipt_integrity) = (self.check_task(), self.check_receipt());
        let (input_integrity, result_integrity) = (self.check_input(), self.check_result(receipt_integrity.status));
        let (schema_conformity, content_screen) = (self.check_schema(), self.screen());
        let integrity = [&task_profile, &receipt_integrity, &result_integrity].map(|check| check.status);
        let outcome = match (schema_conformity.status, content_screen.status) {
            _ if integrity.contains(&Failed) || input_integrity.status == Failed => Outcome::VerificationFailed,
            _ if receipt_integrity.status == Verified && matches!(self.result, Fetched::Expired) => {
                Outcome::ResultExpired
            }
            _ if integrity != [Verified; 3] => Outcome::NotReady,
            (Verified, Failed) => Outcome::ContentFlagged,
            (Verified, _) => Outcome::Verified,
            _ => Outcome::SchemaFailed,
        };
        Report {
            task_id: self.on_chain.task.id(),
            task_height: self.on_chain.task_height,
            receipt_height: self.on_chain.receipt.as_ref().map(|(_, height)| *height),
            spec: self.named_spec().cloned(),
            outcome,
            result: self.bytes().filter(|_| result_integrity.status == Verified).cloned(),
            checks: Checks {
                task_profile,
                input_integrity,
                receipt_integrity,
                result_integrity,
                schema_conformity,
                content_screen,
                business_accuracy: NotAssessed.because("none of these checks proves that the content is true"),
            },
        }
    }

    fn bytes(&self) -> Option<&Bytes> {
        if let Fetched::Result(bytes) = &self.result { Some(bytes) } else { None }
    }

    fn named_spec(&self) -> Option<&JobSpec> {
        let digest = execution_spec::decode(&self.on_chain.task.execution_spec).ok()?;
        self.profile.filter(|profile| profile.job.digest == digest).map(|profile| &profile.job.spec)
    }

    fn check_task(&self) -> Check {
        match (execution_spec::decode(&self.on_chain.task.execution_spec), self.profile) {
            (Err(failure), _) => Verdict::Failed.because(failure.cause),
            (Ok(digest), None) => Verdict::NotFound.because(format!(
                "the job spec {digest} is not at hand; if it is Mbongo's, run `pull` or `profile import` and verify again"
            )),
            (Ok(digest), Some(Profile { job, .. })) if digest == job.digest => match self.demands.check(&job.spec) {
                Ok(()) => Verdict::Verified.because(format!("the task names {} on {}", job.spec.name(), job.spec.model.name)),
                Err(fault) => Verdict::Failed.because(fault.to_string()),
            },
            (Ok(_), Some(profile)) => Verdict::Failed.because(format!("the task does not name {}", profile.name())),
        }
    }

    fn check_input(&self) -> Check {
        match self.input {
            Some(Submitted::Text(_)) => Verdict::Verified.because("the task commits to the file's text"),
            Some(Submitted::SameFile { .. }) => Verdict::Verified
                .because("the manifest knows the file as the task's, though it was read into another text then"),
            Some(Submitted::OtherFile) => Verdict::Failed
                .because("the task does not commit to the file's text, and no manifest knows the file as the task's"),
            None => Verdict::NotAssessed.because("it needs the profile and the submitted file (--input)"),
        }
    }

    fn check_receipt(&self) -> Check {
        let OnChain { task, receipt: Some((receipt, height)), .. } = &self.on_chain else {
            return Verdict::NotFound.because("no receipt was found after the task's block");
        };
        let rules = [
            (receipt.verify(), "the receipt's signature does not hold"),
            (receipt.executor == task.executor, "the receipt is not from the task's executor"),
            (
                self.demands.executor.is_none_or(|it| it == receipt.executor),
                "the receipt is not from the expected executor",
            ),
            (receipt.input_commitment == task.input_commitment, "the receipt is for another input"),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, fault)) => Verdict::Failed.because(fault),
            None => Verdict::Verified.because(format!("block {height} holds the executor's signed receipt")),
        }
    }

    fn check_result(&self, receipt: Verdict) -> Check {
        match (&self.result, &self.on_chain.receipt) {
            (Fetched::NotReady, _) => Verdict::NotFound.because("the host has no result"),
            (Fetched::Expired, _) => Verdict::NotFound.because("the host no longer has the result"),
            (_, None) => Verdict::NotAssessed.because("there is no receipt to compare the result with"),
            _ if receipt != Verdict::Verified => Verdict::Failed.because("the receipt does not hold"),
            (Fetched::Result(bytes), Some((receipt, _))) if output_commitment(bytes) == receipt.output_commitment => {
                Verdict::Verified.because("the result is the one that the receipt commits to")
            }
            _ => Verdict::Failed.because("the result is not the one that the receipt commits to"),
        }
    }

    fn check_schema(&self) -> Check {
        let Some((bytes, profile)) = self.bytes().zip(self.profile) else {
            return Verdict::NotAssessed.because("it needs the result and its profile");
        };
        match profile.job.output.canonicalise(bytes) {
            Ok(canonical) if canonical.as_bytes() == bytes => Verdict::Verified
                .because(format!("the result is canonical {}", profile.job.spec.profile.output_contract)),
            Ok(_) => Verdict::Failed.because("the result is not in canonical form"),
            Err(failure) => Verdict::Failed.because(failure.cause),
        }
    }

    fn screen(&self) -> Check {
        let result = self.bytes().and_then(|bytes| serde_json::from_slice(bytes).ok());
        let (Some(result), Some(profile), Some(submitted)) = (result, self.profile, &self.input) else {
            return Verdict::NotAssessed.because("it needs the result and the submitted file (--input)");
        };
        let input = match submitted {
            Submitted::Text(text) => text,
            Submitted::SameFile { was_flagged: true } => {
                return Verdict::Failed.because("the manifest says that it was flagged on the text that was sent");
            }
            // Any other text may lack an instruction that the model read, or a line that makes a value innocent.
            _ => return Verdict::NotAssessed.because("the text that was sent is not at hand"),
        };
        match screen::suspicion(&profile.prompt, input, &result) {
            Some(suspicion) => Verdict::Failed.because(format!("{suspicion} (best effort)")),
            None => Verdict::Verified.because("no sign of obeyed instructions or of the prompt (best effort)"),
        }
    }
}
