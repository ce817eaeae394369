//! A gateway's requests as `forget` finds and removes them, whether or not the gateway is running.

use std::{path::Path, time::Duration};

use anyhow::Context;

use super::store::Store;
use crate::{
    client::forget::{Case, Trace},
    ids::Hash,
};

pub struct KeptRequests {
    /// `None` if no gateway has used the folder.
    store: Option<Store>,
    requests: Vec<(Hash, Trace)>,
}

impl KeptRequests {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let (store, mut requests) = (Store::visit(folder)?, Vec::new());
        if let Some(store) = &store {
            let loaded = store.load(Duration::MAX, |id, record| requests.push((id, record.trace)));
            loaded.context("cannot read the gateway's requests")?;
        }
        Ok(Self { store, requests })
    }

    pub fn traces(&self) -> impl Iterator<Item = Trace> {
        self.requests.iter().map(|(_, trace)| *trace)
    }

    /// The case must have begun, since a running gateway learns of it by its marks.
    pub fn remove(&self, case: &Case) -> anyhow::Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        let ids = self.requests.iter().filter(|(_, trace)| trace.is_of(case)).map(|(id, _)| *id);
        store.remove_all(ids).context("cannot remove the gateway's requests")
    }
}
