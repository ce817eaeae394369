//! The parameters of `/tasks`. They are those of `journal list`, and one that cannot be used is never passed over.

use std::slice;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::super::Site;
use crate::{
    admin::view::{Submitter, parse_time, time_span},
    contract::Code,
    id_prefix::NAMED_CANDIDATES,
    ids::{Address, TaskId},
    journal::{Filter, State},
};

/// Stands for the states between a result and its anchor.
pub const ANCHORING: &str = "anchoring";
pub const ANCHORING_STATES: [State; 3] = [State::Stored, State::Signed, State::Sent];
/// Stands for every failure code.
pub const ANY_CODE: &str = "any";

/// A form sends the fields that were left blank too, so an empty one chooses nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskQuery {
    pub state: String,
    pub submitter: String,
    pub code: String,
    pub since: String,
    pub until: String,
    /// With `before_id`, the position of the last task on the page before.
    pub before_ms: Option<u64>,
    pub before_id: Option<TaskId>,
}

impl TaskQuery {
    /// With the state and the code spelled as the tabs and the form spell them.
    pub fn tidied(self) -> Self {
        let is_any = self.code.trim().eq_ignore_ascii_case(ANY_CODE);
        let code = if is_any { ANY_CODE.into() } else { self.code.trim().to_ascii_uppercase() };
        Self { state: self.state.trim().to_ascii_lowercase(), code, ..self }
    }

    /// A task is listed if it matches one of these.
    pub fn filters(&self, site: &Site) -> anyhow::Result<Vec<Filter>> {
        let now_ms = site.context.journal.now_ms();
        let time_ms = |name: &'static str, text: &str| given(text).map(|text| parse_time(text, now_ms).context(name));
        let (since_ms, until_ms) = (time_ms("since", &self.since), time_ms("until", &self.until));
        let mut filter = Filter::seen_in(time_span(since_ms.transpose()?, until_ms.transpose()?)?);
        let page_end = self.before_ms.map(|before_ms| (before_ms, self.before_id.unwrap_or_default()));
        filter.before = filter.before.into_iter().chain(page_end).min();
        filter.submitter = given(&self.submitter).map(|text| submitter(site, text)).transpose()?;
        filter.failed = self.code == ANY_CODE;
        filter.code = given(&self.code).filter(|_| !filter.failed).map(code).transpose()?;
        let Some(name) = given(&self.state) else { return Ok(vec![filter]) };
        Ok(states(name)?.iter().map(|state| Filter { state: Some(*state), ..filter.clone() }).collect())
    }

    /// Whether it chooses by more than the state.
    pub fn is_narrowed(&self) -> bool {
        [&self.submitter, &self.code, &self.since, &self.until].iter().any(|text| given(text).is_some())
    }

    /// The first page of the same choice, in another state.
    pub fn in_state(&self, state: impl ToString) -> Self {
        Self { state: state.to_string(), before_ms: None, before_id: None, ..self.clone() }
    }

    pub fn href(&self) -> String {
        let encoded = serde_urlencoded::to_string(self).unwrap_or_default();
        let filled: Vec<_> = encoded.split('&').filter(|pair| !pair.ends_with('=')).collect();
        if filled.is_empty() { "/tasks".into() } else { format!("/tasks?{}", filled.join("&")) }
    }
}

pub fn of_submitter(address: Address) -> String {
    TaskQuery { submitter: address.to_string(), ..TaskQuery::default() }.href()
}

pub fn of_code(code: impl ToString) -> String {
    TaskQuery { code: code.to_string(), ..TaskQuery::default() }.href()
}

pub fn submitter(site: &Site, text: &str) -> anyhow::Result<Address> {
    let names = site.client_names();
    Ok(match Submitter::parse(text, &names)? {
        Submitter::Known(address) => address,
        Submitter::Beginning(prefix) => {
            Submitter::pick(prefix, site.context.journal.submitters(prefix.range(), NAMED_CANDIDATES)?, &names)?
        }
    })
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn code(name: &str) -> anyhow::Result<Code> {
    name.parse().map_err(|_| anyhow!("there is no failure code `{name}`; choose one under Failure"))
}

fn states(name: &str) -> anyhow::Result<&'static [State]> {
    if name == ANCHORING {
        return Ok(&ANCHORING_STATES);
    }
    let state = State::VARIANTS.iter().find(|state| state.to_string() == name);
    state.map(slice::from_ref).with_context(|| {
        format!(
            "there is no state `{name}`; choose one above. A task that has failed for good is parked, \
             and \"any failure\" also finds those that were anchored after one"
        )
    })
}
