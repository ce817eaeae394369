//! From a provider's certificate to a client's first answer, and what each fault on the way says.

use std::{fs, path::Path, process::Command, sync::Arc};

use mbongo_worker::{
    chain::Key,
    client::{ClientError, FrontClient},
    data_dir::DataDir,
    files,
    front::Tls,
    tls,
};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, date_time_ymd,
};
use tokio_rustls::rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};

use crate::{
    Ran, json_lines,
    node_access::terminate_tls,
    run,
    support::{Act, Config, TestHost, eventually},
};

fn files_named(dir: &Path, name: &str) -> Tls {
    Tls { certificate_chain: dir.join(format!("{name}.pem")), key: dir.join(format!("{name}.key")) }
}

/// As `openssl req -x509 -subj /CN=127.0.0.1` makes it: an authority, with no alternative name.
fn usual(dir: &Path, name: &str, change: impl FnOnce(&mut CertificateParams)) -> Tls {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.distinguished_name.push(DnType::CommonName, "127.0.0.1");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    change(&mut params);
    let made = files_named(dir, name);
    fs::write(&made.certificate_chain, params.self_signed(&key).unwrap().pem()).unwrap();
    files::write_atomic(&made.key, key.serialize_pem().as_bytes()).unwrap();
    made
}

async fn host_with(tls: &Tls) -> TestHost {
    let mut config = Config::default();
    config.front.tls = Some(tls.clone());
    TestHost::with(config).await
}

fn node_flags(host: &TestHost) -> String {
    format!("--rpc-url {} --rest-url {}", host.devnet.rpc_url, host.devnet.rest_url)
}

fn trusting(url: &str, tls: &Tls) -> String {
    format!("--front-url {url} --front-ca {}", tls.certificate_chain.display())
}

fn submission(host: &TestHost, flags: &str) -> String {
    let note = host.data_dir.path().with_file_name("note.txt");
    fs::write(&note, "a note").unwrap();
    format!("submit --dev --wait {} {flags} {}", node_flags(host), note.display())
}

async fn submit(host: &TestHost, flags: &str) -> Ran {
    run(&host.data_dir, &submission(host, flags)).await
}

#[track_caller]
fn assert_one_line(ran: Ran, words: &str) {
    assert_eq!((ran.status, ran.stderr.lines().count()), (4, 1), "{}", ran.stderr);
    ran.fails_with(words);
}

/// The status and the finding of each of a provider's checks as a client.
async fn doctor(host: &TestHost, tls: &Tls, flags: &str) -> String {
    let files = format!("--tls-cert {} --tls-key {}", tls.certificate_chain.display(), tls.key.display());
    let ran = run(&host.data_dir, &format!("doctor --json {} {files} {flags}", node_flags(host))).await;
    let checks = json_lines(&ran.stdout).into_iter().filter(|check| check["check"] == "connect");
    let lines = checks.map(|check| format!("{}: {}", check["status"].as_str().unwrap(), check["found"]));
    lines.collect::<Vec<_>>().join("\n")
}

#[tokio::test(flavor = "multi_thread")]
async fn the_usual_certificate_serves_a_client_that_was_handed_it_and_no_other() {
    let dir = tempfile::tempdir().unwrap();
    let (own, lookalike) = (usual(dir.path(), "own", |_| {}), usual(dir.path(), "lookalike", |_| {}));
    let host = host_with(&own).await;
    let url = host.front_url();
    submit(&host, &trusting(url, &own)).await.ok();
    assert_one_line(submit(&host, &format!("--front-url {url}")).await, "not trusted; ask its operator");
    assert_one_line(submit(&host, &trusting(url, &lookalike)).await, "pass that as --front-ca");
    let plain_url = url.replace("https", "http");
    assert_one_line(submit(&host, &trusting(&plain_url, &own)).await, "must begin with https://");

    let found = doctor(&host, &own, &format!("--front-url {url}")).await;
    assert!(found.contains("own.pem as --front-ca") && found.contains("ok: \"a host answers"), "{found}");
    for (flags, words) in [
        (trusting(url, &lookalike), "not trusted"),
        (format!("--front-url {plain_url}"), "not https://"),
        (format!("--front-url {}", url.replace("127.0.0.1", "localhost")), "not for localhost"),
    ] {
        let found = doctor(&host, &own, &flags).await;
        assert!(found.starts_with("fail") && found.contains(words), "{found}");
    }

    let mismatched = Tls { key: lookalike.key, ..own.clone() };
    assert!(doctor(&host, &mismatched, "").await.contains("cannot use the TLS key"));

    let plain = TestHost::start().await;
    let mistaken = plain.front_url().replace("http", "https");
    assert_one_line(submit(&plain, &trusting(&mistaken, &own)).await, "must begin with http://");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_ends_when_the_host_comes_back_with_another_certificate() {
    let dir = tempfile::tempdir().unwrap();
    let (own, other) = (usual(dir.path(), "own", |_| {}), usual(dir.path(), "other", |_| {}));
    let mut host = host_with(&own).await;
    host.engine.on_text(|_| Act::Stall);
    let (data_dir, words) = (host.data_dir.clone(), submission(&host, &trusting(host.front_url(), &own)));
    let swap = async {
        eventually("the attempt", async || (host.engine.script().calls > 0).then_some(())).await;
        host.config.front.tls = Some(other);
        host.restart().await;
    };
    let (ran, ()) = tokio::join!(run(&data_dir, &words), swap);
    assert_eq!((ran.status, ran.stderr.matches("not trusted").count()), (4, 1), "{}", ran.stderr);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handed_certificate_must_still_fit_its_name_dates_and_purpose() {
    type Change = fn(&mut CertificateParams);
    let faults: [(Change, &str); 6] = [
        (|params| params.distinguished_name.push(DnType::CommonName, "other"), "is for other, not for 127.0.0.1"),
        (|params| params.distinguished_name.push(DnType::CommonName, "My Server"), "names no host"),
        (
            |params| params.subject_alt_names = CertificateParams::new(["other".into()]).unwrap().subject_alt_names,
            "is for other, not for 127.0.0.1",
        ),
        (|params| params.not_after = date_time_ymd(2020, 1, 1), "expired at 2020-01-01"),
        (|params| params.not_before = date_time_ymd(2999, 1, 1), "not valid before 2999-01-01"),
        (|params| params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth], "not meant for a server"),
    ];
    let dir = tempfile::tempdir().unwrap();
    for (change, words) in faults {
        let own = usual(dir.path(), "own", change);
        let host = host_with(&own).await;
        assert_one_line(submit(&host, &trusting(host.front_url(), &own)).await, words);
        let found = doctor(&host, &own, &format!("--front-url {}", host.front_url())).await;
        assert!(found.starts_with("fail") && found.contains(words), "{found}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_presents_the_handed_certificate_without_its_key_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let (own, other) = (usual(dir.path(), "own", |_| {}), usual(dir.path(), "other", |_| {}));
    let (host, chain) = (TestHost::start().await, tls::read_certificates(&own.certificate_chain).unwrap());
    for version in [&TLS12, &TLS13] {
        for (key_file, is_served) in [(&own.key, true), (&other.key, false)] {
            let provider = Arc::new(aws_lc_rs::default_provider());
            let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_file(key_file).unwrap()).unwrap();
            let presented = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain.clone(), key)));
            let config = ServerConfig::builder_with_provider(provider).with_protocol_versions(&[version]).unwrap();
            let acceptor = Arc::new(config.with_no_client_auth().with_cert_resolver(presented)).into();
            let url = terminate_tls(acceptor, host.config.front.listen).await;
            match FrontClient::new(&url, Key::dev_funder(), chain.clone()).unwrap().offer().await {
                Ok(_) => assert!(is_served),
                Err(error) => assert!(!is_served && matches!(error, ClientError::Tls(_)), "{error}"),
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn init_makes_a_certificate_that_clients_take_and_never_replaces_one() {
    let dir = tempfile::tempdir().unwrap();
    let data_dir = DataDir::at(&dir.path().join("data"));
    run(&data_dir, "init --host-name https://worker.test").await.fails_with("without https://");
    let said = run(&data_dir, "init --host-name Worker.test,::1 --host-name 127.0.0.1").await.ok();
    let own = Tls { certificate_chain: data_dir.tls_cert(), key: data_dir.tls_key() };
    assert!(said.contains(&format!("Give each client {}", own.certificate_chain.display())), "{said}");
    assert!(said.contains("https://worker.test:8740") && !said.contains("Put these lines"), "{said}");

    let host = host_with(&own).await;
    submit(&host, &trusting(host.front_url(), &own)).await.ok();
    let checked = run(&data_dir, &format!("doctor --listen 127.0.0.1:0 {}", node_flags(&host))).await.stdout;
    assert!(checked.contains("ok    connect   a client can connect as worker.test or ::1 or 127.0.0.1"), "{checked}");

    let before = fs::read(&own.certificate_chain).unwrap();
    run(&data_dir, "init --host-name other.test").await.fails_with("move it aside");
    fs::write(data_dir.path().join("config.toml"), "").unwrap();
    assert!(run(&data_dir, "init --host-name worker.test").await.ok().contains("config:\ntls_cert = "));
    assert_eq!(fs::read(&own.certificate_chain).unwrap(), before);
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_leaves_the_front_of_the_config_to_the_client() {
    let dir = tempfile::tempdir().unwrap();
    let (own, other) = (usual(dir.path(), "own", |_| {}), usual(dir.path(), "other", |_| {}));
    let (host, other_host) = (host_with(&own).await, host_with(&other).await);
    let config = format!("front_url = {:?}\nfront_ca = {:?}", other_host.front_url(), other.certificate_chain);
    fs::write(host.data_dir.path().join("config.toml"), config).unwrap();
    let found = doctor(&host, &own, "").await;
    assert!(found.starts_with("ok") && found.lines().count() == 1, "{found}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handed_certificate_that_is_no_authority_vouches_for_no_other() {
    let dir = tempfile::tempdir().unwrap();
    for (is_ca, is_served) in [(IsCa::Ca(BasicConstraints::Unconstrained), true), (IsCa::ExplicitNoCa, false)] {
        let (mut signer, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        signer.distinguished_name.push(DnType::CommonName, "signer");
        signer.is_ca = is_ca;
        let (own, params) = (files_named(dir.path(), "own"), CertificateParams::new(["127.0.0.1".into()]).unwrap());
        let signed = params.signed_by(&key, &Issuer::from_params(&signer, &key)).unwrap();
        fs::write(&own.certificate_chain, signed.pem()).unwrap();
        files::write_atomic(&own.key, key.serialize_pem().as_bytes()).unwrap();
        let (host, handed) = (host_with(&own).await, vec![signer.self_signed(&key).unwrap().into()]);
        let offer = FrontClient::new(host.front_url(), Key::dev_funder(), handed).unwrap().offer().await;
        assert_eq!(offer.is_ok(), is_served);
    }
}

fn openssl(dir: &Path, words: &str) {
    let output = Command::new("openssl").args(words.split_whitespace()).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs openssl"]
async fn certificates_from_openssl_work_or_say_why_not() {
    let folder = tempfile::tempdir().unwrap();
    let (dir, own) = (folder.path(), files_named(folder.path(), "own"));
    for options in [
        "-newkey rsa:2048 -subj /CN=127.0.0.1",
        "-newkey ed25519 -subj /O=Acme/CN=127.0.0.1",
        "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=worker -addext subjectAltName=IP:127.0.0.1",
    ] {
        openssl(dir, &format!("req -x509 -nodes -keyout own.key -out own.pem {options}"));
        let host = host_with(&own).await;
        submit(&host, &trusting(host.front_url(), &own)).await.ok();
        assert!(doctor(&host, &own, "").await.starts_with("ok"), "{options}");
    }

    let authority = files_named(dir, "ca");
    openssl(dir, "req -x509 -nodes -newkey ed25519 -keyout ca.key -out ca.pem -subj /CN=Acme");
    openssl(dir, "req -new -key own.key -out own.csr -subj /CN=127.0.0.1");
    let sign = |extension: &str| {
        fs::write(dir.join("extensions"), extension).unwrap();
        openssl(dir, "x509 -req -in own.csr -CA ca.pem -CAkey ca.key -out own.pem -extfile extensions");
    };
    sign("basicConstraints=CA:FALSE");
    let host = host_with(&own).await;
    assert_one_line(submit(&host, &trusting(host.front_url(), &authority)).await, "no host in subjectAltName");

    sign("subjectAltName=IP:127.0.0.1");
    let host = host_with(&own).await;
    submit(&host, &trusting(host.front_url(), &authority)).await.ok();
    assert!(doctor(&host, &own, "").await.starts_with("warn"));
    assert!(doctor(&host, &own, &trusting(host.front_url(), &authority)).await.starts_with("ok"));
}
