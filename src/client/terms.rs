//! What a task is made of: the host and job spec that it names, and the input that it commits to.

use anyhow::{Context, ensure};

use super::{RequestedProfile, requested_profile};
use crate::{
    chain::{ComputeTask, Network},
    contract::{Code, Failure, InputFormat, JobSpec, execution_spec, input_commitment},
    documents::{self, Fitted},
    ids::{Address, Commitment},
    profile::{self, Profile, mbongo},
    protocol::Offer,
};

pub const PREFERRED_PROFILE: &str = "cv-career:v3";
const TRUNCATION_MARK: &str = "\n[truncated]\n";

/// Who runs a task, and under which job spec.
#[derive(Debug, Clone)]
pub struct Terms {
    pub executor: Address,
    pub spec: JobSpec,
    pub format: InputFormat,
    /// Only checking a result needs the assets, and Mbongo's front does not hand out its own.
    pub profile: Option<Profile>,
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
        Self { executor, spec: profile.job.spec.clone(), format: profile.job.input.clone(), profile: Some(profile) }
    }

    /// The only job spec that Mbongo's front serves.
    pub fn mbongo(executor: Address) -> Self {
        let spec = profile::pinned_spec(mbongo::CURRENT).expect("the catalogue holds Mbongo's job specs");
        let format = InputFormat { contract: spec.profile.input_contract.clone(), text_key: "cv_text".into() };
        Self { executor, spec, format, profile: None }
    }

    /// As [`Self::choose`], with the first of `wanted` that the host serves.
    pub fn choose_among(
        offer: Option<&Offer>,
        network: &Network,
        wanted: &[RequestedProfile],
        executor: Option<Address>,
    ) -> anyhow::Result<Self> {
        let is_served = |name: &&str| match offer {
            Some(offer) => offer.profiles.iter().any(|served| served.job_spec.name() == *name),
            None => *name == mbongo::CURRENT,
        };
        let names = || wanted.iter().map(|wanted| wanted.name.as_str());
        let terms = Self::choose(offer, network, names().find(is_served).or(names().next()), executor)?;
        requested_profile::check(&terms.spec, wanted)?;
        Ok(terms)
    }

    /// The terms of a front that made this offer, or none. `profile` and `executor` are the user's demands.
    pub fn choose(
        offer: Option<&Offer>,
        network: &Network,
        profile: Option<&str>,
        executor: Option<Address>,
    ) -> anyhow::Result<Self> {
        let Some(offer) = offer else {
            let terms = Self::mbongo(executor.context("the host does not name its address; pass --executor")?);
            ensure!(
                profile.is_none_or(|name| name == terms.spec.name()),
                "this host serves only {}",
                terms.spec.name()
            );
            return Ok(terms);
        };
        ensure!(executor.is_none_or(|it| it == offer.executor), "the host is {}, not --executor", offer.executor);
        ensure!(offer.chain_id == network.chain_id(), "the host is not on the network {network}; check --genesis");
        // The name beside a job spec is under no digest.
        let named = |name| offer.profiles.iter().find(|served| served.job_spec.name() == name);
        let served = match profile {
            Some(name) => named(name),
            None => named(PREFERRED_PROFILE).or(offer.profiles.first()),
        };
        let served = served.with_context(|| {
            let names: Vec<_> = offer.profiles.iter().map(|served| served.job_spec.name()).collect();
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
