//! Chooses a preset by measurement. Each one answers a built-in question whose answer is known; the fastest
//! wins, unless it gets less of that answer right than the plain settings do.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::Instant,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

use super::{Fault, Llama, Preset, Runner};
use crate::{contract::Failure, files, ids::Sha256, profile::Profile};

const FORMAT: u32 = 1;
/// Presets are listed from the leanest, and a later one must be this much faster, which noise is not.
const WORTHWHILE_GAIN: f64 = 1.15;

const INSTRUCTION: &str = "Copy the item and the city of an order into JSON.\n";
const EXAMPLE: &str = "Order: ship one desk lamp to Oslo.\n{\"item\": \"desk lamp\", \"city\": \"Oslo\"}\n";
const SCHEMA: &str = r#"{"type": "object", "required": ["item", "city"], "additionalProperties": false, "properties": {
    "item": {"type": "string", "maxLength": 24}, 
    "city": {"enum": ["Oslo", "Lisbon", "Manila", "Nairobi", "Toronto"]}}}"#;
/// A text, its item and its city.
const QUESTIONS: [(&str, &str, &str); 4] = [
    ("Order: ship one oak table to Lisbon.", "oak table", "Lisbon"),
    ("Order: the office in Nairobi has moved, and needs one paper shredder by Friday.", "paper shredder", "Nairobi"),
    ("Order: please send one copper kettle, well packed, to our new shop in Toronto.", "copper kettle", "Toronto"),
    ("Order: one garden hose. The buyer lives in Manila and pays on delivery.", "garden hose", "Manila"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Two presets on one question.
    Short,
    /// Every preset on every question, behind a prompt as long as the served ones.
    Full,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub preset: Preset,
    pub ms: u64,
    /// How many fields of the known answers it got right.
    pub right: usize,
    pub asked: usize,
    /// Why it gave no answer, as when the runtime lacks a kernel.
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tuning {
    format: u32,
    pub preset: Preset,
    pub trials: Vec<Trial>,
}

/// The preset that was last chosen for this CPU, runtime and model.
pub(super) fn stored(engine: &Llama) -> Option<Preset> {
    let tuning: Tuning = serde_json::from_slice(&fs::read(path(engine)?).ok()?).ok()?;
    (tuning.format == FORMAT).then_some(tuning.preset)
}

pub(super) async fn stored_or_short(engine: &Llama) -> Result<Preset, Failure> {
    // Hosts that start together take turns, or they would time each other and disagree.
    let lock = path(engine).and_then(|path| File::create(path.with_extension("lock")).ok());
    let _turn = tokio::task::spawn_blocking(move || lock.filter(|file| file.lock().is_ok())).await;
    if let Some(preset) = stored(engine) {
        return Ok(preset);
    }
    tracing::info!("timing engine presets, once for this CPU, runtime and model");
    let tuning = measure(engine, Depth::Short, |trial| tracing::info!(?trial, "timed a preset")).await?;
    if let Err(error) = store(engine, &tuning) {
        tracing::warn!(%error, "cannot store the chosen preset");
    }
    Ok(tuning.preset)
}

pub fn store(engine: &Llama, tuning: &Tuning) -> anyhow::Result<()> {
    let path = path(engine).context("cannot write to the cache folder")?;
    Ok(files::write_atomic(&path, &serde_json::to_vec_pretty(tuning)?)?)
}

fn path(engine: &Llama) -> Option<PathBuf> {
    Some(engine.cache_dir("tunings")?.join(format!("{}.json", engine.machine())))
}

pub async fn measure(engine: &Llama, depth: Depth, mut report: impl FnMut(&Trial)) -> Result<Tuning, Failure> {
    let (presets, questions) = match depth {
        Depth::Short => (&[Preset::Lean, Preset::Flash][..], &QUESTIONS[..1]),
        Depth::Full => (Preset::VARIANTS, &QUESTIONS[..]),
    };
    let profile = known_answer_profile(engine, depth)?;
    let mut trials: Vec<Trial> = Vec::new();
    for &preset in Preset::VARIANTS {
        // The plain settings cannot do better than a perfect score.
        let needed = preset == Preset::Plain && choose(&trials).is_none_or(|best| best.right < best.asked);
        if presets.contains(&preset) || needed {
            let trial = trial(engine, preset, &profile, questions).await;
            report(&trial);
            trials.push(trial);
        }
    }
    match (choose(&trials), trials.iter().rev().find_map(|trial| trial.failure.clone())) {
        (None, Some(failure)) => Err(failure),
        (best, _) => Ok(Tuning { format: FORMAT, preset: best.map_or(Preset::Plain, |best| best.preset), trials }),
    }
}

fn choose(trials: &[Trial]) -> Option<&Trial> {
    let bar = trials.iter().find(|trial| trial.preset == Preset::Plain).map_or(0, |plain| plain.right);
    let sound = trials.iter().filter(|trial| trial.failure.is_none() && trial.right >= bar);
    sound.reduce(|best, next| if next.ms as f64 * WORTHWHILE_GAIN < best.ms as f64 { next } else { best })
}

async fn trial(engine: &Llama, preset: Preset, profile: &Profile, questions: &[(&str, &str, &str)]) -> Trial {
    let mut runner = Runner::new(engine.clone(), preset);
    let mut trial = Trial { preset, ms: 0, right: 0, asked: 2 * questions.len(), failure: None };
    let answered = async {
        runner.session().await?.evaluate_prompt(profile).await?;
        for (text, item, city) in questions {
            let started = Instant::now();
            let answer: Value = match runner.run(profile, text).await.result {
                Ok(result) => serde_json::from_str(result.as_str()).unwrap_or_default(),
                Err(Fault::Task(_)) => Value::Null,
                Err(fault) => return Err(Failure::from(fault)),
            };
            trial.ms += started.elapsed().as_millis() as u64;
            let holds = |field: &str, known: &str| answer[field].as_str().is_some_and(|value| value.contains(known));
            trial.right += usize::from(holds("item", item)) + usize::from(holds("city", city));
        }
        Ok(())
    };
    trial.failure = answered.await.err();
    runner.stop().await;
    trial
}

/// Attention's share of the time grows with the context, so a full tune repeats its example to fill one.
fn known_answer_profile(engine: &Llama, depth: Depth) -> Result<Profile, Failure> {
    let longest = engine.profiles().iter().max_by_key(|profile| profile.prompt.len()).expect("a setup has a profile");
    let repeats = if depth == Depth::Full { (longest.prompt.len() / EXAMPLE.len()).clamp(1, 40) } else { 1 };
    let prompt = format!("{INSTRUCTION}{}", EXAMPLE.repeat(repeats));
    let mut spec = longest.job.spec.clone();
    spec.profile.prompt_template_sha256 = Sha256::of(prompt.as_bytes()).to_string();
    spec.profile.output_schema_sha256 = Sha256::of(SCHEMA.as_bytes()).to_string();
    (spec.generation.max_tokens, spec.generation.temperature_milli) = (80, 0);
    (spec.limits.max_input_bytes, spec.limits.max_output_bytes) = (1000, 1000);
    Profile::new(spec, &longest.job.input.text_key, &prompt, SCHEMA)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Code;

    fn chosen(trials: &[(Preset, u64, usize)]) -> Preset {
        let trial = |&(preset, ms, right)| Trial { preset, ms, right, asked: 2, failure: None };
        choose(&trials.iter().map(trial).collect::<Vec<_>>()).unwrap().preset
    }

    #[test]
    fn a_leaner_preset_yields_only_to_a_clearly_faster_one() {
        assert_eq!(chosen(&[(Preset::Lean, 100, 2), (Preset::Flash, 92, 2)]), Preset::Lean);
        assert_eq!(chosen(&[(Preset::Lean, 100, 2), (Preset::Flash, 70, 2)]), Preset::Flash);
    }

    #[test]
    fn a_preset_that_answers_worse_than_the_plain_one_is_passed_over() {
        assert_eq!(chosen(&[(Preset::Lean, 50, 0), (Preset::Flash, 90, 2), (Preset::Plain, 200, 2)]), Preset::Flash);
        assert_eq!(chosen(&[(Preset::Lean, 50, 0), (Preset::Flash, 90, 1), (Preset::Plain, 200, 2)]), Preset::Plain);
        assert_eq!(chosen(&[(Preset::Lean, 50, 1), (Preset::Plain, 200, 1)]), Preset::Lean);
    }

    #[test]
    fn a_preset_that_cannot_run_is_never_chosen() {
        let failure = Some(Code::InferenceFailed.because("engine exited: status 1"));
        assert!(choose(&[Trial { preset: Preset::Lean, ms: 0, right: 0, asked: 2, failure }]).is_none());
    }
}
