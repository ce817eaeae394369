//! Faults that stop no actor show wherever the operator looks, and clear again. On the real binary.

use std::{fs, ops::Range, sync::Arc, time::Duration};

use mbongo_worker::{
    admin::view::Moment,
    certificate_validity::Standing,
    clock::{now_ms, now_s},
    current::Current,
    devnet::{Devnet, Options},
    files, http,
    journal::{Journal, Parts, SledStore},
    vault::{DiskVault, SealKey},
};
use rcgen::{CertificateParams, DnType, Issuer, KeyPair, date_time_ymd};
use reqwest::Url;
use tokio::{
    net::{TcpListener, TcpStream, UnixDatagram},
    sync::watch,
};

use crate::{
    json_lines,
    provider::Provider,
    support::{
        Config, PATIENCE, TestHost,
        certificate::{self, FAR_AHEAD_S},
        eventually,
    },
};

const DAY_S: u64 = 24 * 3600;

/// Waits until the answer at `path` has this status and holds `text`.
async fn until_shown(provider: &Provider, path: &str, status: u16, text: &str) {
    let (client, url) = (http::direct().build().unwrap(), format!("{}{path}", provider.admin_url));
    let is_shown = async || {
        let answer = client.get(&url).send().await.unwrap();
        (answer.status() == status && answer.text().await.unwrap().contains(text)).then_some(())
    };
    eventually(&format!("{text} at {path}"), is_shown).await;
}

/// The status of each of `doctor`'s lines of this check that holds `text`.
async fn doctor(provider: &Provider, check: &str, text: &str) -> Vec<String> {
    let node = format!("--rpc-url {} --rest-url {}", provider.site.devnet.rpc_url, provider.site.devnet.rest_url);
    let mut lines = json_lines(&provider.run(&format!("doctor --json --listen 127.0.0.1:0 {node}")).await.stdout);
    lines.retain(|line| line["check"] == check && line["found"].as_str().unwrap().contains(text));
    lines.iter().map(|line| line["status"].as_str().unwrap().to_owned()).collect()
}

/// Stops the host, and gives the kinds of its events that begin with `prefix`.
async fn events(provider: &mut Provider, prefix: &str) -> Vec<String> {
    provider.stop().await;
    let journal = provider.data_dir().open_journal().await.unwrap();
    let kinds = Moment::of_host(&journal, 0..u64::MAX, 1000).unwrap().into_iter().map(|moment| moment.event);
    kinds.filter(|kind| kind.starts_with(prefix)).collect()
}

fn certify(provider: &Provider, valid_s: Range<u64>) {
    let tls = certificate::write(&provider.path(""), valid_s);
    provider.configure(&["note"], &format!("tls_cert = {:?}\ntls_key = {:?}", tls.certificate_chain, tls.key));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_is_an_obstacle_out_of_date_and_a_warning_near_its_end() {
    let mut provider = Provider::stopped().await;
    certify(&provider, 0..DAY_S);
    provider.start("").await;
    let expired = "the TLS certificate chain expired at 1970-01-02T00:00:00Z";
    until_shown(&provider, "/readyz", 503, expired).await;
    until_shown(&provider, "/", 200, &format!("<li>{expired}")).await;
    until_shown(&provider, "/metrics", 200, "mbongo_worker_certificate_valid 0\n").await;
    until_shown(&provider, "/metrics", 200, "mbongo_worker_certificate_expiry_time_seconds 86400\n").await;
    assert_eq!(doctor(&provider, "host", expired).await, ["fail"]);

    certify(&provider, FAR_AHEAD_S..FAR_AHEAD_S + DAY_S);
    provider.reload().await;
    until_shown(&provider, "/readyz", 503, "is not valid before 2100-01-01").await;

    certify(&provider, 0..now_s() + 13 * DAY_S);
    provider.reload().await;
    let soon = "the TLS certificate chain expires within 14 days";
    until_shown(&provider, "/readyz", 200, &format!("ready\nwarning: {soon}")).await;
    until_shown(&provider, "/", 200, &format!("<strong>Warning</strong><span>{soon}")).await;
    until_shown(&provider, "/metrics", 200, "mbongo_worker_certificate_valid 1\n").await;
    assert_eq!(doctor(&provider, "host", soon).await, ["warn"]);

    certify(&provider, 0..DAY_S);
    provider.run("reload").await.fails_with(&format!("nothing was changed: tls_cert: {expired}"));

    certify(&provider, 0..now_s() + 15 * DAY_S);
    provider.reload().await;
    until_shown(&provider, "/events", 200, "the TLS certificate chain is valid until").await;
    assert!(doctor(&provider, "host", "certificate").await.is_empty());
    let told = ["certificate_unusable", "certificate_unusable", "certificate_expiring", "certificate_cleared"];
    assert_eq!(events(&mut provider, "certificate").await, told);
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_judges_the_certificate_of_a_stopped_host() {
    let provider = Provider::stopped().await;
    for (until_s, status) in [(DAY_S, "fail"), (now_s() + 13 * DAY_S, "warn"), (now_s() + 15 * DAY_S, "ok")] {
        certify(&provider, 0..until_s);
        assert_eq!(doctor(&provider, "expiry", "the TLS certificate").await, [status]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_that_runs_out_needs_no_reload_to_be_noticed() {
    let mut site = TestHost::stopped(Config::default()).await;
    let (folder, ahead_s) = (tempfile::tempdir().unwrap(), Current::new(0_u64));
    site.config.front.tls = Some(certificate::write(folder.path(), 0..now_s() + 30 * DAY_S));
    let clock_ahead_s = ahead_s.clone();
    let parts = Parts {
        store: Arc::new(SledStore::open(folder.path().join("journal")).unwrap()),
        vault: Arc::new(DiskVault::open(folder.path().join("vault")).unwrap()),
        vault_key: SealKey::new([1; 32]),
        clock: Arc::new(move || now_ms() + *clock_ahead_s.get() * 1000),
    };
    let journal = Journal::open(parts).await.unwrap();
    let host = site.config.boot(&site.data_dir, journal, site.chain.clone(), &site.engine).await.unwrap();
    let standing = || host.context.health.read(|health| health.certificate).unwrap().1;
    assert_eq!(standing(), Standing::Valid);
    ahead_s.set(31 * DAY_S);
    eventually("the expiry", async || (standing() == Standing::Expired).then_some(())).await;
    host.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_cross_signature_of_a_root_that_the_system_trusts_is_no_obstacle() {
    let mut provider = Provider::stopped().await;
    let key = KeyPair::generate().unwrap();
    let [leaf, mut root, older_root] = ["leaf", "root", "older root"].map(|name| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    });
    fs::write(provider.path("roots.pem"), root.self_signed(&key).unwrap().pem()).unwrap();
    root.not_after = date_time_ymd(2020, 1, 1);
    let signed = |subject: &CertificateParams, issuer: &CertificateParams| {
        subject.signed_by(&key, &Issuer::from_params(issuer, &key)).unwrap().pem()
    };
    let (chain_file, key_file) = (provider.path("chain.pem"), provider.path("chain.key"));
    fs::write(&chain_file, [signed(&leaf, &root), signed(&root, &older_root)].concat()).unwrap();
    files::write_atomic(&key_file, key.serialize_pem().as_bytes()).unwrap();
    provider.configure(&["note"], &format!("tls_cert = {chain_file:?}\ntls_key = {key_file:?}"));
    assert_eq!(doctor(&provider, "expiry", "expired at 2020").await, ["fail"]);

    provider.variables.push(("SSL_CERT_FILE", provider.path("roots.pem")));
    provider.start("").await;
    until_shown(&provider, "/readyz", 200, "ready\n").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn systemd_is_told_why_the_host_is_not_ready() {
    let mut provider = Provider::stopped().await;
    let systemd = UnixDatagram::bind(provider.path("notify")).unwrap();
    provider.variables.push(("NOTIFY_SOCKET", provider.path("notify")));
    certify(&provider, 0..DAY_S);
    provider.start("").await;
    let mut message = [0; 1024];
    let length = tokio::time::timeout(PATIENCE, systemd.recv(&mut message)).await.unwrap().unwrap();
    let message = String::from_utf8_lossy(&message[..length]);
    assert!(message.contains("READY=1") && message.contains("STATUS=not ready: the TLS certificate"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_that_makes_no_blocks_is_an_obstacle_until_it_makes_one() {
    let mut provider = Provider::stopped().await;
    provider.site.devnet = Devnet::start(Options { block_time: Duration::ZERO, ..Options::default() }).await.unwrap();
    provider.configure(&["note"], "");
    let stall = "the node answers, and has never made a block";
    assert_eq!(doctor(&provider, "blocks", stall).await, ["fail"]);
    provider.start("").await;
    until_shown(&provider, "/readyz", 503, stall).await;
    until_shown(&provider, "/", 200, ">no blocks<").await;
    until_shown(&provider, "/metrics", 200, "mbongo_worker_chain_stalled 1\n").await;
    assert_eq!(doctor(&provider, "host", stall).await, ["fail"]);

    // Blocks go on coming, so that no new stall begins however slow the checks are.
    let produce = async {
        loop {
            provider.site.devnet.produce_block().unwrap();
            tokio::time::sleep(Options::default().block_time).await;
        }
    };
    let check = async {
        until_shown(&provider, "/readyz", 200, "ready\n").await;
        until_shown(&provider, "/metrics", 200, "mbongo_worker_chain_stalled 0\n").await;
        until_shown(&provider, "/events", 200, "the node makes blocks again").await;
        assert_eq!(doctor(&provider, "blocks", "").await, ["ok"]);
    };
    tokio::select! {
        () = produce => {}
        () = check => {}
    }
    assert_eq!(events(&mut provider, "blocks").await[..2], ["blocks_stopped", "blocks_resumed"]);
}

/// A way to the server at `url` that carries nothing while `is_cut` holds. It keeps its port, and gives its own URL.
async fn line_to(url: &str, is_cut: watch::Receiver<bool>) -> Url {
    let (mut url, listener) = (Url::parse(url).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let server = url.socket_addrs(|| None).unwrap()[0];
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut outer, _)) = listener.accept().await {
            let (mut inner, mut is_cut) = (TcpStream::connect(server).await.unwrap(), is_cut.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = is_cut.wait_for(|is_cut| *is_cut) => {}
                    _ = tokio::io::copy_bidirectional(&mut outer, &mut inner) => {}
                }
            });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_of_the_chain_is_one_pair_of_events() {
    let mut provider = Provider::stopped().await;
    let (cut, is_cut) = watch::channel(false);
    let rpc_url = line_to(&provider.site.devnet.rpc_url, is_cut).await;
    provider.configure(&["note"], "");
    provider.start_on(&format!("--rpc-url {rpc_url} --rest-url {}", provider.site.devnet.rest_url)).await;
    until_shown(&provider, "/readyz", 200, "ready\n").await;

    cut.send_replace(true);
    until_shown(&provider, "/events", 200, "</span><span>the chain cannot be read").await;
    cut.send_replace(false);
    until_shown(&provider, "/events", 200, "the chain can be read again").await;
    assert_eq!(events(&mut provider, "chain").await, ["chain_lost", "chain_back"]);
}
