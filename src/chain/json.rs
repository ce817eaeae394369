//! The node's JSON spellings: 32 bytes are hex after `0x` in some fields and an array of numbers in
//! others, and a balance is a decimal string.

use std::fmt::Display;

use serde::{Deserialize, Serialize, Serializer};

/// A hash or address that is written with `0x`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prefixed<T: Display + Serialize>(#[serde(serialize_with = "prefixed")] pub T);

pub fn prefixed<T: Display + Serialize, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
    if out.is_human_readable() { out.collect_str(&format_args!("0x{value}")) } else { value.serialize(out) }
}

pub fn some_prefixed<T: Display + Serialize, S: Serializer>(value: &Option<T>, out: S) -> Result<S::Ok, S::Error> {
    value.as_ref().map(Prefixed).serialize(out)
}

/// For the 32-byte identifiers, whose SCALE encoding is their bytes.
pub mod numbers {
    use parity_scale_codec::{Decode, Encode};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<T: Encode, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        value.using_encoded(|bytes| <[u8; 32]>::try_from(bytes)).map_err(ser::Error::custom)?.serialize(out)
    }

    pub fn deserialize<'de, T: Decode, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
        T::decode(&mut &<[u8; 32]>::deserialize(input)?[..]).map_err(de::Error::custom)
    }
}

pub mod decimal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(value: &u128, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(value)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<u128, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}
