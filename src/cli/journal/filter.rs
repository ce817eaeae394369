//! The flags that choose tasks, for listing them, summing them and acting on them.

use std::{ops::Range, str::FromStr};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::{
    admin::{
        Client, Request,
        view::{Submitter, parse_time, time_span},
    },
    client_names::ClientNames,
    clock::now_ms,
    contract::Code,
    data_dir::DataDir,
    ids::Address,
    journal::{Filter, State},
};

#[derive(clap::Args)]
#[group(id = "filter", multiple = true, args = ["state", "code", "failed", "submitter", "since", "until"])]
pub struct FilterFlags {
    /// Only tasks in this state
    #[arg(long, value_parser = one_of::<State>())]
    state: Option<State>,
    /// Only tasks that have failed with this code
    #[arg(long, ignore_case = true, hide_possible_values = true, value_parser = one_of::<Code>())]
    code: Option<Code>,
    /// Only tasks that have failed with any code, even if they were anchored later
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    scope: ScopeFlags,
}

/// Whose tasks, and of which time.
#[derive(clap::Args)]
pub struct ScopeFlags {
    /// Only this submitter's tasks: an address, its first digits or its name
    #[arg(long, value_name = "ADDRESS")]
    submitter: Option<String>,
    /// Only tasks first seen since then: an age (`2h`), or a date or time in UTC (`2027-01-31`, `2027-01-31T08:00:00Z`)
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    since: Option<u64>,
    /// Only tasks first seen before then
    #[arg(long, value_name = "TIME", value_parser = time_ms)]
    until: Option<u64>,
}

impl FilterFlags {
    pub async fn resolve(&self, data_dir: &DataDir, names: &ClientNames) -> anyhow::Result<Filter> {
        let Self { state, code, failed, .. } = *self;
        let filter = Filter::seen_in(self.scope.seen_ms()?);
        Ok(Filter { state, code, failed, submitter: self.scope.submitter(data_dir, names).await?, ..filter })
    }
}

impl ScopeFlags {
    pub fn seen_ms(&self) -> anyhow::Result<Range<u64>> {
        time_span(self.since, self.until)
    }

    pub async fn submitter(&self, data_dir: &DataDir, names: &ClientNames) -> anyhow::Result<Option<Address>> {
        let Some(text) = &self.submitter else { return Ok(None) };
        Ok(Some(match Submitter::parse(text, names)? {
            Submitter::Known(address) => address,
            Submitter::Beginning(prefix) => {
                let journalled = Client::open(data_dir).await?.ask(Request::Submitters(prefix)).await?.one().await?;
                Submitter::pick(prefix, journalled, names)?
            }
        }))
    }
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + ToString + FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string)).try_map(|name| name.parse())
}

fn time_ms(text: &str) -> anyhow::Result<u64> {
    parse_time(text, now_ms())
}
