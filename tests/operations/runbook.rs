//! The runbook keeps in step with the program.

use std::fs;

use mbongo_worker::{admin::view::remedy, contract::Code, data_dir::DataDir};
use strum::VariantArray;

use crate::run;

const RUNBOOK: &str = include_str!("../../docs/operations.md");

#[test]
fn every_failure_code_has_its_row() {
    let rows = Code::VARIANTS.iter().map(|code| format!("| `{code}` | {} |", remedy(*code)));
    let missing: Vec<_> = rows.filter(|row| !RUNBOOK.contains(row)).collect();
    assert!(missing.is_empty(), "docs/operations.md lacks:\n{}", missing.join("\n"));
}

#[tokio::test]
async fn every_setting_is_described() {
    let folder = tempfile::tempdir().unwrap();
    run(&DataDir::at(folder.path()), "init").await.ok();
    let config = fs::read_to_string(folder.path().join("config.toml")).unwrap();
    let keys: Vec<_> = config.lines().filter_map(|line| Some(line.strip_prefix("# ")?.split_once(" = ")?.0)).collect();
    let missing: Vec<_> = keys.iter().filter(|key| !RUNBOOK.contains(&format!("`{key}`"))).collect();
    assert!(!keys.is_empty() && missing.is_empty(), "docs/operations.md lacks {missing:?}");
}
