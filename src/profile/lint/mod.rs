//! Finds, without a model, all that keeps a profile from working. Without a policy the engine's grammar for the
//! schema writes the answer, so it must admit nothing that canonical JSON or the schema's validator refuses.

mod containers;
mod finding;
mod reader;
mod references;
mod scalars;
mod shape;
#[cfg(test)]
mod tests;

pub use finding::{Finding, Severity};
pub use shape::{Extent, Field, Shape};

use self::reader::Reader;
use super::{
    Profile,
    json::Json,
    keywords::Place,
    schema::{Schema, names_a_policy},
};
use crate::contract::canonical;

/// A profile that is refused, with every fault.
#[derive(Debug, thiserror::Error)]
#[error("JOB_SPEC_INVALID: {name} cannot work:{}", faults.iter().map(|fault| format!("\n  {fault}")).collect::<String>())]
pub struct Unworkable {
    pub name: String,
    pub faults: Vec<Finding>,
}

#[derive(Debug)]
pub struct Lint {
    pub findings: Vec<Finding>,
    pub shape: Shape,
    /// Whether the schema pins a policy, under which the host writes the answer.
    pub has_policy: bool,
}

impl Lint {
    pub fn of_schema(text: &str) -> Self {
        let root = match serde_json::from_str::<Json>(text) {
            Ok(root) => root,
            Err(error) => {
                let findings = vec![root_fault(format!("the schema is not JSON ({error})"), "correct it")];
                return Self { findings, shape: Shape::UNKNOWN, has_policy: false };
            }
        };
        let mut reader = Reader::new(&root);
        let shape = reader.schema(&root, &Place::default());
        let mut findings: Vec<_> = reader.findings.into_iter().collect();
        let has_policy = names_a_policy(text);
        if has_policy {
            match Schema::parse(text) {
                Ok(_) => findings.clear(),
                Err(error) => findings.push(root_fault(error.to_string(), "correct that, or remove x-decoding")),
            }
        }
        Self { findings, shape, has_policy }
    }

    /// The schema's findings, and whether its smallest answer is within the profile's limits.
    pub fn of(profile: &Profile) -> Self {
        let mut lint = Self::of_schema(&profile.schema);
        let (generation, limits) = (&profile.job.spec.generation, &profile.job.spec.limits);
        let bytes = lint.shape.chars(Extent::Smallest);
        if bytes as u64 > limits.max_output_bytes {
            let problem =
                format!("the smallest answer has {bytes} bytes, and max_output_bytes is {}", limits.max_output_bytes);
            lint.findings.push(root_fault(problem, "require less, or raise the limit"));
        } else {
            let tokens = fewest_tokens(&canonical::write(&lint.shape.example(Extent::Smallest)));
            if tokens as u64 > generation.max_tokens {
                let problem = format!(
                    "the smallest answer has {tokens} tokens or more, and max_tokens is {}",
                    generation.max_tokens
                );
                lint.findings.push(root_fault(problem, "require less, or raise the budget"));
            }
        }
        if profile.job.input.envelope("x").len() as u64 > limits.max_input_bytes {
            lint.findings.push(root_fault("no input fits max_input_bytes".into(), "raise it"));
        }
        lint
    }

    pub fn faults(self) -> Vec<Finding> {
        self.findings.into_iter().filter(|finding| finding.severity == Severity::Fault).collect()
    }
}

/// Fails if the profile has a fault.
pub fn admit(profile: &Profile) -> Result<(), Unworkable> {
    let faults = Lint::of(profile).faults();
    if faults.is_empty() { Ok(()) } else { Err(Unworkable { name: profile.name(), faults }) }
}

/// Fails if the prompt leaves no room for the budget in a model's context, on any tokenizer.
pub fn admit_prompt(profile: &Profile, context_tokens: u32) -> Result<(), Unworkable> {
    let tokens = fewest_tokens(&profile.prompt) as u64 + profile.job.spec.generation.max_tokens;
    if tokens < context_tokens.into() {
        return Ok(());
    }
    let problem =
        format!("the prompt and the budget take {tokens} tokens or more, and the context has {context_tokens}");
    Err(Unworkable { name: profile.name(), faults: vec![root_fault(problem, "shorten the prompt")] })
}

/// A tokenizer splits a text into words and runs of punctuation before it merges anything. One mark may join the
/// word that follows it.
fn fewest_tokens(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let marks = text.split(|c: char| c.is_alphanumeric() || c.is_whitespace()).filter(|run| run.chars().count() > 1);
    words.count() + marks.count()
}

fn root_fault(problem: String, remedy: &str) -> Finding {
    Finding { severity: Severity::Fault, path: Place::default().to_string(), problem, remedy: remedy.into() }
}
