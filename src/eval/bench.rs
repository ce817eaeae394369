//! Times the same texts on Mbongo's way of driving the engine, the peer, and on ours.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use crate::{
    contract::{self, Failure},
    engine::{
        Fault, Instance, Llama, Outcome, Preset, Runner, Usage,
        api::{self, NamedSampling, Timings},
        process::peak_memory_bytes,
        server::LlamaServer,
        verified,
    },
    profile::Profile,
};

/// The peer's command line, but for its threads and for a private socket in place of its port.
const PEER_FLAGS: &str =
    "--n-gpu-layers 0 --ctx-size 8192 --parallel 1 --no-webui --no-slots --no-cache-prompt --log-verbosity 2";
/// The peer gives up after 180 s. Here it may finish, so that a slow machine still gets a ratio.
const PEER_TIMEOUT: Duration = Duration::from_secs(3600);

/// One side's answers to the texts, in order.
pub struct Run {
    pub samples: Vec<Sample>,
    /// Loading and verifying, and for our side the system prompt, which no sample pays for.
    pub start_up: Duration,
    pub peak_memory_bytes: Option<u64>,
}

pub struct Sample {
    pub outcome: Outcome,
    pub elapsed: Duration,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub tasks: usize,
    pub valid: usize,
    pub total_ms: u64,
    pub p50_ms: u64,
    pub p95_ms: u64,
    pub tasks_per_hour: f64,
    pub prefill_ms: u64,
    pub decode_ms: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub start_up_ms: u64,
    pub peak_memory_bytes: Option<u64>,
}

/// How one of our runs stands to the peer's.
#[derive(Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub ratio: f64,
    /// What the peer would gain by writing as few tokens as we do.
    pub gain_from_fewer_tokens: f64,
    /// The rest of the ratio.
    pub gain_at_equal_tokens: f64,
    /// Only the texts' and our answers' tokens, all at the peer's prefill speed.
    pub floor_ms: u64,
    pub memory_share: Option<f64>,
}

impl Run {
    pub fn summary(&self) -> Summary {
        let mut times: Vec<_> = self.samples.iter().map(|sample| sample.elapsed.as_millis() as u64).collect();
        times.sort_unstable();
        let percentile = |percent: usize| times.get((times.len() * percent).div_ceil(100).saturating_sub(1)).copied();
        let sum =
            |part: fn(Usage) -> u64| self.samples.iter().filter_map(|sample| sample.outcome.usage).map(part).sum();
        let total_ms = times.iter().sum();
        Summary {
            tasks: times.len(),
            valid: self.samples.iter().filter(|sample| sample.outcome.result.is_ok()).count(),
            total_ms,
            p50_ms: percentile(50).unwrap_or_default(),
            p95_ms: percentile(95).unwrap_or_default(),
            tasks_per_hour: per(3_600_000 * times.len() as u64, total_ms),
            prefill_ms: sum(|usage| usage.prefill_ms),
            decode_ms: sum(|usage| usage.decode_ms),
            input_tokens: sum(|usage| usage.input_tokens.into()),
            output_tokens: sum(|usage| usage.output_tokens.into()),
            start_up_ms: self.start_up.as_millis() as u64,
            peak_memory_bytes: self.peak_memory_bytes,
        }
    }
}

impl Summary {
    /// `text_tokens` counts the texts alone, without any prompt.
    pub fn against(&self, peer: &Self, text_tokens: u64) -> Comparison {
        let saved_ms = peer.decode_ms as f64 * (1.0 - per(self.output_tokens, peer.output_tokens));
        let (ratio, gain_from_fewer_tokens) =
            (per(peer.total_ms, self.total_ms), peer.total_ms as f64 / (peer.total_ms as f64 - saved_ms).max(1.0));
        Comparison {
            ratio,
            gain_from_fewer_tokens,
            gain_at_equal_tokens: ratio / gain_from_fewer_tokens,
            floor_ms: per(peer.prefill_ms * (text_tokens + self.output_tokens), peer.input_tokens) as u64,
            memory_share: self.peak_memory_bytes.zip(peer.peak_memory_bytes).map(|(ours, peer)| per(ours, peer)),
        }
    }
}

fn per(amount: u64, unit: u64) -> f64 {
    amount as f64 / unit.max(1) as f64
}

/// Our run, and the number of tokens in the texts.
pub async fn ours(
    engine: &Llama,
    preset: Preset,
    profile: &Profile,
    texts: &[String],
    done: impl Fn(),
) -> Result<(Run, u64), Failure> {
    let (mut runner, started) = (Runner::new(engine.clone(), preset), Instant::now());
    runner.session().await?.evaluate_prompt(profile).await?;
    let (start_up, mut samples, mut text_tokens) = (started.elapsed(), Vec::new(), 0);
    for text in texts {
        samples.push(timed(runner.run(profile, text)).await);
        text_tokens += runner.session().await?.count_tokens(text).await? as u64;
        done();
    }
    let peak_memory_bytes = peak_memory_bytes(runner.session().await?.pid());
    runner.stop().await;
    Ok((Run { samples, start_up, peak_memory_bytes }, text_tokens))
}

pub async fn peer(engine: &Llama, profile: &Profile, texts: &[String], done: impl Fn()) -> Result<Run, Failure> {
    let (threads, started) = (engine.threads(), Instant::now());
    let command = engine.command(&format!("{PEER_FLAGS} --threads {threads} --threads-batch {threads}"));
    let (server, _) = verified(engine, async { Ok(LlamaServer::start(command).await?) }).await?;
    let (start_up, mut samples) = (started.elapsed(), Vec::new());
    for text in texts {
        let chat = async {
            let outcome = tokio::time::timeout(PEER_TIMEOUT, chat(&server, profile, text)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(Fault::Engine("the peer timed out".into())));
            outcome.unwrap_or_else(Outcome::from)
        };
        samples.push(timed(chat).await);
        done();
    }
    let peak_memory_bytes = peak_memory_bytes(server.process.pid());
    server.process.stop().await;
    Ok(Run { samples, start_up, peak_memory_bytes })
}

async fn timed(work: impl Future<Output = Outcome>) -> Sample {
    let started = Instant::now();
    Sample { outcome: work.await, elapsed: started.elapsed() }
}

/// A `Value` would sort the schema's properties, and the model writes them in the order that it is sent.
#[derive(Serialize)]
struct Chat<'a> {
    cache_prompt: bool,
    max_tokens: u64,
    messages: Value,
    response_format: &'a RawValue,
    stream: bool,
    #[serde(flatten)]
    sampling: NamedSampling,
}

#[derive(Deserialize)]
struct ChatReply {
    choices: Value,
    timings: Timings,
}

async fn chat(server: &LlamaServer, profile: &Profile, text: &str) -> Result<Outcome, Fault> {
    let generation = &profile.job.spec.generation;
    let format = format!(r#"{{"json_schema":{{"schema":{}}},"type":"json_schema"}}"#, profile.schema.trim_end());
    let request = Chat {
        cache_prompt: false,
        max_tokens: generation.max_tokens,
        messages: api::messages(&profile.prompt, text),
        response_format: serde_json::from_str(&format).map_err(|error| Fault::Engine(error.to_string()))?,
        stream: false,
        sampling: NamedSampling::of(generation),
    };
    let ChatReply { choices, timings } = server.api.post("v1/chat/completions", &request).await?;
    let answer = choices[0]["message"]["content"].as_str().ok_or_else(api::malformed)?;
    let usage = Usage {
        input_tokens: timings.prompt_n as u32,
        output_tokens: timings.predicted_n as u32,
        prefill_ms: timings.prompt_ms as u64,
        decode_ms: timings.predicted_ms as u64,
        cut_off: choices[0]["finish_reason"] == json!("length"),
    };
    let result = contract::finish(&profile.job, answer.as_bytes()).map_err(Fault::Task);
    Ok(Outcome { result, usage: Some(usage), trail: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(tasks: &[(u64, u64, u32)], peak_memory_bytes: u64) -> Summary {
        let sample = |&(prefill_ms, decode_ms, output_tokens): &(u64, u64, u32)| {
            let usage = Usage { input_tokens: 1000, output_tokens, prefill_ms, decode_ms, cut_off: false };
            let outcome = Outcome { usage: Some(usage), ..Fault::Engine(String::new()).into() };
            Sample { outcome, elapsed: Duration::from_millis(prefill_ms + decode_ms) }
        };
        let samples = tasks.iter().map(sample).collect();
        Run { samples, start_up: Duration::ZERO, peak_memory_bytes: Some(peak_memory_bytes) }.summary()
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let summary = run(&(1..=20).rev().map(|ms| (ms, 0, 0)).collect::<Vec<_>>(), 0);
        assert_eq!((summary.p50_ms, summary.p95_ms, summary.total_ms), (10, 19, 210));
    }

    #[test]
    fn the_gain_from_fewer_tokens_is_set_apart() {
        let comparison = run(&[(2000, 3000, 100)], 60).against(&run(&[(10_000, 20_000, 400)], 100), 200);
        let (ratio, gain_from_fewer_tokens, gain_at_equal_tokens) = (6.0, 2.0, 3.0);
        let expected =
            Comparison { ratio, gain_from_fewer_tokens, gain_at_equal_tokens, floor_ms: 3000, memory_share: Some(0.6) };
        assert_eq!(comparison, expected);
    }
}
