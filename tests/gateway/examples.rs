//! The examples of the docs, exactly as they stand there.

use std::fs;

use mbongo_worker::provision::{Choice, Provisioner};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    site::{Site, send},
    support::process::{Log, Process},
};

const PAGE: &str = include_str!("../../docs/gateway.md");
const README: &str = include_str!("../../README.md");

async fn printed(command: &mut Command) -> Value {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_page_shows_the_example_files_whole() {
    for (language, file) in [("python", "extract.py"), ("typescript", "extract.ts")] {
        let source = fs::read_to_string(format!("examples/gateway/{file}")).unwrap();
        assert!(PAGE.contains(&format!("```{language}\n{source}```")), "{file}");
    }
}

#[tokio::test]
#[ignore = "needs python3, node, and `npm ci && npm run check` in examples/gateway"]
async fn python_and_typescript_get_a_result_or_fail() {
    let site = Site::start().await;
    let folder = tempfile::tempdir().unwrap();
    let note = folder.path().join("note.txt");
    fs::write(&note, "Zoë, planner\n").unwrap();
    send(site.keyed("taken", "another note")).await.is("200");
    for (program, script) in [("python3", "extract.py"), ("node", "out/extract.js")] {
        let run = |key: &str| {
            let mut command = Command::new(program);
            command.arg(format!("examples/gateway/{script}")).arg(&note).arg(key);
            command.env("GATEWAY_URL", &site.url).env("GATEWAY_TOKEN_FILE", &site.token_file);
            command
        };
        assert_eq!(printed(&mut run(program)).await, json!({ "echo": "Zoë, planner\n" }));
        let refused = run("taken").output().await.unwrap();
        assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("422"));
    }
}

#[tokio::test]
#[ignore = "needs curl"]
async fn the_readme_goes_from_serve_to_a_result_with_one_curl() {
    let (model, profile) = ("smollm2-135m", "cv-brief:v1");
    let choice = Choice { profiles: vec![profile.into()], model: model.into(), runtime: None };
    Provisioner::for_user(None).unwrap().setup(&choice).await.unwrap();
    let (folder, log) = (tempfile::tempdir().unwrap(), Log::default());
    std::os::unix::fs::symlink(fs::canonicalize("src").unwrap(), folder.path().join("src")).unwrap();
    let line = |start: &str| README.lines().find(|line| line.starts_with(start)).unwrap();

    let serve =
        line("mbongo-worker serve --dev").split('#').next().unwrap().replace("--gateway", "--gateway 127.0.0.1:0");
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    command.current_dir(&folder).args(serve.split_whitespace().skip(1)).args(["--model", model, "--profile", profile]);
    command.args(["--json", "--preset", "lean", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]);
    let host = Process::spawn(&mut command, &log);
    let ready: Value = serde_json::from_str(&log.wait(0, "gateway_url").await).unwrap();

    let curl = line("curl ").replace("http://127.0.0.1:8742", ready["gateway_url"].as_str().unwrap());
    let answer = printed(Command::new("sh").current_dir(&folder).env("no_proxy", "*").args(["-c", &curl])).await;
    assert_eq!(answer["outcome"], "VERIFIED", "{answer}");
    assert!(answer["result"]["experience"][0]["title"].is_string(), "{answer}");
    assert!(host.end(Signal::SIGTERM).await.success());
}
