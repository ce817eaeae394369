//! A new profile folder that runs as it is: for the author's own schema, or else one that sorts support messages.

use std::{fs, path::Path};

use anyhow::{Context, ensure};

use super::{Profile, catalogue, convert::convert, folder, lint};

const TEMPLATE_ID: &str = "support-ticket";
const MANIFEST: &str = include_str!("../../profiles/support-ticket-v1/profile.toml");
const PROMPT: &str = include_str!("../../profiles/support-ticket-v1/prompt.txt");
const SCHEMA: &str = include_str!("../../profiles/support-ticket-v1/output-schema.json");

/// Writes the profile `<id>:v1` into `dir`, which must be new or empty.
pub fn scaffold(dir: &Path, id: &str) -> anyhow::Result<Profile> {
    write(dir, id, PROMPT, SCHEMA)
}

/// As [`scaffold`], for the JSON Schema in `file`. Also returns what had to be changed in it.
pub fn scaffold_from_schema(dir: &Path, id: &str, file: &Path) -> anyhow::Result<(Profile, Vec<String>)> {
    let text = folder::read_tidy(file).map_err(|failure| anyhow::anyhow!(failure.cause))?;
    let converted = convert(&text).with_context(|| format!("cannot use {}", file.display()))?;
    Ok((write(dir, id, &converted.prompt, &converted.schema)?, converted.changes))
}

fn write(dir: &Path, id: &str, prompt: &str, schema: &str) -> anyhow::Result<Profile> {
    let plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(plain, "`{id}` cannot name a profile: use ASCII letters, digits, `-`, `_` and `.`");
    let manifest = MANIFEST.replace(TEMPLATE_ID, id);
    let profile = folder::assemble(&manifest, prompt, schema).and_then(catalogue::keep_frozen)?;
    lint::admit(&profile)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    ensure!(fs::read_dir(dir)?.next().is_none(), "{} is not empty", dir.display());
    for (name, text) in [(folder::MANIFEST, &*manifest), (folder::PROMPT, prompt), (folder::SCHEMA, schema)] {
        fs::write(dir.join(name), text)?;
    }
    Ok(profile)
}
