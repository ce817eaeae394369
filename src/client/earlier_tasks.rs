//! Which task in the manifest, if any, a file keeps when its batch is run again.

use std::collections::HashMap;

use super::{
    Outcome, Terms,
    manifest::{Entry, Folder},
};
use crate::ids::{Address, SpecDigest};

pub struct EarlierTasks<'a> {
    folder: &'a Folder,
    /// By path, submitter and executor, and oldest first.
    by_file: HashMap<(String, Address, Address), Vec<Entry>>,
    /// Job specs whose results stand in for those of this batch.
    other_versions: Vec<SpecDigest>,
}

impl<'a> EarlierTasks<'a> {
    /// Unless the user named the profile, a new version of it is no reason to do a file again.
    pub fn new(entries: impl Iterator<Item = Entry>, folder: &'a Folder, terms: &Terms, profile_named: bool) -> Self {
        let (mut by_file, mut job_specs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for entry in entries {
            if !job_specs.contains(&entry.job_spec) {
                job_specs.push(entry.job_spec);
            }
            by_file.entry(file_of(&entry)).or_default().push(entry);
        }
        let is_other_version = |digest: &SpecDigest| {
            let Some(saved) = folder.profile(*digest) else { return false };
            let (theirs, ours) = (&saved.job.spec.profile, &terms.spec.profile);
            !profile_named && theirs.id == ours.id && theirs.version != ours.version
        };
        Self { folder, by_file, other_versions: job_specs.into_iter().filter(is_other_version).collect() }
    }

    /// The latest task that does the work of `fresh`.
    pub fn kept_for(&self, fresh: &Entry) -> Option<Entry> {
        let does_the_work = |entry: &&Entry| {
            let same_text = entry.input_commitment == fresh.input_commitment;
            // A release may read the same file into another text. A task that no host has cannot be sent without it.
            let same_file = is_same_file(entry, fresh) && entry.task_height.is_some();
            let is_done = matches!(entry.outcome, Some(Outcome::Verified | Outcome::ContentFlagged))
                && self.folder.result_path(entry).exists();
            let same_job = entry.job_spec == fresh.job_spec || is_done && self.other_versions.contains(&entry.job_spec);
            same_job && (same_text || same_file)
        };
        self.by_file.get(&file_of(fresh))?.iter().rfind(does_the_work).cloned()
    }
}

fn file_of(entry: &Entry) -> (String, Address, Address) {
    (entry.path.clone(), entry.submitter, entry.executor)
}

fn is_same_file(a: &Entry, b: &Entry) -> bool {
    let encoding_corrected = a.encoding.is_some() && b.encoding.is_some() && a.encoding != b.encoding;
    a.content_sha256 == b.content_sha256 && !encoding_corrected
}
