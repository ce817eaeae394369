//! Checks any task from its id: finds it on chain, gets its job spec and its result, and tells whether a file is its input.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow};

use super::{
    ClientError, Demands, Evidence, Fetched, FrontClient, Oversize, Patience, Report, RequestedProfile, Result,
    Submitted, Terms,
    locate::{Hints, await_blocks, locate},
    manifest::{Entry, Folder},
    short_id::{self, Elsewhere},
};
use crate::{
    chain::{Chain, ComputeTask},
    contract::{execution_spec, input_commitment},
    documents::{self, DocumentError, Encoding},
    id_prefix::Prefix,
    ids::{Sha256, SpecDigest, TaskId},
    profile::{self, Profile},
    protocol::{Status, Watch},
};

/// A task to check, and where to look for its parts.
pub struct Inquiry<'a> {
    pub id: Prefix,
    pub chain: &'a dyn Chain,
    pub origin: Origin,
    /// Their manifests and job specs are tried in this order.
    pub folders: &'a [Folder],
    /// The file that the task is said to be of.
    pub file: Option<InputFile>,
    pub demands: &'a Demands,
    pub from_height: Option<u64>,
    /// How long a node that lags may take to reach the task's blocks.
    pub node_timeout: Duration,
}

/// Where the result comes from.
pub enum Origin {
    Saved(Vec<u8>),
    Host(Box<FrontClient>),
}

pub struct InputFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// If the user named none, the manifest's is taken.
    pub encoding: Option<&'static Encoding>,
}

pub struct Verification {
    /// Its `result` holds the bytes that the receipt commits to.
    pub report: Report,
    /// The task's job spec with its prompt and schema, if they could be had.
    pub profile: Option<Profile>,
    /// The very text that the task commits to, if the file gives it.
    pub text: Option<String>,
    /// The revision of the reader that wrote the result, as the host gave it.
    pub reader_revision: Option<u32>,
    /// The trail of the result, as the host gave it.
    pub trail: Option<String>,
}

impl Inquiry<'_> {
    /// `load` gives a profile of the catalogue or in a folder, which it may have to download.
    pub async fn verify(self, load: impl AsyncFn(&str) -> Option<Profile>) -> Result<Verification> {
        let elsewhere = self.front().map_or(Elsewhere::Chain(self.chain, self.from_height), Elsewhere::Host);
        let id = short_id::resolve(self.id, self.folders, elsewhere).await?;
        let entry = self.folders.iter().find_map(|folder| folder.entries().ok()?.swap_remove(&id));
        let status = self.status(id).await?;
        let hints = status.as_ref().map(Hints::from).or(entry.as_ref().map(Hints::from)).unwrap_or_default();
        // What the host said when it delivered the result counts before what it says later.
        let recorded_revision = entry.as_ref().and_then(|entry| entry.reader_revision);
        let reader_revision = recorded_revision.or(status.as_ref().and_then(|status| status.reader_revision));
        let trail = entry.as_ref().and_then(|entry| entry.trail.clone()).or(status.and_then(|status| status.trail));
        await_blocks(self.chain, hints, self.node_timeout, &Patience::default()).await?;
        let on_chain = locate(self.chain, id, Hints { from_height: self.from_height, ..hints }).await?;
        let profile = match execution_spec::decode(&on_chain.task.execution_spec) {
            Ok(digest) => self.profile(digest, load).await?,
            Err(_) => None,
        };
        let input = match (&self.file, &profile) {
            (Some(file), Some(profile)) => Some(file.compare(&on_chain.task, profile, entry.as_ref())?),
            _ => None,
        };
        if entry.is_none() && matches!(input, Some(Submitted::OtherFile)) {
            // A manifest that cannot be read may be the one that knows the file.
            self.folders.iter().try_for_each(|folder| folder.entries().map(drop))?;
        }
        let result = match self.origin {
            Origin::Saved(bytes) => Fetched::Result(bytes.into()),
            Origin::Host(front) => Fetched::from_answer(front.result(id).await)?,
        };
        let text = input.as_ref().and_then(Submitted::text).map(str::to_owned);
        let report = Evidence { on_chain, result, demands: self.demands, profile: profile.as_ref(), input }.assess();
        Ok(Verification { report, profile, text, reader_revision, trail })
    }

    fn front(&self) -> Option<&FrontClient> {
        if let Origin::Host(front) = &self.origin { Some(front) } else { None }
    }

    /// None unless a host is asked and knows the task.
    async fn status(&self, id: TaskId) -> Result<Option<Status>> {
        let Some(front) = self.front() else { return Ok(None) };
        match front.status(id, Watch::default()).await {
            Err(unreachable @ (ClientError::Unreachable(_) | ClientError::Tls(_))) => Err(unreachable),
            answer => Ok(answer.ok()),
        }
    }

    async fn profile(
        &self,
        digest: SpecDigest,
        load: impl AsyncFn(&str) -> Option<Profile>,
    ) -> Result<Option<Profile>> {
        if let Some(saved) = self.folders.iter().find_map(|folder| folder.profile(digest)) {
            return Ok(Some(saved));
        }
        let served = if let Some(front) = self.front() { front.profile(digest).await? } else { None };
        if let Some(served) = served.filter(|served| served.digest == digest) {
            return Ok(Some(served.check().map_err(|failure| anyhow!("the host's profile is unusable: {failure}"))?));
        }
        let own_folder = self.demands.profiles.iter().find_map(|wanted| match wanted {
            RequestedProfile::Folder { path, spec } if spec.digest() == digest => Some(path.clone()),
            _ => None,
        });
        let choice = own_folder.or_else(|| Some(profile::pinned_by_digest(digest)?.name()));
        Ok(if let Some(choice) = choice { load(&choice).await } else { None })
    }
}

impl InputFile {
    /// What this file is to the task. It is an error if only reading it again can tell.
    fn compare(&self, task: &ComputeTask, profile: &Profile, entry: Option<&Entry>) -> anyhow::Result<Submitted> {
        let commits_to =
            |text: &&str| input_commitment(profile.job.input.envelope(text).as_bytes()) == task.input_commitment;
        let recorded_encoding = entry.and_then(|entry| Encoding::for_label(entry.encoding.as_ref()?.as_bytes()));
        let read = documents::extract(&self.bytes, self.encoding.or(recorded_encoding));
        let terms = Terms::new(task.executor, profile.clone());
        let ours = read.as_ref().ok().and_then(|text| terms.input(text, Oversize::Truncate).ok());
        // Another client, such as Mbongo's, sends a text file as it is.
        let mut readings = ours.iter().map(|input| input.text.as_str()).chain(str::from_utf8(&self.bytes).ok());
        if let Some(text) = readings.find(commits_to) {
            return Ok(Submitted::Text(text.into()));
        }
        if let Some(entry) = entry.filter(|entry| entry.content_sha256 == Sha256::of(&self.bytes)) {
            return Ok(Submitted::SameFile { was_flagged: entry.was_flagged() });
        }
        match read {
            Err(error @ (DocumentError::Io(_) | DocumentError::UnknownEncoding)) => {
                Err(error).with_context(|| self.path.display().to_string())
            }
            _ => Ok(Submitted::OtherFile),
        }
    }
}
