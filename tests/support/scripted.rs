//! An engine that does as it is told, with no process behind it. It runs on a paused clock too.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use async_trait::async_trait;
use mbongo_worker::{
    contract::{Code, Failure, JobSpec, RuntimeSpec},
    engine::{Answer, Engine, Fault, Instance, Progress, Usage},
    ids::{Hash, Sha256, blake3_of},
    profile::Profile,
};
use serde_json::{Value, json};
use tokio::{
    sync::{SetOnce, watch},
    time::sleep,
};

/// What the engine does with one text.
#[derive(Debug, Clone)]
pub enum Act {
    /// Writes [`answer_to`] the text, in this many tokens with this pause before each.
    Answer(u32, Duration),
    /// Writes this, valid or not.
    Say(String),
    /// Runs out of tokens in the middle of the answer.
    CutOff,
    /// Writes one token and is killed.
    Die,
    /// Writes one token, then nothing, and stays alive.
    Stall,
    /// Breaks the protocol, and stays alive.
    Garble,
    Panic,
}

impl Act {
    pub const INSTANT: Self = Self::Answer(0, Duration::ZERO);
}

type Director = dyn FnMut(&str) -> Act + Send;

pub struct Script {
    act: Arc<Mutex<Director>>,
    pub load_time: Duration,
    pub dies_at_start: bool,
    pub preset: String,
    /// A preset with which no process starts.
    pub broken_preset: Option<String>,
    pub memory_bytes: u64,
    /// While set, measuring the files fails with this code.
    pub drift: Option<Code>,
    touches: u64,
    /// How many texts and how many processes were begun.
    pub calls: u64,
    pub starts: u32,
    instances: Vec<Weak<Process>>,
}

#[derive(Clone)]
pub struct Scripted {
    spec: Arc<JobSpec>,
    script: Arc<Mutex<Script>>,
}

impl Scripted {
    /// An instant engine that passes for the model and runtime of this profile.
    pub fn new(profile: &Profile) -> Self {
        let script = Script {
            act: Arc::new(Mutex::new(|_: &str| Act::INSTANT)),
            load_time: Duration::ZERO,
            dies_at_start: false,
            preset: "plain".into(),
            broken_preset: None,
            memory_bytes: 100 << 20,
            drift: None,
            touches: 0,
            calls: 0,
            starts: 0,
            instances: Vec::new(),
        };
        Self { spec: Arc::new(profile.job.spec.clone()), script: Arc::new(Mutex::new(script)) }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Decides what becomes of each text from now on. Probes come this way too.
    pub fn on_text(&self, act: impl FnMut(&str) -> Act + Send + 'static) {
        self.script().act = Arc::new(Mutex::new(act));
    }

    /// Changes the files, for the worse or back to the pinned ones.
    pub fn drift(&self, code: Option<Code>) {
        let mut script = self.script();
        (script.drift, script.touches) = (code, script.touches + 1);
    }

    pub fn kill(&self) {
        self.alive().iter().for_each(|process| process.exit("engine exited: signal 9"));
    }

    pub fn alive(&self) -> Vec<Arc<Process>> {
        let processes = self.script().instances.iter().filter_map(Weak::upgrade).collect::<Vec<_>>();
        processes.into_iter().filter(|process| !process.exit.initialized()).collect()
    }

    fn drifted(&self, codes: [Code; 2]) -> Result<(), Failure> {
        self.script()
            .drift
            .filter(|code| codes.contains(code))
            .map_or(Ok(()), |code| Err(code.because("scripted drift")))
    }
}

#[async_trait]
impl Engine for Scripted {
    fn stamp(&self) -> Hash {
        Hash(blake3_of(&[&self.script().touches.to_le_bytes()]))
    }

    async fn measure_runtime(&self) -> Result<RuntimeSpec, Failure> {
        self.drifted([Code::UnsupportedRuntime, Code::RuntimeRevisionMismatch]).map(|()| self.spec.runtime.clone())
    }

    async fn measure_model(&self) -> Result<Sha256, Failure> {
        self.drifted([Code::ModelNotFound, Code::ModelDigestMismatch])
            .map(|()| self.spec.model.artifact_sha256.parse().unwrap())
    }

    fn preferred_preset(&self, _: &[Profile]) -> String {
        self.script().preset.clone()
    }

    async fn start(&self, preset: &str, _: &[Profile]) -> Result<Arc<dyn Instance>, Failure> {
        let (process, load_time) = {
            let mut script = self.script();
            script.starts += 1;
            let process = Arc::new(Process { engine: self.clone(), pid: script.starts, exit: SetOnce::new() });
            script.instances.retain(|instance| instance.strong_count() > 0);
            script.instances.push(Arc::downgrade(&process));
            (process, script.load_time)
        };
        let broken = self.script().broken_preset.as_deref() == Some(preset);
        if broken || self.script().dies_at_start {
            process.exit("engine exited: status 1");
        }
        match tokio::time::timeout(load_time, process.exited()).await {
            Ok(cause) => Err(Code::InferenceFailed.because(cause)),
            Err(_) => Ok(process),
        }
    }
}

pub struct Process {
    engine: Scripted,
    pid: u32,
    exit: SetOnce<String>,
}

impl Process {
    fn exit(&self, cause: &str) {
        let _ = self.exit.set(cause.to_owned());
    }

    async fn perform(&self, act: Act, answer: String, progress: &watch::Sender<Progress>) -> Result<Answer, Fault> {
        let token = || progress.send_modify(|progress| progress.output_tokens += 1);
        let said = |text: String, cut_off| {
            let usage = Usage { input_tokens: 100, output_tokens: 20, prefill_ms: 0, decode_ms: 0, cut_off };
            Ok(Answer { text, usage, trail: None })
        };
        match act {
            Act::Answer(tokens, pause) => {
                for _ in 0..tokens {
                    sleep(pause).await;
                    token();
                }
                said(answer, false)
            }
            Act::Say(text) => said(text, false),
            Act::CutOff => said(answer[..answer.len() - 1].to_owned(), true),
            Act::Garble => Err(Fault::Engine("the engine's stream is not valid".into())),
            Act::Panic => std::panic::resume_unwind(Box::new("scripted panic")),
            Act::Die | Act::Stall => {
                token();
                if matches!(act, Act::Die) {
                    self.exit("engine exited: signal 9");
                }
                std::future::pending().await
            }
        }
    }
}

#[async_trait]
impl Instance for Process {
    async fn warm(&self) -> Result<(), Fault> {
        Ok(())
    }

    async fn infer(&self, profile: &Profile, text: &str, progress: &watch::Sender<Progress>) -> Result<Answer, Fault> {
        let act = {
            let mut script = self.engine.script();
            script.calls += 1;
            script.act.clone()
        };
        let act = (act.lock().unwrap())(text);
        tokio::select! {
            biased;
            _ = self.exited() => Err(Fault::Engine("the engine's stream broke off".into())),
            answer = self.perform(act, answer_to(profile, text), progress) => answer,
        }
    }

    async fn exited(&self) -> String {
        self.exit.wait().await.clone()
    }

    async fn stop(&self) {
        self.exit("engine exited: signal 15");
    }

    fn pid(&self) -> u32 {
        self.pid
    }

    fn memory_bytes(&self) -> Option<u64> {
        Some(self.engine.script().memory_bytes)
    }
}

/// The smallest answer that the profile's schema allows, with the start of the text in its free strings.
pub fn answer_to(profile: &Profile, text: &str) -> String {
    fn least(schema: &Value, text: &str) -> Value {
        match schema["type"].as_str() {
            _ if schema["enum"].is_array() => schema["enum"][0].clone(),
            Some("object") => schema["properties"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, field)| (key.clone(), least(field, text)))
                .collect(),
            Some("array") => json!([]),
            Some("integer") => json!(0),
            _ if schema["pattern"].is_string() => json!(""),
            _ => text.chars().take(schema["maxLength"].as_u64().unwrap_or(40) as usize).collect::<String>().into(),
        }
    }
    least(&serde_json::from_str(&profile.schema).unwrap(), text).to_string()
}
