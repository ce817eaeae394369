//! Every sampler setting of a request. One that is left out takes its value from the GGUF's metadata or from a
//! system-wide file, and no job spec names those.

use serde::Serialize;

use crate::contract::GenerationSpec;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Sampling {
    #[serde(flatten)]
    named: NamedSampling,
    #[serde(flatten)]
    others: OtherSampling,
}

/// What a job spec names.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct NamedSampling {
    temperature: f64,
    top_p: f64,
    seed: u64,
}

/// What a job spec leaves open, at llama.cpp's own defaults, which are what Mbongo's worker gets.
#[derive(Debug, Clone, Copy, Serialize)]
struct OtherSampling {
    /// The samplers that are not listed do not run: penalties, DRY, top-n-sigma, typical-p, XTC and adaptive-p.
    samplers: [&'static str; 4],
    top_k: u32,
    min_p: f64,
    min_keep: u32,
    dynatemp_range: f64,
    /// Any other value replaces the listed samplers.
    mirostat: u32,
    ignore_eos: bool,
    backend_sampling: bool,
    post_sampling_probs: bool,
    /// Above 0, a prompt could reuse chunks of the one before it.
    n_cache_reuse: u32,
}

impl Default for OtherSampling {
    fn default() -> Self {
        Self {
            samplers: ["top_k", "top_p", "min_p", "temperature"],
            top_k: 40,
            min_p: 0.05,
            min_keep: 0,
            dynatemp_range: 0.0,
            mirostat: 0,
            ignore_eos: false,
            backend_sampling: false,
            post_sampling_probs: false,
            n_cache_reuse: 0,
        }
    }
}

impl NamedSampling {
    pub fn of(spec: &GenerationSpec) -> Self {
        let temperature = spec.temperature_milli as f64 / 1000.0;
        let top_p = spec.top_p_milli as f64 / 1000.0;
        Self { temperature, top_p, seed: spec.seed }
    }
}

impl Sampling {
    pub fn of(spec: &GenerationSpec) -> Self {
        Self { named: NamedSampling::of(spec), others: OtherSampling::default() }
    }
}
