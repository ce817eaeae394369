//! The bearer token that a node's proxy asks for. Nothing here can show it.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use reqwest::header::HeaderValue;

use crate::{current::Current, files};

#[derive(Clone)]
pub struct Token {
    header: Current<HeaderValue>,
    file: Option<PathBuf>,
}

impl Token {
    pub fn new(text: &str) -> anyhow::Result<Self> {
        Ok(Self { header: Current::new(header(text)?), file: None })
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        Ok(Self { header: Current::new(read(path)?), file: Some(path.into()) })
    }

    /// The value of `Authorization`.
    pub(super) fn header(&self) -> HeaderValue {
        (*self.header.get()).clone()
    }

    /// Takes up a file that has been replaced. Gives the token that is then in use, unless it is the `refused` one.
    pub(super) fn renewed(&self, refused: &HeaderValue) -> Option<HeaderValue> {
        // A pipe has been read to its end.
        let fresh = read(self.file.as_deref().filter(|path| path.is_file())?).ok()?;
        self.header.set(fresh.clone());
        (fresh != refused).then_some(fresh)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

fn read(path: &Path) -> anyhow::Result<HeaderValue> {
    header(&files::read_secret(path)?).with_context(|| format!("in {}", path.display()))
}

fn header(text: &str) -> anyhow::Result<HeaderValue> {
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the node's token must be one word of ASCII, without `Bearer`"
    );
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
    header.set_sensitive(true);
    Ok(header)
}
