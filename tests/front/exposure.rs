//! What it takes to serve other machines: an allow-list and TLS.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use mbongo_worker::{
    chain::Key,
    files,
    front::{Front, Options, Tls},
    http,
    ids::Address,
};

use crate::{
    connections::{connect, impatient, last_words},
    site::Site,
    wire::Client,
};

fn self_signed(dir: &Path, name: &str) -> Tls {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let tls = Tls { certificate_chain: dir.join(format!("{name}.pem")), key: dir.join(format!("{name}.key")) };
    fs::write(&tls.certificate_chain, issued.cert.pem()).unwrap();
    files::write_atomic(&tls.key, issued.signing_key.serialize_pem().as_bytes()).unwrap();
    tls
}

async fn refusal(options: Options) -> String {
    format!("{:#}", Front::bind(options).await.err().expect("the front was opened"))
}

#[tokio::test]
async fn an_exposed_front_needs_an_allow_list_and_tls() {
    let on = |listen: &str| Options { listen: listen.parse().unwrap(), ..Options::default() };
    let allowed = vec![Address([1; 32])];
    for listen in ["0.0.0.0:0", "[::]:0"] {
        assert!(refusal(on(listen)).await.contains("--allow"));
        assert!(refusal(Options { allowed: allowed.clone(), ..on(listen) }).await.contains("--tls-cert"));
    }
    let proxied = Options { behind_tls_proxy: true, ..on("127.0.0.1:0") };
    assert!(refusal(proxied.clone()).await.contains("--allow"));
    assert!(Front::bind(Options { allowed, ..proxied }).await.is_ok());
}

#[tokio::test]
async fn unusable_tls_files_are_named_at_start_up() {
    let dir = tempfile::tempdir().unwrap();
    let [one, two, open] = ["one", "two", "open"].map(|name| self_signed(dir.path(), name));
    fs::set_permissions(&open.key, fs::Permissions::from_mode(0o644)).unwrap();
    let cases = [
        (Tls { key: two.key, ..one.clone() }, "cannot use the TLS key"),
        (Tls { certificate_chain: one.key.clone(), ..one.clone() }, "holds no PEM certificate"),
        (Tls { certificate_chain: dir.path().join("absent"), ..one }, "cannot read the TLS certificate"),
        (open, "chmod 600"),
    ];
    for (tls, cause) in cases {
        let said =
            refusal(Options { listen: "127.0.0.1:0".parse().unwrap(), tls: Some(tls), ..Options::default() }).await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn over_tls_a_listed_submitter_is_served_and_nobody_else() {
    let dir = tempfile::tempdir().unwrap();
    let (tls, key) = (self_signed(dir.path(), "front"), Key::from_seed([5; 32]));
    let root = reqwest::Certificate::from_pem(&fs::read(&tls.certificate_chain).unwrap()).unwrap();
    let (tls, allowed, limits) = (Some(tls), vec![key.address()], impatient());
    let site = Site::with(|config| config.front = Options { tls, allowed, limits, ..config.front }).await;
    assert!(site.front_url().starts_with("https://"));

    let stranger = Client { http: http::direct().tls_certs_only([root]).build().unwrap(), ..site.stranger() };
    let client = Client { key, ..stranger.clone() };
    site.fund(&client.key).await;
    let job = site.submit(&client, "a text").await;
    client.until(job.id, "state", "completed").await;
    client.result(job.id).await.is("200");
    stranger.upload(&job).await.is("403 SUBMITTER_NOT_ALLOWED");
    stranger.call("GET", "/v1/tasks", "").await.is("403 SUBMITTER_NOT_ALLOWED");

    assert!(!last_words(connect(&site, "GET /v1/profiles HTTP/1.1\r\n\r\n").await).await.contains("HTTP"));
    // The first bytes of a handshake that never goes on.
    assert_eq!(last_words(connect(&site, "\x16\x03\x01").await).await, "");
}
