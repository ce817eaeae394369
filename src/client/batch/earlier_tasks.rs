//! Which task in the manifest, if any, a file keeps when its batch is run again.

use std::collections::{HashMap, HashSet};

use crate::{
    client::{
        Demands, RequestedProfile, Terms,
        manifest::{Contents, Entry, Folder},
    },
    contract::JobSpec,
    ids::SpecDigest,
    profile::{self, Profile},
};

pub struct EarlierTasks<'a> {
    contents: &'a Contents,
    /// Oldest first.
    by_path: HashMap<&'a str, Vec<&'a Entry>>,
    /// The job specs that the tasks name, as far as they are known.
    specs: HashMap<SpecDigest, JobSpec>,
    profiles: HashMap<SpecDigest, Profile>,
    terms: &'a Terms,
    demands: &'a Demands,
}

impl<'a> EarlierTasks<'a> {
    pub fn new(contents: &'a Contents, folder: &Folder, terms: &'a Terms, demands: &'a Demands) -> Self {
        let mut by_path = HashMap::<_, Vec<_>>::new();
        for entry in contents.tasks.values() {
            by_path.entry(entry.path.as_str()).or_default().push(entry);
        }
        let profiles = folder.profiles_of(contents.tasks.values());
        let digests: HashSet<_> = contents.tasks.values().map(|entry| entry.job_spec).collect();
        let saved = |digest| profiles.get(&digest).map(|profile| profile.job.spec.clone());
        let spec = |digest| saved(digest).or_else(|| profile::pinned_by_digest(digest));
        let specs = digests.into_iter().filter_map(|digest| Some((digest, spec(digest)?))).collect();
        Self { contents, by_path, specs, profiles, terms, demands }
    }

    /// The latest task of the file on the terms of `fresh`.
    pub fn on_same_terms(&self, fresh: &Entry) -> Option<&Entry> {
        self.latest(fresh, |entry| entry.job_spec == fresh.job_spec && entry.has_parties_of(fresh))
    }

    /// The latest task of the file that differs from `fresh` in nothing that the user chose: whatever a provider
    /// changes is no reason to send a file again.
    pub fn on_other_terms(&self, fresh: &Entry) -> Option<&Entry> {
        // Only its own host can say whether a task that was cut short ever reached it.
        let may_have_run = |entry: &Entry| entry.task_height.is_some() || entry.has_parties_of(fresh);
        self.latest(fresh, |entry| may_have_run(entry) && self.does_what_is_asked(entry))
    }

    fn latest(&self, fresh: &Entry, suits: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        // A release may read the same file into another text.
        let is_of_file = |entry: &Entry| entry.input_commitment == fresh.input_commitment || is_same_file(entry, fresh);
        self.by_path.get(fresh.path.as_str())?.iter().copied().rfind(|entry| is_of_file(entry) && suits(entry))
    }

    fn does_what_is_asked(&self, entry: &Entry) -> bool {
        let (Some(theirs), ours) = (self.spec(entry), &self.terms.spec) else { return true };
        if self.demands.profiles.is_empty() {
            return !entry.profile_named || theirs.profile.id == ours.profile.id;
        }
        self.demands.profiles.iter().any(|wanted| match wanted {
            // A user follows a provider to its new model by naming the new digest.
            RequestedProfile::Digest(_) if theirs.name() == ours.name() => true,
            wanted => wanted.admits(theirs),
        })
    }

    /// Whether the manifest's last word on the entry's file is this task.
    pub fn is_latest(&self, entry: &Entry) -> bool {
        let latest = self.by_path.get(entry.path.as_str()).and_then(|entries| entries.last());
        latest.is_some_and(|latest| latest.task_id == entry.task_id) && !self.contents.unsent.contains_key(&entry.path)
    }

    pub fn spec(&self, entry: &Entry) -> Option<&JobSpec> {
        self.specs.get(&entry.job_spec)
    }

    /// What the entry's result is checked by.
    pub fn terms_of(&self, entry: &Entry) -> Terms {
        match self.profiles.get(&entry.job_spec) {
            Some(profile) => Terms::new(entry.executor, profile.clone()),
            None => Terms { executor: entry.executor, profile: None, ..self.terms.clone() },
        }
    }

    /// Why the entry's result is not one that the user's flags admit, if it is not.
    pub fn objection(&self, entry: &Entry) -> Option<String> {
        let fault = match self.spec(entry) {
            _ if self.demands.executor.is_some_and(|wanted| wanted != entry.executor) => {
                "it is not --executor's".into()
            }
            Some(spec) => self.demands.check(spec).err()?.to_string(),
            None if self.demands.models.is_empty() => return None,
            None => "its job spec is gone, so its model is unknown".into(),
        };
        Some(format!("the file keeps an earlier task, which --redo replaces: {fault}"))
    }
}

fn is_same_file(a: &Entry, b: &Entry) -> bool {
    let encoding_corrected = a.encoding.is_some() && b.encoding.is_some() && a.encoding != b.encoding;
    a.content_sha256 == b.content_sha256 && !encoding_corrected
}
