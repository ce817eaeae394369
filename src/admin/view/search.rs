//! What an operator types to choose tasks, on the command line or on the dashboard.

use std::{ops::Range, time::UNIX_EPOCH};

use anyhow::{Context, bail, ensure};

use crate::{
    client_names::ClientNames,
    clock::millis,
    id_prefix::{NAMED_CANDIDATES, Prefix, Unresolved},
    ids::{Address, TaskId},
    journal::Journal,
};

/// The one task whose id begins with `text`.
pub fn find(journal: &Journal, text: &str) -> anyhow::Result<TaskId> {
    let prefix: Prefix = text.parse().ok().context("a task id is 1 to 64 hex digits")?;
    let (first, last) = prefix.range().into_inner();
    Ok(prefix.pick("task's id", journal.ids(TaskId(first), TaskId(last), NAMED_CANDIDATES)?)?)
}

pub enum Submitter {
    Known(Address),
    /// To be looked for with [`Self::pick`].
    Beginning(Prefix),
}

impl Submitter {
    /// A name goes before the digits that it may also spell.
    pub fn parse(text: &str, names: &ClientNames) -> anyhow::Result<Self> {
        match &names.called(text)[..] {
            [] => {}
            [address] => return Ok(Self::Known(*address)),
            several => {
                let addresses: Vec<_> = several.iter().map(Address::to_string).collect();
                bail!("more than one address has the name {text}:\n{}", addresses.join("\n"));
            }
        }
        let unknown = || format!("`{text}` is neither a client's name nor the hex digits of an address");
        let prefix: Prefix = text.parse().ok().with_context(unknown)?;
        Ok(prefix.whole().map_or(Self::Beginning(prefix), |whole| Self::Known(Address(whole))))
    }

    /// Among the submitters that were found, and those that have a name.
    pub fn pick(prefix: Prefix, found: Vec<Address>, names: &ClientNames) -> Result<Address, Unresolved> {
        prefix.pick("known address", found.into_iter().chain(names.addresses()))
    }
}

/// An age, or a date or time in UTC.
pub fn parse_time(text: &str, now_ms: u64) -> anyhow::Result<u64> {
    let age = humantime::parse_duration(text).ok().map(|age| now_ms.saturating_sub(millis(age)));
    let completed = ["", ":00", "T00:00:00Z"].map(|missing| format!("{text}{missing}"));
    let time = completed.iter().find_map(|text| humantime::parse_rfc3339_weak(text).ok());
    let time = time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(millis);
    time.or(age).context("expected an age such as 2h, or a UTC time such as 2027-01-31 or 2027-01-31T08:00:00Z")
}

pub fn time_span(since_ms: Option<u64>, until_ms: Option<u64>) -> anyhow::Result<Range<u64>> {
    let span = since_ms.unwrap_or(0)..until_ms.unwrap_or(u64::MAX);
    ensure!(span.start <= span.end, "`since` is later than `until`, so no task can match");
    Ok(span)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_an_age_a_date_or_a_utc_time() {
        let time_ms = |text| parse_time(text, 10_000_000).ok();
        assert_eq!(time_ms("1970-01-02"), Some(86_400_000));
        assert_eq!(time_ms("1970-01-02T00:00:01.500Z"), Some(86_401_500));
        assert_eq!(time_ms("1970-01-02 00:00:01"), Some(86_401_000));
        assert_eq!(time_ms("1970-01-02 00:01"), Some(86_460_000));
        assert_eq!(time_ms("2h"), Some(2_800_000));
        for unclear in ["", "yesterday", "12", "1970-01-02T00:00:01+02:00"] {
            assert_eq!(time_ms(unclear), None, "{unclear}");
        }
    }
}
