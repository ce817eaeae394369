//! The sets of engine settings among which `tune` chooses. Each changes the arithmetic a little, so the
//! journal records a task's preset by name, and a released preset never changes.

use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    /// Plain attention over 8-bit keys and bfloat16 values: the least memory
    #[default]
    Lean,
    /// As lean, generating on half of the threads, for CPUs whose memory cannot feed them all
    LeanHalf,
    /// Plain attention over 16-bit keys
    Exact,
    /// Flash attention over 16-bit keys
    Flash,
    /// The engine's own attention and, unless a profile pins a policy, its own JSON grammar
    Plain,
}

impl Preset {
    /// Whether the host feeds forced JSON, even for a profile that does not ask for it.
    pub fn walks(self) -> bool {
        self != Self::Plain
    }

    pub fn flags(self, threads: usize) -> String {
        let (attention, keys, values) = match self {
            Self::Lean | Self::LeanHalf => ("off", "q8_0", "bf16"),
            Self::Exact => ("off", "f16", "f16"),
            Self::Flash => ("on", "f16", "f16"),
            Self::Plain => ("auto", "f16", "f16"),
        };
        let generating = if self == Self::LeanHalf { threads.div_ceil(2) } else { threads };
        let cache = format!("--flash-attn {attention} --cache-type-k {keys} --cache-type-v {values}");
        format!("{cache} --threads {generating} --threads-batch {threads}")
    }
}
