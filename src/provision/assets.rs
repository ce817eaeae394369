//! The prompts and schemas of Mbongo's profiles, kept in the cache under their SHA-256.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Provisioner, Remote, Size, cache::Entry};
use crate::{
    files,
    ids::Sha256,
    profile::{self, Profile, mbongo},
};

impl Provisioner {
    pub fn assets_dir(&self) -> PathBuf {
        self.cache.join("assets")
    }

    /// Loads a profile by name or folder, under its own job spec, after downloading any assets that it lacks.
    pub async fn profile(&self, choice: &str) -> anyhow::Result<Profile> {
        let dir = self.assets_dir();
        if let Some(frozen) = mbongo::find(choice) {
            let _entry = Entry::lock(dir.clone()).await?;
            for (path, sha256) in frozen.downloads() {
                let target = dir.join(&sha256);
                if self.repair || !target.exists() {
                    let url = format!("{}/{path}", self.assets_url);
                    let remote = Remote { url, sha256, size: Size::AtMost(profile::MAX_FILE_BYTES) };
                    remote.fetch(&target, self.patience).await.with_context(|| {
                        format!(
                            "{choice} needs Mbongo's prompt and schema; `profile import DIR` takes them from a folder"
                        )
                    })?;
                }
            }
        }
        Ok(profile::load(choice, &dir)?)
    }

    /// Copies into the cache the assets of one of Mbongo's profile folders, or of all those inside `folder`.
    pub async fn import(&self, folder: &Path) -> anyhow::Result<Vec<Profile>> {
        let shown = folder.display();
        let inside = mbongo::FROZEN.iter().map(|frozen| folder.join(frozen.folder_name()));
        let mut folders: Vec<_> = inside.filter(|path| path.is_dir()).collect();
        if folders.is_empty() {
            folders.push(folder.to_owned());
        }
        let profiles = folders.iter().map(|path| profile::read_folder(path)).collect::<Result<Vec<_>, _>>()?;
        let entry = Entry::lock(self.assets_dir()).await?;
        for profile in &profiles {
            let frozen = mbongo::find(&profile.name()).is_some();
            ensure!(frozen, "only Mbongo's profiles need importing; use this one with --profile {shown}");
            for text in [profile.prompt.as_bytes(), profile.schema.as_bytes()] {
                files::write_atomic(&entry.dir.join(Sha256::of(text).to_string()), text)?;
            }
        }
        Ok(profiles)
    }
}
