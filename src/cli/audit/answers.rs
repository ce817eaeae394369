//! The lines of `run --json` as subjects of an audit.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::subject::Subject;
use crate::{
    audit::Case,
    cli::{run, verify_flags::VerifyFlags},
    client::PREFERRED_PROFILE,
    decode::READER_REVISION,
    documents,
};

#[derive(Deserialize)]
pub struct Line {
    file: PathBuf,
    profile: Option<String>,
    reader_revision: Option<u32>,
    result: Option<Value>,
    trail: Option<String>,
    /// Only shows that `run` wrote the line.
    output_commitment: Option<IgnoredAny>,
}

pub fn read(path: &Path) -> anyhow::Result<Vec<Line>> {
    let read = || {
        let mut bytes = Vec::new();
        if path == "-" {
            io::copy(&mut io::stdin(), &mut bytes)?
        } else {
            io::copy(&mut std::fs::File::open(path)?, &mut bytes)?
        };
        // A shell's redirection may have written a byte order mark, or UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let lines = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<_>, _>>();
        let lines = lines.context("these are not the lines of `run --json`")?;
        ensure!(!lines.is_empty(), "it holds no answer");
        Ok(lines)
    };
    read().with_context(|| path.display().to_string())
}

impl Line {
    pub async fn subject(self, flags: &VerifyFlags) -> Subject {
        let file = self.file.display().to_string();
        Subject {
            file,
            task_id: None,
            outcome: None,
            case: self.case(flags).await.map_err(|error| format!("{error:#}")),
        }
    }

    async fn case(self, flags: &VerifyFlags) -> anyhow::Result<Case> {
        let result = self.result.context("the line has no result")?;
        let choice = flags.client.profiles.first().or(self.profile.as_ref()).map_or(PREFERRED_PROFILE, String::as_str);
        let profile = flags.client.known_profile(choice).await?;
        if let Some(named) = self.profile {
            ensure!(named == profile.name(), "the line is an answer of {named}, and --profile is {}", profile.name());
        }
        let text = documents::read(&self.file, flags.text.encoding)?;
        let text = run::fitted(&profile, &self.file, &text)?;
        // A line that was made by hand is about this program's reader.
        let reader_revision = self.reader_revision.or(self.output_commitment.is_none().then_some(READER_REVISION));
        Ok(Case { profile, text, result, trail: self.trail, reader_revision })
    }
}
