//! The doctor's findings, printed as they are made.

use std::fmt::Display;

use anyhow::ensure;
use serde_json::json;

use crate::cli::output;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict<'a> {
    Ok,
    /// It works, though not as well as it could. Holds the remedy.
    Warn(&'a str),
    /// Holds the remedy.
    Fail(&'a str),
}

pub struct Report {
    json: bool,
    failed: Vec<&'static str>,
}

impl Report {
    pub fn new(json: bool) -> Self {
        Self { json, failed: Vec::new() }
    }

    pub fn add(&mut self, check: &'static str, verdict: Verdict, found: impl Display) {
        let (status, remedy) = match verdict {
            Verdict::Ok => ("ok", None),
            Verdict::Warn(remedy) => ("warn", Some(remedy)),
            Verdict::Fail(remedy) => {
                self.failed.push(check);
                ("fail", Some(remedy))
            }
        };
        let found = format!("{found:#}");
        if self.json {
            return output::line(json!({ "check": check, "status": status, "found": found, "remedy": remedy }));
        }
        output::line(format!("{status:6}{check:10}{}", output::plain(&found)));
        if let Some(remedy) = remedy {
            output::line(format!("{:16}remedy: {remedy}", ""));
        }
    }

    /// Reports an error as a failure, and success not at all.
    pub fn need<T>(&mut self, check: &'static str, result: Result<T, impl Display>, remedy: &str) -> Option<T> {
        result.map_err(|error| self.add(check, Verdict::Fail(remedy), error)).ok()
    }

    pub fn conclude(self) -> anyhow::Result<()> {
        ensure!(self.failed.is_empty(), "these checks failed: {}", self.failed.join(", "));
        Ok(())
    }
}
