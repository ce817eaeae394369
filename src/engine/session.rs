//! One running `llama-server`, which answers one task at a time for any of its profiles.

use std::{collections::HashMap, sync::Arc, time::Instant};

use async_trait::async_trait;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, watch};

use super::{
    Activity, Answer, Fault, Instance, Llama, Preset, Progress, STALL_TIMEOUT, Usage,
    api::{Api, Request, Sampling},
    live::Live,
    prefix::{Frame, Prefixes},
    process::Process,
    server::LlamaServer,
    stall::stalled,
};
use crate::{
    contract::Code,
    decode::{self, Decoded, Prompt, Task, ids},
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
        tokio::select! {
            evaluated = evaluate => evaluated,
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
        let (started, spec) = (Instant::now(), &profile.job.spec);
        let (schema, frame) = (self.policy_schema(profile)?, self.frame(slot, profile).await?);
        let task = Task {
            prefix: &frame.prefix,
            text,
            text_tokens: &self.api.tokenize(text).await?,
            suffix: &frame.suffix,
            context: self.context_tokens(),
            max_tokens: spec.generation.max_tokens as usize,
            max_bytes: spec.limits.max_output_bytes as usize,
        };
        let input_tokens = admit(&task)?;
        progress.send_replace(Progress { input_tokens, output_tokens: 0 });
        self.load(slot, profile, progress).await?;
        let load_ms = started.elapsed().as_millis() as u64;

        let live = Live::new(&self.api, Sampling::of(&spec.generation), progress, &frame.prefix);
        let Decoded { text, tokens, cut_off } = match schema {
            Some(schema) => decode::decode(&live, &schema, &task).await?,
            None => generate(&live, &profile.schema, &task).await?,
        };
        let prefill_ms = load_ms + live.prefill_ms();
        let decode_ms = (started.elapsed().as_millis() as u64).saturating_sub(prefill_ms);
        Ok(Answer { text, usage: Usage { input_tokens, output_tokens: tokens as u32, prefill_ms, decode_ms, cut_off } })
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

/// One completion under the grammar that the engine makes of the schema's own text. The engine chooses every token,
/// and each counts against the budget.
async fn generate(live: &Live<'_>, schema: &str, task: &Task<'_>) -> Result<Decoded, Fault> {
    let tokens = [task.prefix, &ids(task.text_tokens), task.suffix].concat();
    let json_schema = Some(serde_json::from_str::<&RawValue>(schema).expect("a profile's schema is JSON"));
    let request = Request { n_predict: task.max_tokens, json_schema, ..Request::default() };
    let completion = live.complete(Prompt { tokens: &tokens, read: tokens.len() }, request).await?;
    Ok(Decoded { text: completion.text, tokens: completion.tokens, cut_off: completion.hit_limit })
}
