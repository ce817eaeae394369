//! A `llama-server` that costs nothing to start: a script that links its socket to a server in this process.
//! A token is a byte, and the answer is the scripted engine's.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    routing::{get, post},
};
use mbongo_worker::profile::Profile;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{net::UnixListener, process::Command};

use super::{answer_to, note_profile};

const SCRIPT: &str = r#"#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in
    --version) echo 'version: 1 (0000000)'; exit ;;
    -m) exit 1 ;;
    --host) ln -s "${0%/*}/server.sock" "$2"; exec sleep 600 ;;
  esac
  shift
done
"#;
/// A header with no tensors, and two keys.
const MODEL: &[u8] = b"GGUF\x03\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\
    \x14\0\0\0\0\0\0\0general.architecture\x08\0\0\0\x05\0\0\0\0\0\0\0llama\
    \x14\0\0\0\0\0\0\0llama.context_length\x04\0\0\0\0\x08\0\0";
/// The chat template puts the text between two of these.
const TEXT_MARK: char = '\u{1}';

type Hanging = Arc<Mutex<HashSet<String>>>;

pub struct StandIn {
    folder: TempDir,
    /// The texts that get no answer for as long as they are here.
    pub hanging: Hanging,
}

impl StandIn {
    pub fn start() -> Self {
        let (folder, hanging) = (TempDir::new().unwrap(), Hanging::default());
        let runtime = folder.path().join("llama-server");
        fs::write(&runtime, SCRIPT).unwrap();
        fs::set_permissions(runtime, fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(folder.path().join("model.gguf"), MODEL).unwrap();
        write_profile(folder.path(), &note_profile());

        let props = json!({
            "build_info": "b1-0000000", "model_path": "model.gguf", "total_slots": 1,
            "default_generation_settings": { "n_ctx": 2048 },
        });
        let router = Router::new()
            .route("/health", get(async || "ok"))
            .route("/props", get(move || std::future::ready(Json(props.clone()))))
            .route("/apply-template", post(apply_template))
            .route("/tokenize", post(tokenize))
            .route("/completion", post(complete))
            .with_state(hanging.clone());
        let listener = UnixListener::bind(folder.path().join("server.sock")).unwrap();
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { folder, hanging }
    }

    /// Makes a `serve` run `note:v1` on this engine.
    pub fn equip(&self, serve: &mut Command) {
        self.lend_engine(serve.args(["--preset", "plain", "--profile"]).arg(self.folder.path()));
    }

    /// Makes a `serve` run on this engine, and keep its cache and scratch folders here.
    pub fn lend_engine(&self, serve: &mut Command) {
        let folder = self.folder.path();
        serve.env("XDG_CACHE_HOME", folder).env("TMPDIR", folder);
        serve.arg("--runtime").arg(folder.join("llama-server")).arg("--model").arg(folder.join("model.gguf"));
    }
}

pub fn write_profile(folder: &Path, profile: &Profile) {
    let spec = &profile.job.spec;
    let manifest = json!({
        "format": 1, "id": spec.profile.id, "version": 1, "text_key": profile.job.input.text_key,
        "input_contract": spec.profile.input_contract, "output_contract": spec.profile.output_contract,
        "generation": spec.generation, "limits": spec.limits,
    });
    fs::write(folder.join("profile.toml"), toml::to_string(&manifest).unwrap()).unwrap();
    fs::write(folder.join("prompt.txt"), &*profile.prompt).unwrap();
    fs::write(folder.join("output-schema.json"), &*profile.schema).unwrap();
}

async fn apply_template(Json(request): Json<Value>) -> Json<Value> {
    let [system, user] = [0, 1].map(|index| request["messages"][index]["content"].as_str().unwrap());
    Json(json!({ "prompt": format!("{system}{TEXT_MARK}{user}{TEXT_MARK}") }))
}

async fn tokenize(Json(request): Json<Value>) -> Json<Value> {
    let tokens = request["content"].as_str().unwrap().bytes().map(|byte| json!({ "id": byte, "piece": [byte] }));
    Json(json!({ "tokens": tokens.collect::<Value>() }))
}

async fn complete(State(hanging): State<Hanging>, Json(request): Json<Value>) -> String {
    let prompt = String::from_utf8(serde_json::from_value(request["prompt"].clone()).unwrap()).unwrap();
    let text = prompt.split(TEXT_MARK).nth(1).unwrap_or_default();
    while hanging.lock().unwrap().contains(text) {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let content = if request["json_schema"].is_null() { String::new() } else { answer_to(&note_profile(), text) };
    format!("data: {}\n\n", json!({ "content": content, "stop": true, "tokens_predicted": 1 }))
}
