//! A new profile folder that runs as it is: it sorts support messages, until its author changes it.

use std::{fs, path::Path};

use anyhow::{Context, ensure};

use super::{Profile, folder};

const TEMPLATE_ID: &str = "support-ticket";
const MANIFEST: &str = include_str!("../../profiles/support-ticket-v1/profile.toml");
const PROMPT: &str = include_str!("../../profiles/support-ticket-v1/prompt.txt");
const SCHEMA: &str = include_str!("../../profiles/support-ticket-v1/output-schema.json");

/// Writes the profile `<id>:v1` into `dir`, which must be new or empty.
pub fn scaffold(dir: &Path, id: &str) -> anyhow::Result<Profile> {
    let plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(plain, "`{id}` cannot name a profile: use ASCII letters, digits, `-`, `_` and `.`");
    let manifest = MANIFEST.replace(TEMPLATE_ID, id);
    let profile = folder::assemble(&manifest, PROMPT, SCHEMA).and_then(folder::keep_frozen)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    ensure!(fs::read_dir(dir)?.next().is_none(), "{} is not empty", dir.display());
    for (name, text) in [(folder::MANIFEST, &*manifest), (folder::PROMPT, PROMPT), (folder::SCHEMA, SCHEMA)] {
        fs::write(dir.join(name), text)?;
    }
    Ok(profile)
}
