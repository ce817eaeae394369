//! What the unit tests of schemas, outlines and decoding share.

use proptest::test_runner::{Config, RngSeed};

use super::Schema;

pub const CAREER_SCHEMA: &str = include_str!("../../../profiles/cv-career-v3/output-schema.json");

pub fn career() -> Schema {
    Schema::parse(CAREER_SCHEMA).unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
