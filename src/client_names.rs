//! The operator's own names for submitters' addresses. They are shown and searched by, and grant nothing.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Context, bail, ensure};

use crate::{id_prefix::short, ids::Address};

const MAX_NAME_CHARS: usize = 64;

/// `NAME=ADDRESS`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClientName {
    name: String,
    address: Address,
}

impl FromStr for ClientName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (name, address) = text.rsplit_once('=').context("expected NAME=ADDRESS")?;
        let address =
            address.trim().parse().ok().context("expected NAME=ADDRESS, with all 64 digits of the address")?;
        let name = name.trim().to_owned();
        ensure!((1..=MAX_NAME_CHARS).contains(&name.chars().count()), "a name has 1 to {MAX_NAME_CHARS} characters");
        ensure!(!name.contains(char::is_control), "a name has no control characters");
        Ok(Self { name, address })
    }
}

/// A client with several keys may have one name for them all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ClientNames(BTreeMap<Address, String>);

impl ClientNames {
    pub fn new(entries: &[ClientName]) -> anyhow::Result<Self> {
        let mut names = BTreeMap::new();
        for ClientName { name, address } in entries {
            if let Some(other) = names.insert(*address, name.clone()).filter(|other| other != name) {
                bail!("`client_name` gives {address} two names: {other} and {name}");
            }
        }
        Ok(Self(names))
    }

    pub fn of(&self, address: Address) -> Option<&str> {
        self.0.get(&address).map(String::as_str)
    }

    /// The name, or else the first digits.
    pub fn label(&self, address: Address) -> String {
        self.of(address).map_or_else(|| short(address), str::to_owned)
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.0.keys().copied()
    }

    /// The addresses that have this name, in any case of its letters.
    pub fn called(&self, name: &str) -> Vec<Address> {
        let name = name.to_lowercase();
        self.0.iter().filter(|(_, own)| own.to_lowercase() == name).map(|(address, _)| *address).collect()
    }
}
