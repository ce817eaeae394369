//! The flags that choose tasks, for listing them and for acting on them.

use std::{str::FromStr, time::UNIX_EPOCH};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::{
    clock::{millis, now_ms},
    contract::Code,
    ids::{Address, TaskId},
    journal::{Filter, State},
};

#[derive(clap::Args)]
#[group(id = "filter")]
pub struct FilterFlags {
    /// Only tasks in this state
    #[arg(long, value_parser = one_of::<State>())]
    state: Option<State>,
    /// Only tasks that have failed with this code
    #[arg(long, ignore_case = true, hide_possible_values = true, value_parser = one_of::<Code>())]
    code: Option<Code>,
    /// Only this submitter's tasks
    #[arg(long, value_name = "ADDRESS")]
    submitter: Option<Address>,
    /// Only tasks first seen since then: an age (`2h`), or a date or time in UTC (`2027-01-31`, `2027-01-31T08:00:00Z`)
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    since: Option<u64>,
    /// Only tasks first seen before then
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    until: Option<u64>,
}

impl From<FilterFlags> for Filter {
    fn from(FilterFlags { state, code, submitter, since, until }: FilterFlags) -> Self {
        Self { state, code, submitter, since_ms: since, before: until.map(|until_ms| (until_ms, TaskId::default())) }
    }
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + ToString + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string)).try_map(|name| name.parse())
}

fn time_ms(text: &str) -> Result<u64, &'static str> {
    let age = humantime::parse_duration(text).map(|age| now_ms().saturating_sub(millis(age)));
    let time = humantime::parse_rfc3339_weak(text).or_else(|_| humantime::parse_rfc3339(&format!("{text}T00:00:00Z")));
    let time = time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map(millis);
    time.or(age.ok()).ok_or("expected an age such as 2h, or a UTC time such as 2027-01-31 or 2027-01-31T08:00:00Z")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_an_age_a_date_or_a_utc_time() {
        assert_eq!(time_ms("1970-01-02"), Ok(86_400_000));
        assert_eq!(time_ms("1970-01-02T00:00:01.500Z"), Ok(86_401_500));
        assert_eq!(time_ms("1970-01-02 00:00:01"), Ok(86_401_000));
        let (before, since, after) = (now_ms(), time_ms("2h").unwrap(), now_ms());
        assert!((before..=after).contains(&(since + 7_200_000)));
        for unclear in ["", "yesterday", "12", "1970-01-02T00:00:01+02:00"] {
            assert!(time_ms(unclear).is_err(), "{unclear}");
        }
    }
}
