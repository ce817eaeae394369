//! What a task is made of: the host and job spec that it names, and the input that it commits to.

use anyhow::{Context, ensure};

use super::{Demands, RequestedProfile};
use crate::{
    chain::{ComputeTask, Network},
    contract::{Code, Failure, InputFormat, JobSpec, execution_spec, input_commitment},
    documents::{self, Fitted},
    ids::{Address, Commitment},
    profile::{self, Profile, mbongo},
    protocol::Offer,
};

pub const PREFERRED_PROFILE: &str = "cv-career:v3";
/// Mbongo's front keeps an input for an hour and runs one task at a time, each for up to three minutes.
const MBONGO_MAX_UNFINISHED: usize = 8;
const TRUNCATION_MARK: &str = "\n[truncated]\n";

/// Who runs a task, and under which job spec.
#[derive(Debug, Clone)]
pub struct Terms {
    pub executor: Address,
    pub spec: JobSpec,
    pub format: InputFormat,
    /// Only checking a result needs the assets, and Mbongo's front does not hand out its own.
    pub profile: Option<Profile>,
    /// How many unfinished tasks the host can be left with, if it does not refuse those that it cannot keep.
    pub max_unfinished: Option<usize>,
}

/// What to do with a text that is over the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Oversize {
    Refuse,
    Truncate,
}

/// A canonical input. It is private, so it has no `Debug`.
#[derive(Clone)]
pub struct Input {
    pub text: String,
    pub truncated: bool,
    /// How many bullets and paragraphs that the profile does not read were left out.
    pub descriptions_cut: usize,
    bytes: Vec<u8>,
}

impl Input {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn commitment(&self) -> Commitment {
        input_commitment(&self.bytes)
    }
}

impl Terms {
    pub fn new(executor: Address, profile: Profile) -> Self {
        let (spec, format) = (profile.job.spec.clone(), profile.job.input.clone());
        Self { executor, spec, format, profile: Some(profile), max_unfinished: None }
    }

    /// The only job spec that Mbongo's front serves.
    pub fn mbongo(executor: Address) -> Self {
        let spec = profile::pinned_spec(mbongo::CURRENT).expect("the catalogue holds Mbongo's job specs");
        let format = InputFormat { contract: spec.profile.input_contract.clone(), text_key: "cv_text".into() };
        Self { executor, spec, format, profile: None, max_unfinished: Some(MBONGO_MAX_UNFINISHED) }
    }

    /// As [`Self::choose`], with the first of the wanted profiles that the host serves.
    pub fn choose_among(offer: Option<&Offer>, network: &Network, demands: &Demands) -> anyhow::Result<Self> {
        let served = match offer {
            Some(offer) => offer.profiles.iter().map(|served| served.job_spec.clone()).collect(),
            None => vec![profile::pinned_spec(mbongo::CURRENT)?],
        };
        let labels: Vec<_> = demands.profiles.iter().map(RequestedProfile::label).collect();
        let label = labels.iter().find(|label| served.iter().any(|spec| is_called(spec, label))).or(labels.first());
        let terms = Self::choose(offer, network, label.map(String::as_str), demands.executor)?;
        demands.check(&terms.spec)?;
        Ok(terms)
    }

    /// The terms of a front that made this offer, or none. `profile` is a name or a digest.
    pub fn choose(
        offer: Option<&Offer>,
        network: &Network,
        profile: Option<&str>,
        executor: Option<Address>,
    ) -> anyhow::Result<Self> {
        let Some(offer) = offer else {
            let terms = Self::mbongo(executor.context("the host does not name its address; pass --executor")?);
            ensure!(
                profile.is_none_or(|label| is_called(&terms.spec, label)),
                "this host serves only {}",
                terms.spec.name()
            );
            return Ok(terms);
        };
        ensure!(executor.is_none_or(|it| it == offer.executor), "the host is {}, not --executor", offer.executor);
        ensure!(offer.chain_id == network.chain_id(), "the host is not on the network {network}; check --genesis");
        // The name beside a job spec is under no digest.
        let named = |label| offer.profiles.iter().find(|served| is_called(&served.job_spec, label));
        let served = match profile {
            Some(name) => named(name),
            None => named(PREFERRED_PROFILE).or(offer.profiles.first()),
        };
        let served = served.with_context(|| {
            let describe = |spec: &JobSpec| format!("{} on {} ({})", spec.name(), spec.model.name, spec.digest());
            let names: Vec<_> = offer.profiles.iter().map(|served| describe(&served.job_spec)).collect();
            format!("the host does not serve {}; it serves: {}", profile.unwrap_or("any profile"), names.join(", "))
        })?;
        Ok(Self::new(offer.executor, served.check().context("the host's profile does not match its digest")?))
    }

    /// The input for `text`. A text over the limit first loses what the profile does not read, then its layout.
    pub fn input(&self, text: &str, oversize: Oversize) -> Result<Input, Failure> {
        let size = |text: &str| self.format.envelope(text).len();
        let limit = self.spec.limits.max_input_bytes as usize;
        let Fitted { mut text, descriptions_cut } =
            documents::fit(text, self.profile.as_ref(), |text| size(text) <= limit);
        let bytes = size(&text);
        let truncated = bytes > limit;
        if truncated && oversize == Oversize::Refuse {
            let cause = format!("its text takes {bytes} bytes and the limit is {limit}; shorten it or add --truncate");
            return Err(Code::InputTooLarge.because(cause));
        }
        if truncated {
            let cut = |end: usize| format!("{}{TRUNCATION_MARK}", text[..end].trim_end());
            let ends: Vec<_> = text.char_indices().map(|(end, _)| end).take(limit).collect();
            text = cut(ends[ends.partition_point(|end| size(&cut(*end)) <= limit).saturating_sub(1)]);
        }
        Ok(Input { bytes: self.format.encode(&text)?, text, truncated, descriptions_cut })
    }

    /// The same salt gives the same task, which a chain holds at most once.
    pub fn task(&self, submitter: Address, salt: [u8; 32], input: &Input) -> ComputeTask {
        ComputeTask {
            version: ComputeTask::VERSION,
            submitter,
            executor: self.executor,
            salt,
            input_commitment: input.commitment(),
            execution_spec: execution_spec::encode(self.spec.digest()),
        }
    }
}

fn is_called(spec: &JobSpec, label: &str) -> bool {
    label == spec.name() || label == spec.digest().to_string()
}
