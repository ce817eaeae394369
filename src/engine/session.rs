//! One running `llama-server`, which answers one task at a time for any of its profiles.

use std::{collections::HashMap, sync::Arc, time::Instant};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::{Mutex, watch};

use super::{
    Activity, Answer, Fault, Instance, Llama, Preset, Progress, STALL_TIMEOUT, Usage,
    api::{Api, Sampling},
    live::Live,
    prefix::{Frame, Prefixes},
    process::Process,
    server::LlamaServer,
    stall::stalled,
    writer::Writer,
};
use crate::{
    contract::{Code, JobSpec},
    decode::{
        self, Decoded, Task, Token,
        audit::{Comparison, audit_reading, audit_writing},
    },
    profile::{Profile, schema::Schema},
};

/// Tokens of context that the engine keeps for itself.
const CONTEXT_MARGIN: usize = 4;

pub struct Session {
    engine: Llama,
    preset: Preset,
    process: Process,
    api: Api,
    context: usize,
    prefixes: Prefixes,
    slot: Mutex<Slot>,
}

/// What is known of the engine's cache. Whoever holds it has the engine to itself.
#[derive(Default)]
struct Slot {
    frames: HashMap<Arc<str>, Arc<Frame>>,
    /// The prompt with which the cache starts.
    holds: Option<Arc<str>>,
}

/// A task whose prompt is loaded.
struct Begun<'a> {
    live: Live<'a>,
    policy: Option<Arc<Schema>>,
    frame: Arc<Frame>,
    text: &'a str,
    text_tokens: Vec<Token>,
    spec: &'a JobSpec,
    context: usize,
}

impl Begun<'_> {
    fn task(&self) -> Task<'_> {
        Task {
            prefix: &self.frame.prefix,
            text: self.text,
            text_tokens: &self.text_tokens,
            suffix: &self.frame.suffix,
            context: self.context,
            max_tokens: self.spec.generation.max_tokens as usize,
            max_bytes: self.spec.limits.max_output_bytes as usize,
        }
    }
}

impl Session {
    pub(super) fn new(
        engine: Llama,
        preset: Preset,
        LlamaServer { process, api }: LlamaServer,
        context: usize,
    ) -> Self {
        Self { prefixes: engine.prefixes(preset), engine, preset, process, api, context, slot: Mutex::default() }
    }

    /// The most tokens that the engine holds at once.
    pub fn context_tokens(&self) -> usize {
        self.context.saturating_sub(CONTEXT_MARGIN)
    }

    /// The tokens of a text that is an input or an answer.
    pub async fn count_tokens(&self, text: &str) -> Result<usize, Fault> {
        Ok(self.api.tokenize(text).await?.len())
    }

    /// The tokens of the chat template and the profile's prompt, without an input.
    pub async fn prompt_tokens(&self, profile: &Profile) -> Result<usize, Fault> {
        let frame = self.frame(&mut *self.slot.lock().await, profile).await?;
        Ok(frame.prefix.len() + frame.suffix.len())
    }

    async fn frame(&self, slot: &mut Slot, profile: &Profile) -> Result<Arc<Frame>, Fault> {
        if !slot.frames.contains_key(&profile.prompt) {
            slot.frames.insert(profile.prompt.clone(), Arc::new(Frame::new(&self.api, &profile.prompt).await?));
        }
        Ok(slot.frames[&profile.prompt].clone())
    }

    async fn load(&self, slot: &mut Slot, profile: &Profile, progress: &watch::Sender<Progress>) -> Result<(), Fault> {
        let frame = self.frame(slot, profile).await?;
        let held = slot.holds.take().as_ref() == Some(&profile.prompt);
        self.prefixes.load(&self.api, &frame.prefix, held, || progress.send_modify(|_| ())).await?;
        slot.holds = Some(profile.prompt.clone());
        Ok(())
    }

    /// Evaluates a profile's prompt ahead of its first task, unless it has been saved before.
    pub async fn evaluate_prompt(&self, profile: &Profile) -> Result<(), Fault> {
        let progress = watch::Sender::new(Progress::default());
        let evaluate = async {
            let slot = &mut *self.slot.lock().await;
            let frame = self.frame(slot, profile).await?;
            let settled = frame.prefix.len() >= self.context_tokens() || self.prefixes.has(&frame.prefix);
            if settled { Ok(()) } else { self.load(slot, profile, &progress).await }
        };
        self.unless_stalled(&progress, evaluate).await
    }

    /// Admits a text, and leaves the profile's prompt in the engine's cache.
    async fn begin<'a>(
        &'a self,
        slot: &mut Slot,
        profile: &'a Profile,
        text: &'a str,
        progress: &'a watch::Sender<Progress>,
    ) -> Result<Begun<'a>, Fault> {
        let (policy, frame, spec) = (self.policy_schema(profile)?, self.frame(slot, profile).await?, &profile.job.spec);
        let live = Live::new(&self.api, Sampling::of(&spec.generation), progress, &frame.prefix);
        let text_tokens = self.api.tokenize(text).await?;
        let begun = Begun { live, policy, frame, text, text_tokens, spec, context: self.context_tokens() };
        progress.send_replace(Progress { input_tokens: admit(&begun.task())?, output_tokens: 0 });
        self.load(slot, profile, progress).await?;
        Ok(begun)
    }

    /// Answers `text` again, led by the answer that is claimed for it.
    pub async fn audit(
        &self,
        profile: &Profile,
        text: &str,
        claim: &Value,
        trail: Option<&str>,
    ) -> Result<Comparison, Fault> {
        let progress = watch::Sender::new(Progress::default());
        self.unless_stalled(&progress, async {
            let slot = &mut *self.slot.lock().await;
            let begun = self.begin(slot, profile, text, &progress).await?;
            let (live, task) = (&begun.live, begun.task());
            Ok(match &begun.policy {
                Some(schema) => audit_reading(live, schema, &task, claim).await?,
                None => audit_writing(live, &Writer::new(live, &profile.schema, &task), &task, claim, trail).await?,
            })
        })
        .await
    }

    async fn unless_stalled<T>(
        &self,
        progress: &watch::Sender<Progress>,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        tokio::select! {
            done = work => done,
            cause = stalled(progress.subscribe(), || self.activity(), STALL_TIMEOUT) => Err(Fault::Engine(cause)),
        }
    }

    /// The schema of a profile with a policy. Any other is answered by the engine alone, on a 16-bit cache.
    fn policy_schema(&self, profile: &Profile) -> Result<Option<Arc<Schema>>, Fault> {
        let schema = self.engine.schema(profile).map_err(Fault::Task)?;
        // `tune` asks a question of its own, which no job spec names, under every preset.
        let is_served = self.engine.profiles().iter().any(|served| served.job.digest == profile.job.digest);
        if schema.is_none() && is_served && self.preset.is_quantised() {
            return Err(Fault::Engine(format!("{} must not run on the preset {}", profile.name(), self.preset)));
        }
        Ok(schema)
    }
}

#[async_trait]
impl Instance for Session {
    async fn warm(&self) -> Result<(), Fault> {
        let profiles = self.engine.profiles();
        // Few tasks ask for an older version, so its prompt waits for the first that does.
        for profile in profiles.iter().filter(|profile| !profiles.iter().any(|other| other.supersedes(profile))) {
            self.evaluate_prompt(profile).await?;
        }
        Ok(())
    }

    async fn infer(&self, profile: &Profile, text: &str, progress: &watch::Sender<Progress>) -> Result<Answer, Fault> {
        let slot = &mut *self.slot.lock().await;
        let started = Instant::now();
        let begun = self.begin(slot, profile, text, progress).await?;
        let load_ms = started.elapsed().as_millis() as u64;

        let (live, task, input_tokens) = (&begun.live, begun.task(), progress.borrow().input_tokens);
        let (Decoded { text, tokens, cut_off }, trail) = match &begun.policy {
            Some(schema) => (decode::decode(live, schema, &task).await?, None),
            None => Writer::new(live, &profile.schema, &task)
                .answer(&task)
                .await
                .map(|(answer, trail)| (answer, Some(trail)))?,
        };
        let prefill_ms = load_ms + live.prefill_ms();
        let decode_ms = (started.elapsed().as_millis() as u64).saturating_sub(prefill_ms);
        let usage = Usage { input_tokens, output_tokens: tokens as u32, prefill_ms, decode_ms, cut_off };
        Ok(Answer { text, usage, trail })
    }

    async fn exited(&self) -> String {
        self.process.exited().await
    }

    async fn stop(&self) {
        self.process.stop().await;
    }

    fn pid(&self) -> u32 {
        self.process.pid()
    }

    fn memory_bytes(&self) -> Option<u64> {
        self.process.memory_bytes()
    }

    fn activity(&self) -> Option<Activity> {
        Some(Activity { awaited: self.api.awaited(), cpu_time: self.process.cpu_time()? })
    }
}

/// The prompt's tokens, if they leave room for the whole budget.
fn admit(task: &Task<'_>) -> Result<u32, Fault> {
    let Task { prefix, text_tokens, suffix, context, max_tokens, .. } = *task;
    let (input, fixed) = (text_tokens.len(), prefix.len() + suffix.len());
    let room = context.saturating_sub(fixed + max_tokens);
    if input > room {
        let cause = format!("the text has {input} tokens and the model's context has room for {room}");
        return Err(Fault::Task(Code::InputTooLarge.because(cause)));
    }
    Ok((fixed + input) as u32)
}
