//! `mbongo-infer:v1` and the three `kaayu-cv-extract` profiles.

use mbongo_worker::{
    contract::{Code, Failure, Job, JobSpec, execution_spec, finish, input_commitment, preflight::Gate},
    ids::Sha256,
    profile::Profile,
};
use serde_json::Value;

use crate::fixtures::*;

fn profile(version: u64) -> Profile {
    let asset = |name| read(&format!("profiles/kaayu-cv-extract-v{version}/{name}"));
    let spec = JobSpec::parse(asset("job-spec.json").as_bytes()).unwrap();
    Profile::new(spec, "cv_text", &asset("prompt-template.txt"), &asset("output-schema.json")).unwrap()
}

/// Runs preflight on a worker that holds exactly what the job pins.
fn admit(job: &Job, cv_text: &str) -> Result<String, Failure> {
    let model = job.spec.model.artifact_sha256.parse().ok();
    let gate = Gate { jobs: std::slice::from_ref(job), runtime: &job.spec.runtime, model };
    let input = job.input.envelope(cv_text).into_bytes();
    Ok(gate.admit(&execution_spec::encode(job.digest), input_commitment(&input), &input)?.text)
}

fn verdict<T>(outcome: Result<T, Failure>) -> String {
    outcome.map_or_else(|failure| failure.code.to_string(), |_| "OK".into())
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_three_job_specs_have_their_published_bytes_and_digests() {
    for version in 1..=3 {
        let (vector, profile) = (load(&format!("inference/kaayu-cv-extract-v{version}")), profile(version));
        let Job { spec, digest, .. } = &profile.job;
        assert_eq!(JobSpec::parse(format!("{:#}", vector["job_spec"]).as_bytes()).as_ref(), Ok(spec));
        assert_eq!(vector["profile"], spec.name());
        assert_eq!(vector["job_spec_canonical"], spec.canonical());
        assert_eq!(unhex(&vector["job_spec_canonical_hex"]), spec.canonical().as_bytes());
        assert_eq!(*digest, get(&vector["job_spec_digest"]));
        assert_eq!(execution_spec::encode(*digest), unhex(&vector["execution_spec_hex"]));
        assert_eq!(execution_spec::decode(&unhex(&vector["execution_spec_hex"])), Ok(*digest));
        assert_eq!(Sha256::of(profile.prompt.as_bytes()), get(&vector["prompt_template_sha256"]));
        assert_eq!(Sha256::of(profile.schema.as_bytes()), get(&vector["output_schema_sha256"]));
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn bad_execution_specs_get_their_published_codes() {
    for case in cases(&load("inference/execution-spec-negative-v1")["cases"]) {
        let outcome = execution_spec::decode(&unhex(&case["execution_spec_hex"]));
        assert_eq!(case["expected_error"], verdict(outcome), "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn bad_job_specs_get_their_published_codes() {
    for case in cases(&load("inference/job-spec-negative-v1")["cases"]) {
        let outcome = JobSpec::parse(case["job_spec"].to_string().as_bytes());
        assert_eq!(case["expected"], verdict(outcome), "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_example_input_has_its_published_bytes_and_commitment() {
    let vector = load("inference/input-example-v1");
    let input = profile(1).job.input.encode(text(&vector["cv_text"])).unwrap();
    assert_eq!(input, unhex(&vector["canonical_bytes_hex"]));
    assert_eq!(input_commitment(&input), get(&vector["input_commitment"]));
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_corpus_is_admitted_and_its_three_negatives_are_refused() {
    let corpus = load("inference/synthetic-cv-corpus-v1");
    assert_eq!(cases(&corpus["negatives"]).len(), 3);
    for job in [1, 2, 3].map(|version| profile(version).job) {
        for cv_text in cases(&corpus["cases"]).iter().map(|case| text(&case["cv_text"])) {
            assert_eq!(admit(&job, cv_text).as_deref(), Ok(cv_text));
        }
        for case in cases(&corpus["negatives"]) {
            let repeated = || text(&case["cv_text_repeat"]["unit"]).repeat(get(&case["cv_text_repeat"]["count"]));
            let cv_text = case["cv_text"].as_str().map_or_else(repeated, str::to_owned);
            assert_eq!(case["expected_error"], verdict(admit(&job, &cv_text)), "{}", case["name"]);
        }
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn answers_canonicalise_or_fail_as_published() {
    let (vector, job) = (load("inference/output-canonicalization-v1"), profile(1).job);
    for spelling in ["raw_model_output", "raw_model_output_reordered"] {
        let result = finish(&job, text(&vector[spelling]).as_bytes()).unwrap();
        assert_eq!(result.as_str().as_bytes(), unhex(&vector["canonical_bytes_hex"]));
        assert_eq!(result.commitment(), get(&vector["output_commitment"]));
    }
    for case in cases(&vector["invalid"]) {
        let outcome = finish(&job, text(&case["raw_model_output"]).as_bytes());
        assert_eq!(case["expected_error"], verdict(outcome), "{}", case["name"]);
    }
}

/// Every copy of `value` in which one string or one array is one longer.
fn grown(value: &Value) -> Vec<Value> {
    let replaced = |index: &dyn Fn(&mut Value) -> &mut Value, part: &Value| -> Vec<Value> {
        let put = |part| {
            let mut copy = value.clone();
            *index(&mut copy) = part;
            copy
        };
        grown(part).into_iter().map(put).collect()
    };
    match value {
        Value::String(text) => vec![format!("{text}x").into()],
        Value::Array(items) => {
            let longer = [items.as_slice(), &items[..1]].concat().into();
            replaced(&|copy| &mut copy[0], &items[0]).into_iter().chain([longer]).collect()
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| replaced(&|copy| &mut copy[key], field)).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_maximal_answer_passes_and_nothing_larger_does() {
    let (job, published) = (profile(2).job, &load("inference/kaayu-cv-extract-v2")["maximal_legal_output"]);
    let maximal = load("inference/maximal-output-v2");
    let result = finish(&job, format!("{maximal:#}").as_bytes()).unwrap();
    assert_eq!(published["canonical_bytes"], result.as_str().len());
    assert_eq!(Sha256::of(result.as_str().as_bytes()), get(&published["canonical_hex_sha256"]));
    let codes: Vec<_> =
        grown(&maximal).iter().map(|answer| finish(&job, answer.to_string().as_bytes()).unwrap_err().code).collect();
    assert_eq!(codes, [Code::OutputSchemaInvalid; 20]);
}
