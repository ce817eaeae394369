//! Probes, metrics, alert rules, and who may ask.

use std::process::Command;

use mbongo_worker::{
    actors::EngineHealth,
    admin::web::Web,
    contract::Code,
    ids::Generation,
    journal::{EngineTag, State},
};
use regex::Regex;
use reqwest::{Method, StatusCode, header};

use crate::{
    get, request,
    support::{Config, TestHost, certificate},
    survive_a_kill, until_shown,
};

const ALERTS: &str = include_str!("../../packaging/alerts.yml");
const MANUAL: &str = include_str!("../../docs/monitoring.md");

#[tokio::test]
async fn a_paused_host_is_alive_and_says_why_it_is_not_ready() {
    let host = TestHost::start().await;
    assert_eq!(get(&host, "/readyz").await, (StatusCode::OK, "ready\n".into()));

    host.engine.drift(Some(Code::ModelDigestMismatch));
    let id = host.submit("a note").await;
    until_shown(&host, "/readyz", "the queue is paused: MODEL_DIGEST_MISMATCH").await;
    assert_eq!(get(&host, "/readyz").await.0, StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(get(&host, "/healthz").await.0, StatusCode::OK);
    until_shown(&host, "/", "<strong>Not ready</strong><ul><li>the queue is paused").await;
    until_shown(&host, "/metrics", "mbongo_worker_paused{reason=\"drift\"} 1\n").await;

    host.engine.drift(None);
    host.until(id, State::Anchored).await;
    until_shown(&host, "/metrics", "mbongo_worker_ready 1\n").await;
}

#[tokio::test]
async fn metrics_count_a_kill_and_the_retry() {
    let host = TestHost::start().await;
    survive_a_kill(&host).await;
    let metrics = until_shown(&host, "/metrics", "mbongo_worker_anchored_total 1\n").await;
    for series in [
        r#"attempts_total{code="INFERENCE_FAILED"} 1"#,
        r#"attempts_total{code="OK"} 1"#,
        r#"attempts_total{code="OUTPUT_NOT_JSON"} 0"#,
        r#"actor_restarts_total{actor="server-1"} 1"#,
        r#"tasks{state="anchored"} 1"#,
        r#"tokens_total{kind="output"} 20"#,
        "queue_wait_seconds_count 2",
        "inference_seconds_count 1",
        "task_latency_seconds_count 1",
    ] {
        assert!(metrics.contains(&format!("mbongo_worker_{series}\n")), "no {series} in\n{metrics}");
    }
}

fn add_node(host: &TestHost) {
    let tag = EngineTag { node: Some("rack-1".into()), generation: Generation(1), preset: "plain".into() };
    let engine = EngineHealth { tag, pid: 7, memory_bytes: Some(1 << 30) };
    host.context().health.update(|health| health.engines.insert("rack-1/server-1".into(), engine));
}

#[tokio::test]
async fn a_node_is_shown_until_it_leaves() {
    let host = TestHost::start().await;
    add_node(&host);
    assert!(get(&host, "/metrics").await.1.contains("mbongo_worker_node_engines{node=\"rack-1\"} 1\n"));
    assert!(get(&host, "/").await.1.contains(">rack-1<"));
    host.context().health.update(|health| health.engines.remove("rack-1/server-1"));
    for path in ["/", "/metrics"] {
        assert!(!get(&host, path).await.1.contains("rack-1"), "{path}");
    }
}

async fn metrics_of_a_busy_host() -> String {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), Config::default());
    config.front.tls = Some(certificate::write(folder.path(), 0..certificate::FAR_AHEAD_S));
    let host = TestHost::with(config).await;
    survive_a_kill(&host).await;
    add_node(&host);
    until_shown(&host, "/metrics", "mbongo_worker_anchored_total 1\n").await
}

#[tokio::test]
async fn alerts_use_real_metrics_and_the_manual_lists_every_metric() {
    let metrics = metrics_of_a_busy_host().await;
    for name in Regex::new(r"mbongo_worker_\w+").unwrap().find_iter(ALERTS).map(|name| name.as_str()) {
        assert!(metrics.contains(&format!("# TYPE {name} ")), "an alert uses {name}");
    }
    for found in Regex::new(r"# TYPE mbongo_worker_(\w+)").unwrap().captures_iter(&metrics) {
        assert!(MANUAL.contains(&format!("`{}`", &found[1])), "the manual lacks {}", &found[1]);
    }
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn promtool_accepts_the_metrics_and_the_alert_rules() {
    let scrape = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&scrape, metrics_of_a_busy_host().await).unwrap();
    for check in ["check metrics", "check rules packaging/alerts.yml", "test rules tests/dashboard/alerts.yml"] {
        let output = Command::new("promtool").args(check.split(' ')).stdin(scrape.reopen().unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[tokio::test]
async fn only_a_loopback_name_in_the_host_header_is_answered() {
    let host = TestHost::start().await;
    let status =
        async |path, name| request(&host, Method::GET, path).header(header::HOST, name).send().await.unwrap().status();
    for path in ["/", "/metrics", "/healthz", "/live.js"] {
        for name in ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8080"] {
            assert_eq!(status(path, name).await, StatusCode::OK, "{name}{path}");
        }
        for name in ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", "192.0.2.1", ""] {
            assert_eq!(status(path, name).await, StatusCode::FORBIDDEN, "{name}{path}");
        }
    }
}

#[tokio::test]
async fn methods_that_would_change_something_are_refused() {
    let host = TestHost::start().await;
    for method in [Method::POST, Method::PUT, Method::DELETE] {
        for path in ["/", "/tasks/00", "/metrics"] {
            let response = request(&host, method.clone(), path).send().await.unwrap();
            assert_eq!(response.status(), StatusCode::METHOD_NOT_ALLOWED, "{method} {path}");
        }
    }
}

#[tokio::test]
async fn an_address_beyond_loopback_is_refused() {
    let error = Web::bind("0.0.0.0:0".parse().unwrap()).await.err().expect("a refusal");
    assert!(error.to_string().contains("must be a loopback address"), "{error}");
}

#[tokio::test]
async fn the_probes_answer_while_the_host_is_still_starting() {
    let web = Web::bind("127.0.0.1:0".parse().unwrap()).await.unwrap();
    let client = mbongo_worker::http::direct().build().unwrap();
    for (route, status, body) in [("healthz", 200, "ok\n"), ("readyz", 503, "the host is starting\n")] {
        let answer = client.get(format!("{}/{route}", web.url())).send().await.unwrap();
        assert_eq!((answer.status().as_u16(), answer.text().await.unwrap().as_str()), (status, body));
    }
}
