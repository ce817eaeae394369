//! What to do about a failure. The runbook's table is this one, word for word.

use crate::{
    contract::Code,
    journal::{Owner, State, Task},
};

pub fn remedy(code: Code) -> &'static str {
    match code {
        Code::UnsupportedInferenceSpecVersion => {
            "The task asks for another version of the inference contract. The client must submit it under `mbongo-infer:v1`."
        }
        Code::MalformedExecutionSpec => "The task is no well-formed inference task. The client must submit a new one.",
        Code::JobSpecNotFound => {
            "This host does not serve the task's job spec. Add its profile to the config and `reload` before a retry; or have the client submit under a served one."
        }
        Code::JobSpecDigestMismatch => {
            "A job spec differs from the pinned one. Undo the change to the profile, or `drain` and serve with `--repin`."
        }
        Code::JobSpecInvalid => {
            "A profile's prompt, schema or limits are unusable, or are not the pinned ones. Run `profile check` on it, and put the original files back."
        }
        Code::InvalidGenerationParameters => {
            "A profile's generation parameters are outside the contract. Correct them in a new version of the profile."
        }
        Code::UnsupportedRuntime => {
            "The runtime is not llama.cpp's `llama-server`. Run `pull`, or correct `--runtime`."
        }
        Code::RuntimeRevisionMismatch => {
            "The engine or one of its libraries is not the pinned build. Put that build back and the queue resumes, or `drain` on it and serve the new one with `--repin`."
        }
        Code::ModelNotFound => "The model file is missing or unreadable. Run `pull`, or correct `--model`.",
        Code::ModelDigestMismatch => {
            "The model file is not the pinned one. Run `pull` to replace a damaged download. To change model, `drain` on the old one and serve with `--repin`."
        }
        Code::InputCommitmentMismatch => {
            "The stored input is missing, or is not what the task commits to. Run `journal check` and look at the disk; the client must submit a new task."
        }
        Code::InvalidInputFormat => {
            "The input is not in the profile's format. The client must correct the input and submit a new one."
        }
        Code::InputTooLarge => {
            "The input is over the profile's limit of bytes or tokens. The client must submit a shorter text."
        }
        Code::InferenceFailed => {
            "The engine died or stalled, or the host was interrupted. Signal 9 often means too little memory: run `doctor`."
        }
        Code::OutputNotJson => {
            "The answer is not JSON, usually because the token budget cut it off. A retry gives the same answer: the client needs a shorter text or a profile with a larger budget."
        }
        Code::OutputSchemaInvalid => {
            "The answer breaks the profile's schema. A retry gives the same answer; if many tasks end so, run `profile eval` and choose a larger model."
        }
        Code::ResultPersistFailed => {
            "The result could not be written or read back. Free some disk and the host resumes. If the task is parked, run `journal check` and put the vault file back first."
        }
        Code::TaskNotOnChain => {
            "The chain has lost the task's block. Check that `--rpc-url` names the right node; the task resumes when a block holds it again."
        }
    }
}

pub(super) fn after_attempt(code: Code, owner: Owner) -> &'static str {
    match owner {
        Owner::Task | Owner::Attempt => remedy(code),
        Owner::Host => "Not the task's fault, so it does not count toward `--max-attempts`.",
    }
}

pub(super) fn next_step(task: &Task) -> Option<&'static str> {
    match task.state {
        State::Seen => Some("The client has yet to hand over the input."),
        State::Queued => Some("It waits for an engine. If the queue stands still, `/readyz` says why."),
        State::Signed | State::Sent => {
            Some("The receipt is sent until a block holds it. If that is slow, run `doctor`.")
        }
        State::Parked if task.result_is_gone() && task.anchored_at_ms.is_none() => {
            Some("Its result has been deleted, so it cannot be retried. The client must submit a new task.")
        }
        State::Parked if !task.has_input && !task.has_result => {
            Some("Its input has expired, so it cannot be retried. The client must submit a new task.")
        }
        State::Parked => task.parked.as_ref().map(|failure| remedy(failure.code)),
        State::Running | State::Stored | State::Anchored | State::Cancelled => None,
    }
}
