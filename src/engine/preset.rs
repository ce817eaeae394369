//! The sets of engine settings among which `tune` chooses. Each changes the arithmetic a little, so the
//! journal records a task's preset by name, and a released preset's flags never change.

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
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    #[default]
    Lean,
    LeanHalf,
    Exact,
    ExactHalf,
    Flash,
    Plain,
}

impl Preset {
    pub fn description(self) -> &'static str {
        match self {
            Self::Lean => "Plain attention over 8-bit keys: the least memory, for profiles with a policy",
            Self::LeanHalf => "As lean, generating on half of the threads, for CPUs whose memory cannot feed them all",
            Self::Exact => "Plain attention over 16-bit keys",
            Self::ExactHalf => "As exact, generating on half of the threads",
            Self::Flash => "Flash attention over 16-bit keys",
            Self::Plain => "The engine's own choice of attention, over 16-bit keys",
        }
    }

    /// The same settings on 16-bit keys and values, which a profile without a policy must have.
    pub fn unquantised(self) -> Self {
        match self {
            Self::Lean => Self::Exact,
            Self::LeanHalf => Self::ExactHalf,
            unquantised => unquantised,
        }
    }

    pub fn is_quantised(self) -> bool {
        self != self.unquantised()
    }

    pub fn flags(self, threads: usize) -> String {
        let attention = match self {
            Self::Lean | Self::LeanHalf | Self::Exact | Self::ExactHalf => "off",
            Self::Flash => "on",
            Self::Plain => "auto",
        };
        let (keys, values) = if self.is_quantised() { ("q8_0", "bf16") } else { ("f16", "f16") };
        let generating = if matches!(self, Self::LeanHalf | Self::ExactHalf) { threads.div_ceil(2) } else { threads };
        let cache = format!("--flash-attn {attention} --cache-type-k {keys} --cache-type-v {values}");
        format!("{cache} --threads {generating} --threads-batch {threads}")
    }
}
