//! A task's private input: one text inside an envelope that names its contract.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Code, Failure, JobSpec, MAX_INPUT_BYTES, canonical};
use crate::ids::{Commitment, blake3_of};

pub fn input_commitment(input: &[u8]) -> Commitment {
    Commitment(blake3_of(&[b"mbongo:compute-input:v1", input]))
}

/// The envelope that a profile asks for: `{"contract": <contract>, <text_key>: <text>}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFormat {
    pub contract: String,
    pub text_key: String,
}

impl InputFormat {
    /// The canonical input for `text`, with no rule applied.
    pub fn envelope(&self, text: &str) -> String {
        canonical::write(&json!({ "contract": self.contract, &self.text_key: text }))
    }

    /// The canonical input for `text`, if the text is legal.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>, Failure> {
        let format = Code::InvalidInputFormat;
        format.unless(!text.trim().is_empty(), "the text is empty or only white space")?;
        let control = |character: char| character < ' ' && !matches!(character, '\t' | '\n' | '\r');
        format.unless(!text.contains(control), "the text holds a control character other than tab, LF and CR")?;
        let input = self.envelope(text).into_bytes();
        check_size(input.len(), MAX_INPUT_BYTES as u64)?;
        Ok(input)
    }

    /// The text inside `input`, which need not be canonical.
    pub fn decode(&self, spec: &JobSpec, input: &[u8]) -> Result<String, Failure> {
        let format = Code::InvalidInputFormat;
        format.unless(spec.profile.input_contract == self.contract, "the job spec names another input contract")?;
        check_size(input.len(), spec.limits.max_input_bytes)?;
        let root = canonical::parse(input).map_err(|error| format.because(error.to_string()))?;
        let text = self.text_of(&root)?;
        self.encode(text)?;
        Ok(text.to_owned())
    }

    /// The text of a parsed envelope that has exactly this format's two keys.
    pub fn text_of<'a>(&self, root: &'a serde_json::Value) -> Result<&'a str, Failure> {
        let Self { contract, text_key } = self;
        root.as_object()
            .filter(|fields| fields.len() == 2 && root["contract"] == *contract)
            .and_then(|_| root[text_key].as_str())
            .ok_or_else(|| {
                Code::InvalidInputFormat.because(format!("expected the contract {contract} and the string {text_key}"))
            })
    }
}

fn check_size(bytes: usize, limit: u64) -> Result<(), Failure> {
    Code::InputTooLarge.unless(bytes as u64 <= limit, &format!("the input has {bytes} bytes and the limit is {limit}"))
}
