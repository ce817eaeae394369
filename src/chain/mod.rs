//! Mbongo's wire types, signing and node client.
