//! A profile without a policy gets the engine's own answer, and nothing else.

use std::{fs, num::NonZeroUsize, path::Path, process::Stdio, time::Duration};

use mbongo_worker::{
    contract::{self, Code, Failure},
    engine::{Fault, Instance, Llama, Options, Preset, Runner},
    profile::Profile,
    provision::Setup,
};
use serde_json::{Value, json};

use crate::{NOTE_SCHEMA, answer, custom, engine, note, runner};

const TEXT: &str = "The ferry to Hull leaves at noon, and the ferry to Hull is full.";

/// An engine that serves `profile` alone.
fn serving(engine: &Llama, profile: &Profile, cache: &Path) -> Llama {
    let setup = Setup { profiles: vec![profile.clone()], ..engine.setup().clone() };
    Llama::new(setup, Options { threads: NonZeroUsize::new(1), cache: Some(cache.into()), ..Options::default() })
}

/// What a `llama-server` that we do not drive writes for `profile`, and its count of tokens.
async fn engines_own_answer(engine: &Llama, profile: &Profile) -> (String, u64) {
    let dir = tempfile::tempdir().unwrap();
    let socket = dir.path().join("own.sock");
    let mut command = tokio::process::Command::new(&engine.setup().runtime.server);
    command.arg("--model").arg(&engine.setup().model.path).arg("--host").arg(&socket);
    command.args("--ctx-size 512 --threads 1 --parallel 1 --flash-attn off --no-warmup".split(' '));
    let _server = command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let client = reqwest::Client::builder().no_proxy().unix_socket(socket).build().unwrap();
    while !client.get("http://engine/health").send().await.is_ok_and(|reply| reply.status().is_success()) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let post = async |route: &str, body: String| -> Value {
        client.post(format!("http://engine/{route}")).body(body).send().await.unwrap().json().await.unwrap()
    };
    let messages = json!([{ "role": "system", "content": profile.prompt }, { "role": "user", "content": TEXT }]);
    let prompt = &post("apply-template", json!({ "messages": messages }).to_string()).await["prompt"];
    // The prompt is split into the same batches as ours, so that rounding cannot tell the two apart.
    let (prefix, _) = prompt.as_str().unwrap().split_once(TEXT).unwrap();
    post("completion", json!({ "prompt": prefix, "n_predict": 1 }).to_string()).await;
    // Written as text, since a `Value` would sort the schema's properties.
    let request = format!(r#"{{"prompt":{prompt},"temperature":0,"n_predict":100,"json_schema":{}}}"#, profile.schema);
    let reply = post("completion", request).await;
    (reply["content"].as_str().unwrap().to_owned(), reply["tokens_predicted"].as_u64().unwrap())
}

#[tokio::test]
async fn the_answer_and_its_charge_are_the_engines_own() {
    let engine = engine(None).await;
    let (profile, mut runner) = (note(&engine), Runner::new(engine.clone(), Preset::Exact));
    let (written, tokens) = engines_own_answer(&engine, &profile).await;
    let outcome = runner.run(&profile, TEXT).await;
    assert_eq!(outcome.result.unwrap().as_str(), contract::finish(&profile.job, written.as_bytes()).unwrap().as_str());
    assert_eq!(u64::from(outcome.usage.unwrap().output_tokens), tokens);

    // Whitespace counts too, so a budget that ends before the closing brace is not enough.
    let needed = runner.session().await.unwrap().count_tokens(written.trim_end()).await.unwrap() as u64;
    let outcome = runner.run(&custom(&engine, &profile.prompt, NOTE_SCHEMA, needed - 2), TEXT).await;
    assert_eq!(Failure::from(outcome.result.unwrap_err()), Code::OutputNotJson.because("token budget"));
}

#[tokio::test]
async fn a_stored_tuning_cannot_put_it_on_a_quantised_cache() {
    let cache = tempfile::tempdir().unwrap();
    let with_policies = engine(Some(cache.path())).await;
    let chosen = with_policies.prepare().await.unwrap();
    for file in fs::read_dir(cache.path().join("tunings")).unwrap().map(|file| file.unwrap().path()) {
        fs::write(&file, fs::read_to_string(&file).unwrap().replacen(&chosen.to_string(), "lean", 1)).unwrap();
    }
    assert_eq!(engine(Some(cache.path())).await.prepare().await, Ok(Preset::Lean));

    let profile = note(&with_policies);
    let without = serving(&with_policies, &profile, cache.path());
    let mut runner = Runner::new(without.clone(), without.prepare().await.unwrap());
    let flags = fs::read_to_string(format!("/proc/{}/cmdline", runner.session().await.unwrap().pid())).unwrap();
    assert!(flags.replace('\0', " ").contains("--cache-type-k f16 --cache-type-v f16"), "{flags}");
    let forced = Runner::new(without, Preset::Lean).run(&profile, TEXT).await;
    assert!(matches!(forced.result, Err(Fault::Engine(cause)) if cause.contains("must not run on the preset lean")));
}

#[tokio::test]
async fn the_servers_own_sampler_defaults_change_no_answer() {
    let engine = engine(None).await;
    let profile = note(&engine);
    let expected = answer(&mut runner(&engine), &profile, TEXT).await;

    // Flags set the same defaults that a GGUF or a system-wide file does.
    let defaults = "--repeat-penalty 9 --presence-penalty 5 --mirostat 2 --xtc-probability 1 --xtc-threshold 0.001 \
        --dry-multiplier 9 --dynatemp-range 3 --ignore-eos --logit-bias 18-50";
    let dir = tempfile::tempdir().unwrap();
    let wrapper = dir.path().join("llama-server");
    let script = format!("#!/bin/sh\nexec '{}' \"$@\" {defaults}\n", engine.setup().runtime.server.display());
    // Written by another process: a test that forks meanwhile would hold our handle open, and the file busy.
    let write = ["-c", r#"printf %s "$0" > "$1" && chmod +x "$1""#, &script, wrapper.to_str().unwrap()];
    assert!(std::process::Command::new("sh").args(write).status().unwrap().success());
    let mut setup = engine.setup().clone();
    setup.runtime.server = wrapper;
    let options = Options { threads: NonZeroUsize::new(1), cache: Some(dir.path().into()), ..Options::default() };
    let session = Llama::new(setup, options).session(Preset::Lean).await.unwrap();
    let written = session.infer(&profile, TEXT, &Default::default()).await.unwrap().text;
    assert_eq!(contract::finish(&profile.job, written.as_bytes()).unwrap().as_str(), expected);
}

#[tokio::test]
async fn an_unsigned_integer_comes_from_the_engines_grammar() {
    let engine = engine(None).await;
    let schema = r#"{"type": "object", "required": ["n"], "additionalProperties": false,
        "properties": {"n": {"type": "integer", "minimum": 1, "maximum": 9}}}"#;
    let result = answer(&mut runner(&engine), &custom(&engine, "Count.", schema, 60), "Three pears.").await;
    assert!(serde_json::from_str::<Value>(&result).unwrap()["n"].is_u64());
}
