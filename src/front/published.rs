//! The answers about one set of profiles, written ahead.

use std::{collections::HashMap, sync::Arc};

use axum::body::Bytes;
use serde::Serialize;

use crate::{
    actors::{Context, Profiles},
    protocol::{Offer, ServedProfile},
};

pub struct Published {
    pub source: Arc<Profiles>,
    pub offer: Bytes,
    pub by_digest: HashMap<String, Bytes>,
}

impl Published {
    pub fn new(context: &Context) -> Self {
        let source = context.profiles.get();
        let profiles = source.offered.iter().map(Into::into).collect();
        let offer = Offer { executor: context.key.address(), chain_id: context.network.chain_id(), profiles };
        let known = source.offered.iter().chain(&source.retired).map(ServedProfile::from);
        let by_digest = known.map(|profile| (profile.digest.to_string(), json(&profile))).collect();
        Self { offer: json(&offer), by_digest, source }
    }
}

fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("profiles are plain data").into()
}
