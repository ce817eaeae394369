//! A data folder and an export made by version 0.1.0, with throwaway keys. Every later version must
//! open both, so they are never made again.

use mbongo_worker::{data_dir::DataDir, vault::Kind};
use serde_json::json;

use crate::{PRIVATE, listed, run, with_keys_of};

#[tokio::test(flavor = "multi_thread")]
async fn the_first_versions_data_folder_and_export_open_whole() {
    let folder = tempfile::tempdir().unwrap();
    let archive = flate2::read::GzDecoder::new(&include_bytes!("format-1.tar.gz")[..]);
    tar::Archive::new(archive).unpack(folder.path()).unwrap();
    let original = DataDir::at(&folder.path().join("data"));
    let imported = with_keys_of(&original, &folder.path().join("imported"));
    run(&imported, &format!("journal import {}", folder.path().join("export.jsonl").display())).await.ok();

    for data_dir in [original, imported] {
        assert!(run(&data_dir, "journal check").await.ok().contains("tasks: 5, sound payloads: 4, problems: 0"));
        let tasks = run(&data_dir, "journal list --json").await.json();
        let told =
            tasks.iter().map(|task| json!([task["state"], task["attempts"].as_array().unwrap().len(), task["cause"]]));
        let expected = [
            json!(["queued", 0, null]),
            json!(["cancelled", 0, null]),
            json!(["queued", 1, "interrupted: the host was asked to stop"]),
            json!(["parked", 1, "token budget"]),
            json!(["anchored", 2, "engine exited: signal 9"]),
        ];
        assert_eq!(told.collect::<Vec<_>>(), expected);

        let usage = run(&data_dir, "usage --json").await;
        assert!(usage.stderr.contains("may be missing"), "{}", usage.stderr);
        let usage = usage.json();
        let attempts = tasks.iter().flat_map(|task| task["attempts"].as_array().unwrap());
        let tokens: u64 = attempts.filter_map(|attempt| attempt["output_tokens"].as_u64()).sum();
        let rows = usage.iter().map(|row| json!([row["profile"], row["tasks"], row["output_tokens"]]));
        assert_eq!(rows.collect::<Vec<_>>(), [json!(["note:v1", 5, tokens])]);

        let anchored = listed(&data_dir, "--code INFERENCE_FAILED --state anchored").await[0];
        let journal = data_dir.open_journal().await.unwrap();
        let result = journal.read(&journal.task(anchored).unwrap().unwrap(), Kind::Result).await.unwrap();
        assert!(String::from_utf8(result).unwrap().contains(PRIVATE));
    }
}
