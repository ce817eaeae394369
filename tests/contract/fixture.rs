//! The small job of `vectors/one-task.json`, and a seeded runner for properties.

use mbongo_worker::{
    contract::{Code, Failure, Job, JobSpec},
    profile::Profile,
};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub fn vector() -> Value {
    serde_json::from_str(include_str!("../../vectors/one-task.json")).unwrap()
}

pub fn job() -> Job {
    let given = &vector()["given"];
    let spec = JobSpec::parse(given["job_spec"].to_string().as_bytes()).unwrap();
    let [text_key, prompt, schema] = ["text_key", "prompt", "output_schema"].map(|key| given[key].as_str().unwrap());
    Profile::new(spec, text_key, prompt, schema).unwrap().job
}

pub fn code<T>(outcome: Result<T, Failure>) -> Option<Code> {
    outcome.err().map(|failure| failure.code)
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
