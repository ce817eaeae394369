//! The order of the eight steps, and negative controls which show that each check earns its place.

use mbongo_worker::{
    contract::{
        Code::{self, *},
        Failure, Job, RuntimeSpec, execution_spec, input_commitment,
        preflight::{self, Gate},
    },
    ids::{Commitment, Sha256, SpecDigest},
};

use crate::fixture::{code, job};

/// A worker and a task for it, which pass until a fault is put in.
struct Case {
    jobs: [Job; 1],
    runtime: RuntimeSpec,
    model: Option<Sha256>,
    execution_spec: Vec<u8>,
    committed: Commitment,
    input: Vec<u8>,
}

type Fault = fn(&mut Case);

/// The one check that a control gate leaves out.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Blind {
    Version,
    Digest,
    Runtime,
    Model,
}

impl Case {
    fn sound() -> Self {
        let job = job();
        let input = job.input.encode("A note.").unwrap();
        Self {
            runtime: job.spec.runtime.clone(),
            model: job.spec.model.artifact_sha256.parse().ok(),
            execution_spec: execution_spec::encode(job.digest),
            committed: input_commitment(&input),
            input,
            jobs: [job],
        }
    }

    /// Files the spec under its true digest, and has the task name that.
    fn refile(&mut self) {
        self.jobs[0].digest = self.jobs[0].spec.digest();
        self.execution_spec = execution_spec::encode(self.jobs[0].digest);
    }

    fn real_gate(&self) -> Result<String, Failure> {
        let gate = Gate { jobs: &self.jobs, runtime: &self.runtime, model: self.model };
        gate.admit(&self.execution_spec, self.committed, &self.input).map(|admitted| admitted.text)
    }

    fn blind_gate(&self, blind: Blind) -> Result<String, Failure> {
        let unless = |skipped, check: Result<(), Failure>| if blind == skipped { Ok(()) } else { check };
        unless(Blind::Version, execution_spec::decode(&self.execution_spec).map(drop))?;
        let digest = SpecDigest(*self.execution_spec.last_chunk().unwrap());
        let Job { spec, input, .. } = preflight::find_job(&self.jobs, digest)?;
        unless(Blind::Digest, preflight::check_digest(spec, digest))?;
        spec.validate()?;
        unless(Blind::Runtime, preflight::check_runtime(spec, &self.runtime))?;
        unless(Blind::Model, preflight::check_model(spec, self.model))?;
        preflight::check_commitment(&self.input, self.committed)?;
        input.decode(spec, &self.input)
    }
}

/// Faults pile up from the last step to the first, so each must win over all that come after it.
#[test]
fn the_first_failing_step_decides() {
    let faults: [(Fault, Code); 11] = [
        (|case| (case.input, case.committed) = (b"{}".into(), input_commitment(b"{}")), InvalidInputFormat),
        (|case| case.committed.0[0] ^= 1, InputCommitmentMismatch),
        (|case| case.model = Some(Sha256::of(b"other")), ModelDigestMismatch),
        (|case| case.model = None, ModelNotFound),
        (|case| case.runtime.commit = "0".repeat(40), RuntimeRevisionMismatch),
        (|case| case.runtime.mode = "llama-cli".into(), UnsupportedRuntime),
        (
            |case| {
                case.jobs[0].spec.generation.max_tokens = 0;
                case.refile();
            },
            InvalidGenerationParameters,
        ),
        (|case| case.jobs[0].spec.generation.seed += 1, JobSpecDigestMismatch),
        (|case| case.execution_spec[46] ^= 1, JobSpecNotFound),
        (|case| case.execution_spec[14] = b'2', UnsupportedInferenceSpecVersion),
        (|case| case.execution_spec[0] = b'x', MalformedExecutionSpec),
    ];
    let mut case = Case::sound();
    assert_eq!(case.real_gate().as_deref(), Ok("A note."));
    for (fault, expected) in faults {
        fault(&mut case);
        assert_eq!(code(case.real_gate()), Some(expected));
    }
}

#[test]
fn each_blind_gate_accepts_one_case_that_the_real_gate_refuses() {
    let controls: [(Blind, Fault, Code); 4] = [
        (Blind::Digest, |case| case.jobs[0].spec.generation.temperature_milli = 200, JobSpecDigestMismatch),
        (Blind::Version, |case| case.execution_spec[14] = b'2', UnsupportedInferenceSpecVersion),
        (Blind::Runtime, |case| case.runtime.revision = "v9.9.9".into(), RuntimeRevisionMismatch),
        (Blind::Model, |case| case.model = Some(Sha256::of(b"other")), ModelDigestMismatch),
    ];
    for (blind_to_it, fault, expected) in controls {
        let mut case = Case::sound();
        fault(&mut case);
        assert_eq!(code(case.real_gate()), Some(expected));
        for (blind, ..) in controls {
            assert_eq!(code(case.blind_gate(blind)), (blind != blind_to_it).then_some(expected), "{blind:?}");
        }
    }
}
