//! The first digits of an id or an address, as listings print them and as every command takes them.

use std::{collections::BTreeSet, fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::ids::parse_hex32;

/// How many hex digits of an id or an address a listing shows.
pub const SHORT_ID: usize = 12;
/// How many of the candidates for an ambiguous prefix are named.
pub const NAMED_CANDIDATES: usize = 8;
const WHOLE_DIGITS: usize = 64;

pub fn short(id: impl fmt::Display) -> String {
    format!("{id:.SHORT_ID$}")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prefix {
    lowest: [u8; 32],
    highest: [u8; 32],
    digits: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected 1 to 64 hex digits")]
pub struct NotPrefix;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unresolved {
    #[error("no {what} begins with {prefix}")]
    Unknown { what: &'static str, prefix: String },
    #[error("more than one {what} begins with {prefix}, among them:\n{}", candidates.join("\n"))]
    Ambiguous { what: &'static str, prefix: String, candidates: Vec<String> },
}

impl FromStr for Prefix {
    type Err = NotPrefix;

    fn from_str(text: &str) -> Result<Self, NotPrefix> {
        let digits = text.strip_prefix("0x").unwrap_or(text);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(NotPrefix);
        }
        let lowest = parse_hex32(&format!("{digits:0<WHOLE_DIGITS$}")).map_err(|_| NotPrefix)?;
        let highest = parse_hex32(&format!("{digits:f<WHOLE_DIGITS$}")).map_err(|_| NotPrefix)?;
        Ok(Self { lowest, highest, digits: digits.len() })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}", self.digits, hex::encode(self.lowest))
    }
}

impl Prefix {
    pub fn whole_of(value: [u8; 32]) -> Self {
        Self { lowest: value, highest: value, digits: WHOLE_DIGITS }
    }

    /// The value, if no digit is missing.
    pub fn whole(&self) -> Option<[u8; 32]> {
        (self.digits == WHOLE_DIGITS).then_some(self.lowest)
    }

    pub fn digits(&self) -> usize {
        self.digits
    }

    /// The values that begin with it.
    pub fn range(&self) -> RangeInclusive<[u8; 32]> {
        self.lowest..=self.highest
    }

    /// The one candidate that begins with it. `what` is their kind, such as "task's id".
    pub fn pick<T>(&self, what: &'static str, candidates: impl IntoIterator<Item = T>) -> Result<T, Unresolved>
    where
        T: Copy + Ord + fmt::Display + Into<[u8; 32]>,
    {
        let range = self.range();
        let matches: BTreeSet<T> = candidates.into_iter().filter(|value| range.contains(&(*value).into())).collect();
        let prefix = self.to_string();
        match matches.first() {
            None => Err(Unresolved::Unknown { what, prefix }),
            Some(only) if matches.len() == 1 => Ok(*only),
            Some(_) => {
                let candidates = matches.iter().take(NAMED_CANDIDATES).map(T::to_string).collect();
                Err(Unresolved::Ambiguous { what, prefix, candidates })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::TaskId;

    #[test]
    fn a_prefix_names_one_value_or_gives_the_candidates() {
        let ids = [TaskId([0xab; 32]), TaskId([0xab; 32]), TaskId([0xa1; 32]), TaskId([0x0a; 32])];
        let pick = |text: &str| text.parse::<Prefix>().unwrap().pick("id", ids).map_err(|error| error.to_string());
        assert_eq!(pick("0xABA"), Ok(ids[0]));
        assert_eq!(pick("b"), Err("no id begins with b".into()));
        assert_eq!(pick("a"), Err(format!("more than one id begins with a, among them:\n{}\n{}", ids[2], ids[0])));
        for unusable in ["", "0x", "0x0xab", "é", "ab ", &"a".repeat(65)] {
            assert_eq!(unusable.parse::<Prefix>(), Err(NotPrefix), "{unusable}");
        }
    }
}
